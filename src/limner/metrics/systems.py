"""Several systems' scores on the same images: means over runs, and paired tests."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from limner.data.listing import Entry
from limner.errors import PhotoError
from limner.metrics.measure import TRIALS, Measure, intervals, p_values
from limner.metrics.scores import Scores


@dataclass(frozen=True)
class Run:
    """One model's or one file's captions, in the order of the comparison's images."""

    captions: Sequence[str]
    scores: Scores
    megabytes: float | None = None
    photos_per_second: float | None = None


@dataclass(frozen=True)
class System:
    """A row of the table: runs that differ only in their seed, or a single run."""

    name: str
    runs: Sequence[Run]

    def measure(self, metric: str, repeats: int = 1) -> Measure:
        return Measure.over_runs([run.scores.measures[metric] for run in self.runs] * repeats)

    def mean(self, metric: str) -> float:
        return self.measure(metric).value

    def deviation(self, metric: str) -> float | None:
        """The sample standard deviation over the runs, if there are several."""
        values = [run.scores[metric] for run in self.runs]
        return statistics.stdev(values) if len(values) > 1 else None

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """Each mean's 95% bootstrap interval over the images."""
        metrics = list(self.runs[0].scores.intervals)
        if len(self.runs) == 1 or not metrics:
            return self.runs[0].scores.intervals
        return dict(zip(metrics, intervals(list(map(self.measure, metrics))), strict=True))


@dataclass(frozen=True)
class Comparison:
    """What `limner.compare` returns. The first system is the baseline of the paired tests."""

    systems: Sequence[System]
    images: Sequence[Entry]
    """Those that every system has a caption for, each with its references."""
    failures: Sequence[PhotoError] = ()
    """The photos that a model could not read."""

    @property
    def _scores(self) -> Scores:
        return self.systems[0].runs[0].scores

    @property
    def metrics(self) -> list[str]:
        return [name for name in self._scores.metrics if name in self._scores.measures]

    @property
    def undefined(self) -> dict[str, str]:
        return dict(self._scores.undefined)

    @property
    def signature(self) -> str:
        return f"{self._scores.signature}|trials:{TRIALS}"

    @cached_property
    def p_values(self) -> dict[str, dict[str, float]]:
        """By system and metric: the paired test against the baseline.

        Holm's method adjusts each metric's values for the number of systems tested.
        """
        baseline, *others = self.systems
        found: dict[str, dict[str, float]] = {}
        for system in others:
            # Runs are paired one to one, so both sides repeat theirs until they have as many.
            runs = math.lcm(len(baseline.runs), len(system.runs))
            ours, theirs = runs // len(baseline.runs), runs // len(system.runs)
            pairs = [(baseline.measure(m, ours), system.measure(m, theirs)) for m in self.metrics]
            found[system.name] = dict(zip(self.metrics, p_values(pairs), strict=True))
        for metric in self.metrics:
            floor = 0.0
            for rank, row in enumerate(sorted(found.values(), key=lambda row: row[metric])):
                row[metric] = floor = max(floor, min(1.0, row[metric] * (len(others) - rank)))
        return found
