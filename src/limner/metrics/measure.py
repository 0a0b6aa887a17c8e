"""A metric as sums over images, which makes intervals and paired tests cheap."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 1000
TRIALS = 10_000
SEED = 0
_BLOCK = 25  # draws held at once, so that memory does not grow with their number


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

    @classmethod
    def over_runs(cls, runs: Sequence["Measure"]) -> "Measure":
        """The mean of one metric over several runs on the same images."""

        def formula(sums: np.ndarray) -> np.ndarray:
            return runs[0].formula(sums.reshape(*sums.shape[:-1], len(runs), -1)).mean(-1)

        return cls(np.hstack([run.statistics for run in runs]), formula)

    @property
    def value(self) -> float:
        return float(self.formula(self.statistics.sum(0)))

    @property
    def per_image(self) -> np.ndarray:
        return self.formula(self.statistics)


def intervals(measures: Sequence[Measure]) -> list[tuple[float, float]]:
    """Each measure's 95% percentile interval, from the same seeded resamples of the images."""

    def resample(random: np.random.Generator, images: int) -> np.ndarray:
        return np.bincount(random.integers(images, size=images), minlength=images)

    drawn = _random_sums([measure.statistics for measure in measures], RESAMPLES, resample)
    ranked = [np.sort(measure.formula(sums)) for measure, sums in zip(measures, drawn, strict=True)]
    tail = RESAMPLES // 40
    return [(float(scores[tail]), float(scores[-1 - tail])) for scores in ranked]


def p_values(pairs: Sequence[tuple[Measure, Measure]]) -> list[float]:
    """For each pair, the two-sided p-value of a paired randomisation test.

    Each trial swaps the two systems' captions on a random half of the images.
    """

    def swap(random: np.random.Generator, images: int) -> np.ndarray:
        return random.integers(2, size=images, dtype=bool)

    changes = [second.statistics - first.statistics for first, second in pairs]
    found = []
    for (first, second), moved in zip(pairs, _random_sums(changes, TRIALS, swap), strict=True):
        ours = first.formula(first.statistics.sum(0) + moved)
        theirs = second.formula(second.statistics.sum(0) - moved)
        observed = abs(first.value - second.value) - 1e-9  # rounding must not break a tie
        found.append((int((abs(ours - theirs) >= observed).sum()) + 1) / (TRIALS + 1))
    return found


def _random_sums(
    tables: Sequence[np.ndarray],
    draws: int,
    weights: Callable[[np.random.Generator, int], np.ndarray],
) -> list[np.ndarray]:
    """Sum each table's rows, [images, k], under the same random weights: [draws, k] for each."""
    joined = np.hstack(tables).astype(np.float64)
    random = np.random.default_rng(SEED)
    sums = np.empty((draws, joined.shape[1]))
    for start in range(0, draws, _BLOCK):
        block = [weights(random, len(joined)) for _ in range(min(_BLOCK, draws - start))]
        sums[start : start + _BLOCK] = np.array(block, np.float64) @ joined
    return np.hsplit(sums, np.cumsum([table.shape[1] for table in tables])[:-1])


def _ratio(sums: np.ndarray) -> np.ndarray:
    return sums[..., 0] / sums[..., 1]
