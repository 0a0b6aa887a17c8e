"""What the search needs of a network, whichever runtime runs it."""

from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from limner.vision.encoder import Features

Arrays: TypeAlias = dict[str, Any]
"""The engine's own kind of array. The search only ever indexes them."""


class Start(NamedTuple):
    sight: dict[str, np.ndarray]
    """See `Network.see`."""
    context: Arrays
    """[photos, ...]"""
    state: Arrays
    """[photos, beams, ...]"""


class Step(NamedTuple):
    tokens: np.ndarray
    """The likeliest next tokens [photos, beams, count], in any order."""
    scores: np.ndarray
    """Their log probabilities."""
    state: Arrays
    trace: Arrays
    """`attention` and `copied` [photos, beams, ...], as in `Network.step`."""


class Engine(Protocol):
    def start(self, features: Features) -> Start: ...

    def step(self, tokens: np.ndarray, context: Arrays, state: Arrays, count: int) -> Step: ...
