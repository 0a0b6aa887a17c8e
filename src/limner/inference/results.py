"""What a Captioner returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

    from limner.data.photos import Photo


@dataclass(frozen=True)
class Alternative:
    """A runner-up of the search."""

    text: str
    confidence: float


@dataclass(frozen=True)
class Caption:
    """One photo's caption in one language."""

    text: str
    confidence: float
    """From 0 to 1, comparable between the photos of one model."""
    lang: str
    photo: Photo = field(repr=False)
    words: tuple[str, ...] = ()
    """The words seen in the photo, the surest first."""
    alternatives: tuple[Alternative, ...] = ()
    """Other captions, distinct and the most confident first: at most `top - 1` of them."""


@dataclass(frozen=True)
class ExplainedWord:
    """A word of a caption. Its `text` has no spaces; `start` is its offset in the caption."""

    text: str
    start: int
    attention: np.ndarray
    """[rows, columns] over the whole upright photo, scaled to a peak of 1 (all 0 if no grid)."""
    copied: bool
    """Whether the pointer took it from the words seen."""


@dataclass(frozen=True)
class Region:
    """A detected object. The box is left, top, right, bottom, as shares of the photo's sides."""

    label: str
    box: tuple[float, float, float, float]


@dataclass(frozen=True)
class Explanation:
    """A caption, and where each of its words came from."""

    caption: Caption
    words: tuple[ExplainedWord, ...]
    regions: tuple[Region, ...] = ()
