"""Where each word of a caption came from, read off the traces that the search kept."""

from itertools import pairwise

import numpy as np
import regex

from limner.inference.results import Caption, ExplainedWord, Explanation, Region
from limner.inference.writer import Draft, Writer
from limner.text.cleaning import UNSPACED


def explain(writer: Writer, draft: Draft, caption: Caption) -> Explanation:
    tokens, _, traces = draft.hypotheses[0]
    # Where each token's text ends. The capital and the full stop move nothing.
    ends = [len(writer.spelled(tokens[: i + 1], draft.seen)) for i in range(len(tokens))]
    spans = list(pairwise([0, *ends]))
    # Without spaces, the tokens are the nearest thing to words.
    cuts = {end for end in ends if UNSPACED.match(caption.text, end)}
    words = []
    for match in regex.finditer(r"\S+", caption.text):
        edges = [
            match.start(),
            *sorted(c for c in cuts if match.start() < c < match.end()),
            match.end(),
        ]
        for start, end in pairwise(edges):
            mine = [i for i, (low, high) in enumerate(spans) if low < end and high > start]
            steps = [
                {n: a[row, beam] for n, a in t.items()}
                for t, row, beam in (traces[i] for i in mine)
            ]
            copied = any(
                tokens[i] in step.get("copied", ()) for i, step in zip(mine, steps, strict=True)
            )
            attention = _map(writer, draft, [step["attention"] for step in steps])
            words.append(ExplainedWord(caption.text[start:end], start, attention, copied))
    labels, boxes = (draft.features.get(name, np.empty(0)).tolist() for name in ("labels", "boxes"))
    found = zip(labels, boxes, strict=True)
    regions = [
        Region(writer.lexicon.words[label], tuple(box)) for label, box in found if label >= 0
    ]
    return Explanation(caption, tuple(words), tuple(regions))


def _map(writer: Writer, draft: Draft, looks: list[np.ndarray]) -> np.ndarray:
    """Attention to the grid's tokens, spread over the patches that each token covers."""
    cells = draft.features["cells"]
    if not (looks and writer.config.settings.inputs.grid):
        return np.zeros(cells.shape, np.float32)
    # The root is a compromise: a merged sky should neither vanish nor outshine a small object.
    heat = np.mean(looks, 0)[cells] / np.sqrt(np.bincount(cells.ravel())[cells])
    return (heat / max(heat.max(), 1e-12)).astype(np.float32)
