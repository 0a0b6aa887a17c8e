"""What a report's tables say, whatever the format."""

from dataclasses import dataclass
from statistics import mean

from limner.metrics.scores import TITLES
from limner.metrics.systems import Comparison, System

LEVEL = 0.05


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    """Shown in small type, after or below the text."""
    bold: bool = False


@dataclass(frozen=True)
class Table:
    """The first cell of each row is a system's name. The rest are figures."""

    title: str
    header: list[str]
    rows: list[list[Cell]]
    note: str


def tables(comparison: Comparison) -> list[Table]:
    return [table for table in (_scores(comparison), _tests(comparison)) if table.rows]


def _scores(comparison: Comparison) -> Table:
    systems, metrics = comparison.systems, comparison.metrics
    header = ["System", *(TITLES.get(metric, metric) for metric in metrics)]
    rows = [[Cell(s.name), *(_score(s, metric, comparison) for metric in metrics)] for s in systems]
    count = len(comparison.images)
    notes = [f"On {count:,} image{'s' * (count != 1)}, ×100."]
    if count > 1:
        notes.append("Brackets hold 95% bootstrap intervals over the images.")
    if len(systems) > 1:
        notes.append("The best of each metric is in bold.")
    if any(len(system.runs) > 1 for system in systems):
        header.append("Runs")
        for row, system in zip(rows, systems, strict=True):
            row.append(Cell(str(len(system.runs))))
        notes.append("Runs that differ only in seed give a mean ± standard deviation.")
    if any(run.megabytes for system in systems for run in system.runs):
        header += ["MB", "Photos/s"]
        for row, system in zip(rows, systems, strict=True):
            row.append(_mean([run.megabytes for run in system.runs]))
            row.append(_mean([run.photos_per_second for run in system.runs]))
        notes.append("MB counts a model's own weights, without its frozen encoders.")
        notes.append("Photos/s was timed from file to caption, on a sample of these photos.")
    notes += [
        f"{TITLES[name]} is not defined: {why}." for name, why in comparison.undefined.items()
    ]
    return Table("Scores", header, rows, " ".join(notes))


def _score(system: System, metric: str, comparison: Comparison) -> Cell:
    value, deviation = f"{system.mean(metric):.1f}", system.deviation(metric)
    best = max(other.mean(metric) for other in comparison.systems)
    bounds = system.intervals.get(metric)
    return Cell(
        value if deviation is None else f"{value} ± {deviation:.1f}",
        "[{:.1f}, {:.1f}]".format(*bounds) if bounds else "",
        bold=len(comparison.systems) > 1 and value == f"{best:.1f}",
    )


def _mean(values: list[float | None]) -> Cell:
    known = [value for value in values if value is not None]
    return Cell(f"{mean(known):.1f}" if known else "–")


def _tests(comparison: Comparison) -> Table:
    baseline, *others = comparison.systems
    rows = []
    for system in others:
        row = [Cell(system.name)]
        for metric, p in comparison.p_values[system.name].items():
            gap = f"{system.mean(metric) - baseline.mean(metric):+z.1f}".replace("-", "−")
            row.append(Cell(gap, "(p < 0.001)" if p < 0.001 else f"(p = {p:.3f})", p < LEVEL))
        rows.append(row)
    adjusted = f", adjusted for {len(others)} systems by Holm's method" * (len(others) > 1)
    return Table(
        f"Difference from {baseline.name}",
        ["System", *(TITLES.get(metric, metric) for metric in comparison.metrics)],
        rows,
        f"Two-sided paired randomisation tests{adjusted}. Bold marks p < {LEVEL}. "
        "They test for chance in the choice of images, not in the choice of seeds.",
    )
