"""A metric as sums over images, which makes intervals and paired tests cheap."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 1000
PERMUTATIONS = 10_000
SEED = 0
_CELLS = 1 << 20  # draws held at once, so that memory does not grow with their number


@dataclass(frozen=True)
class Measure:
    """One metric on one set of captions."""

    statistics: np.ndarray
    """[images, k]"""
    formula: Callable[[np.ndarray], np.ndarray]
    """From statistics summed over any images, [..., k], to the score, [...]."""

    @classmethod
    def mean(cls, values: ArrayLike) -> "Measure":
        """The metric that is the mean of a value for each image."""
        column = np.asarray(values, np.float64)
        return cls(np.column_stack([column, np.ones_like(column)]), _ratio)

    @property
    def value(self) -> float:
        return float(self.formula(self.statistics.sum(0)))

    @property
    def per_image(self) -> np.ndarray:
        return self.formula(self.statistics)


def intervals(measures: Sequence[Measure]) -> list[tuple[float, float]]:
    """Each measure's 95% percentile interval, from the same seeded resamples of the images."""
    statistics = np.hstack([measure.statistics for measure in measures]).astype(np.float64)
    images = len(statistics)
    random = np.random.default_rng(SEED)
    blocks = []
    for rows in _blocks(RESAMPLES, images):
        times = np.empty((rows, images))
        for row in times:
            row[:] = np.bincount(random.integers(images, size=images), minlength=images)
        blocks.append(times @ statistics)
    edges = np.cumsum([measure.statistics.shape[1] for measure in measures])[:-1]
    bounds = [
        np.percentile(measure.formula(sums), [2.5, 97.5])
        for measure, sums in zip(measures, np.hsplit(np.vstack(blocks), edges), strict=True)
    ]
    return [(float(low), float(high)) for low, high in bounds]


def p_value(first: Sequence[Measure], second: Sequence[Measure]) -> float:
    """The two-sided p-value of a paired randomisation test between two systems.

    A system is one or more runs on the same images, and scores their mean. Each trial swaps
    the systems on a random half of the images. Systems with unequal numbers of runs are
    paired run by run, cycling through both so that every run has equal weight.
    """
    runs = np.lcm(len(first), len(second))
    ours = np.stack([first[run % len(first)].statistics for run in range(runs)], axis=1)
    theirs = np.stack([second[run % len(second)].statistics for run in range(runs)], axis=1)
    change = (theirs - ours).reshape(len(ours), -1).astype(np.float64)
    formula, our_sums, their_sums = first[0].formula, ours.sum(0), theirs.sum(0)

    def gap(moved: np.ndarray) -> np.ndarray:
        return np.abs((formula(our_sums + moved) - formula(their_sums - moved)).mean(-1))

    observed = gap(np.zeros(our_sums.shape)) - 1e-9  # rounding must not break a tie
    random = np.random.default_rng(SEED)
    as_large = 0
    for rows in _blocks(PERMUTATIONS, len(change)):
        swapped = random.integers(2, size=(rows, len(change)), dtype=bool).astype(np.float64)
        as_large += int((gap((swapped @ change).reshape(rows, *our_sums.shape)) >= observed).sum())
    return (as_large + 1) / (PERMUTATIONS + 1)


def _ratio(sums: np.ndarray) -> np.ndarray:
    return sums[..., 0] / sums[..., 1]


def _blocks(draws: int, images: int) -> Iterator[int]:
    size = max(16, _CELLS // images)
    return (min(size, draws - done) for done in range(0, draws, size))
