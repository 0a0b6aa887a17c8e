"""Named groups of arrays as one flat mapping, as graphs and checkpoints need them."""

from collections.abc import Mapping
from typing import TypeVar

Array = TypeVar("Array")


def flatten(**groups: Mapping[str, Array]) -> dict[str, Array]:
    """Each array goes by `group.name`."""
    return {f"{g}.{name}": a for g, arrays in groups.items() for name, a in arrays.items()}


def group_of(arrays: Mapping[str, Array], group: str) -> dict[str, Array]:
    return {n.partition(".")[2]: a for n, a in arrays.items() if n.startswith(f"{group}.")}
