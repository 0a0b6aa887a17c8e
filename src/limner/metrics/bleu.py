"""Corpus BLEU-1 to 4 (Papineni et al. 2002), with the constants of the COCO scorer."""

from functools import partial

import numpy as np

from limner.metrics.measure import Measure
from limner.metrics.ngrams import ORDERS, Overlap

_TINY, _SMALL = 1e-15, 1e-9
_SMOOTHING = np.array([0, 0, 0.01, 1, 0.5, 1, 0.5, 1, 0.5, 1])  # added to the statistics


def bleu(overlap: Overlap) -> dict[str, Measure]:
    """`bleu1` to `bleu4`."""
    lengths = overlap.lengths
    # The closest reference length, ties to the shorter: the least (distance, length).
    distance = np.abs(overlap.reference_lengths - lengths[overlap.pair_candidate])
    closest = np.minimum.reduceat(distance << 32 | overlap.reference_lengths, overlap.first_pair)
    columns = [lengths, closest & 0xFFFFFFFF]
    for n, shared in enumerate(overlap.orders):
        ours = shared.candidates
        allowed = np.zeros_like(ours.count)
        np.maximum.at(allowed, shared.candidate_row, shared.references.count[shared.reference_row])
        correct = np.bincount(ours.sentence, np.minimum(ours.count, allowed), len(lengths))
        columns += [correct, np.maximum(lengths - n, 0)]
    statistics = np.column_stack(columns)
    return {
        f"bleu{n}": Measure(statistics[:, : 2 + 2 * n], partial(_formula, n))
        for n in range(1, ORDERS + 1)
    }


def sentence_bleu(overlap: Overlap) -> np.ndarray:
    """BLEU-4 of each candidate alone, from 0 to 1, smoothed so that one miss does not zero it."""
    statistics = bleu(overlap)["bleu4"].statistics
    return _formula(ORDERS, statistics + _SMOOTHING) / 100


def _formula(orders: int, sums: np.ndarray) -> np.ndarray:
    precisions = (sums[..., 2::2] + _TINY) / (sums[..., 3::2] + _SMALL)
    ratio = (sums[..., 0] + _TINY) / (sums[..., 1] + _SMALL)
    brevity = np.exp(np.minimum(1 - 1 / ratio, 0))
    return 100 * brevity * precisions.prod(-1) ** (1 / orders)
