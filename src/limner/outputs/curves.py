"""A training run's loss and validation CIDEr, drawn as SVG."""

import math
from collections.abc import Mapping, Sequence
from html import escape
from itertools import groupby
from typing import Any

_WIDTH, _PANEL = 720, 210
_LEFT, _RIGHT, _ABOVE, _BELOW = 56, 24, 36, 24
_COLOURS = ("#0072b2", "#d55e00", "#009e73")

Point = tuple[int, float]


def plot_history(history: Sequence[Mapping[str, Any]]) -> str:
    """Plot rows like `{"epoch": 1, "stage": "cross-entropy", "loss": 3.2, "cider": 80.1}`.

    Each stage's loss has a panel of its own, since the stages' losses are on different scales.
    Missing values are left out.
    """
    epochs: list[int] = []
    for row in history:  # a stage may count its epochs from 1 again
        epochs.append(max(row["epoch"], epochs[-1] + 1) if epochs else row["epoch"])
    panels: list[tuple[str, list[tuple[str, list[Point]]], bool]] = []
    ciders = []
    stages = groupby(zip(epochs, history, strict=True), lambda pair: pair[1].get("stage", ""))
    for number, (stage, pairs) in enumerate(stages):
        rows, colour = list(pairs), _COLOURS[number % len(_COLOURS)]
        if losses := _points(rows, "loss"):
            panels.append((f"Loss ({stage})" if stage else "Loss", [(colour, losses)], False))
        if scores := _points(rows, "cider"):
            ciders.append((colour, scores))
    if ciders:
        panels.append(("Validation CIDEr", ciders, True))

    height = _PANEL * max(len(panels), 1) + 24
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" '
        f'width="{_WIDTH}" height="{height}" role="img" font-family="sans-serif" font-size="12">',
        "<title>Training loss and validation CIDEr by epoch</title>",
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for number, (title, lines, mark_best) in enumerate(panels):
        parts.append(f'<g transform="translate(0 {number * _PANEL})">')
        parts += [*_panel(title, lines, epochs[0], epochs[-1], mark_best), "</g>"]
    footer = "epoch" if panels else "No epoch has finished."
    return "\n".join([*parts, _text(_WIDTH / 2, height - 10, footer, "middle"), "</svg>\n"])


def _points(rows: list[tuple[int, Mapping[str, Any]]], key: str) -> list[Point]:
    values = ((epoch, row.get(key)) for epoch, row in rows)
    return [(epoch, value) for epoch, value in values if value is not None and math.isfinite(value)]


def _panel(
    title: str, lines: list[tuple[str, list[Point]]], first: int, last: int, mark_best: bool
) -> list[str]:
    points = [point for _, line in lines for point in line]
    low, high = min(value for _, value in points), max(value for _, value in points)
    step = _round_step((high - low if high - low > 1e-6 else abs(high) or 1) / 4)
    bottom = math.floor(low / step)
    top = max(math.ceil(high / step), bottom + 1)

    def x(epoch: int) -> float:
        share = (epoch - first) / (last - first) if last > first else 0.5
        return _LEFT + 8 + share * (_WIDTH - _LEFT - _RIGHT - 16)

    def y(value: float) -> float:
        return _ABOVE + (top - value / step) / (top - bottom) * (_PANEL - _ABOVE - _BELOW)

    parts = [f'<text x="{_LEFT}" y="24" font-size="14" font-weight="bold">{escape(title)}</text>']
    for tick in (n * step for n in range(bottom, top + 1)):
        parts.append(f'<path d="M{_LEFT} {y(tick):.1f}H{_WIDTH - _RIGHT}" stroke="#ddd"/>')
        parts.append(_text(_LEFT - 6, y(tick) + 4, f"{tick:g}", "end"))
    every = int(_round_step(max((last - first) / 15, 1)))
    for epoch in range(math.ceil(first / every) * every, last + 1, every):
        parts.append(_text(x(epoch), _PANEL - 8, str(epoch), "middle"))
    for colour, line in lines:
        path = " ".join(f"{x(epoch):.1f},{y(value):.1f}" for epoch, value in line)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [
            f'<circle cx="{x(epoch):.1f}" cy="{y(value):.1f}" r="3" fill="{colour}">'
            f"<title>epoch {epoch}: {value:.4g}</title></circle>"
            for epoch, value in line
        ]
    if mark_best:
        epoch, value = max(points, key=lambda point: point[1])
        parts.append(_text(_WIDTH - _RIGHT, 24, f"best {value:.1f}, at epoch {epoch}", "end"))
    return parts


def _round_step(least: float) -> float:
    """The smallest of 1, 2, 5, 10, 20 and so on, at any scale, that is at least `least`."""
    scale = 10.0 ** math.floor(math.log10(least))
    return next(factor * scale for factor in (1, 2, 5, 10, 20) if factor * scale >= least)


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="#444">{text}</text>'
