"""The HTML report: the tables, then a gallery of photos with each system's caption."""

from html import escape

import numpy as np

from limner.metrics.measure import SEED
from limner.metrics.scores import TITLES
from limner.metrics.systems import Comparison
from limner.outputs.report.page import caption, page, picture
from limner.outputs.report.table import Cell, Table, tables

_SECTION = 8  # photos


def html(comparison: Comparison) -> str:
    body = [_table(table) for table in tables(comparison)]
    body.append(f'<p class="note"><code>{escape(comparison.signature)}</code></p>')
    if any(len(system.runs) > 1 for system in comparison.systems):
        body.append('<p class="note">Below, a system with several runs shows its first.</p>')
    metric = "cider" if "cider" in comparison.metrics else "rouge_l"
    scores = np.array([system.runs[0].scores.per_image(metric) for system in comparison.systems])
    for title, images in _sections(scores, TITLES[metric]).items():
        cards = [_card(comparison, image, scores[:, image], TITLES[metric]) for image in images]
        body += [f'<h2>{title}</h2><div class="cards">', *cards, "</div>"]
    return page("Caption comparison", body)


def _sections(scores: np.ndarray, metric: str) -> dict[str, list[int]]:
    """Which images to show under which heading, each once. `scores` is [systems, images]."""
    # Every system's worst image comes before any system's second worst.
    orders = {f"Worst cases: each system's lowest {metric}": scores.argsort(1, "stable").T.ravel()}
    spread = np.ptp(scores, axis=0)
    orders["Where the systems differ most"] = np.argsort(-spread, stable=True)[: (spread > 0).sum()]
    orders["A random sample"] = np.random.default_rng(SEED).permutation(scores.shape[1])
    sections: dict[str, list[int]] = {}
    shown: set[int] = set()
    for title, order in orders.items():
        fresh = [image for image in dict.fromkeys(order.tolist()) if image not in shown]
        if chosen := fresh[: max(_SECTION, len(scores))]:
            sections[title] = chosen
            shown.update(chosen)
    return sections


def _card(comparison: Comparison, image: int, scores: np.ndarray, metric: str) -> str:
    entry = comparison.images[image]
    ours = "".join(
        f"<li><small><bdi>{escape(system.name)}</bdi> · {metric} {score:.0f}</small>"
        f"{caption(system.runs[0].captions[image])}</li>"
        for system, score in zip(comparison.systems, scores, strict=True)
    )
    theirs = "".join(f"<li>{caption(text)}</li>" for text in entry.captions)
    return (
        f"<article>{picture(entry.photo)}<h3>{escape(entry.file or str(entry.id))}</h3>"
        f"<ul>{ours}</ul><details{'' if entry.photo else ' open'}><summary>References</summary>"
        f"<ul>{theirs}</ul></details></article>"
    )


def _table(table: Table) -> str:
    header = "".join(f'<th scope="col">{escape(title)}</th>' for title in table.header)
    rows = "".join(
        f'<tr><th scope="row">{escape(name.text)}</th>{"".join(map(_cell, figures))}</tr>'
        for name, *figures in table.rows
    )
    return (
        f'<h2>{escape(table.title)}</h2><div class="wide"><table><tr>{header}</tr>{rows}</table>'
        f'</div><p class="note">{escape(table.note)}</p>'
    )


def _cell(cell: Cell) -> str:
    text = f"<b>{escape(cell.text)}</b>" if cell.bold else escape(cell.text)
    return f"<td>{text}<small>{escape(cell.detail)}</small></td>"
