"""ROUGE-L (Lin 2004), as the COCO scorer combines several references."""

from collections.abc import Hashable, Sequence

from limner.metrics.measure import Measure
from limner.metrics.ngrams import Sentence

BETA = 1.2


def rouge_l(candidates: Sequence[Sentence], references: Sequence[Sequence[Sentence]]) -> Measure:
    return Measure.mean([_score(*image) for image in zip(candidates, references, strict=True)])


def _score(candidate: Sentence, references: Sequence[Sentence]) -> float:
    places: dict[Hashable, int] = {}
    for place, token in enumerate(candidate):
        places[token] = places.get(token, 0) | 1 << place
    everywhere = (1 << len(candidate)) - 1
    longest, recall = 0, 0.0
    for reference in references:
        # A row of the longest-common-subsequence table is one integer, with a zero bit
        # wherever the row steps up (Crochemore et al. 2001).
        row = everywhere
        for mask in filter(None, map(places.get, reference)):
            matched = row & mask
            row = (row + matched) | (row - matched)
        if common := len(candidate) - (row & everywhere).bit_count():
            longest = max(longest, common)
            recall = max(recall, common / len(reference))
    if not longest:
        return 0.0
    precision = longest / len(candidate)
    return 100 * (1 + BETA**2) * precision * recall / (recall + BETA**2 * precision)
