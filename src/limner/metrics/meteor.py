"""METEOR with exact matches alone, which needs no resources and so works in any language.

It follows Denkowski and Lavie 2014, with METEOR's language-independent parameters. Without
stems, synonyms and paraphrases its numbers are not METEOR 1.5's, hence `meteor_exact`.
"""

import heapq
from collections.abc import Hashable, Sequence
from itertools import chain, pairwise, product

import numpy as np

from limner.metrics.measure import Measure
from limner.metrics.ngrams import Overlap, Sentence, Shared

ALPHA, BETA, GAMMA = 0.75, 1.4, 0.7
_REPEATS = 16  # places where one bigram may start a run, so that a phrase loop stays cheap


def meteor_exact(
    overlap: Overlap, candidates: Sequence[Sentence], references: Sequence[Sequence[Sentence]]
) -> Measure:
    """Each image counts with its best reference."""
    pairs = len(overlap.pair_candidate)
    ours, theirs = overlap.lengths[overlap.pair_candidate], overlap.reference_lengths
    matches, links = (_clipped(shared, pairs) for shared in overlap.orders[:2])
    sentences = list(chain.from_iterable(references))

    # Each pair of matches side by side in both sentences, a link, saves a chunk. Shared
    # bigrams bound the links from above, so only a pair that leads its image needs aligning.
    links = np.minimum(links, np.maximum(matches - 1, 0))
    aligned = links < 2
    while True:
        whole = (matches == ours) & (matches == theirs) & (matches - links == 1)
        statistics = np.column_stack([ours, theirs, matches, np.where(whole, 0, matches - links)])
        best = np.lexsort((-_formula(statistics), overlap.pair_candidate))[overlap.first_pair]
        if aligned[best].all():
            return Measure(statistics[best], _formula)
        for pair in best[~aligned[best]].tolist():
            candidate = candidates[overlap.pair_candidate[pair]]
            links[pair] = _links(candidate, sentences[overlap.pair_reference[pair]])
        aligned[best] = True


def _clipped(shared: Shared, pairs: int) -> np.ndarray:
    ours = shared.candidates.count[shared.candidate_row]
    theirs = shared.references.count[shared.reference_row]
    return np.bincount(shared.pair, np.minimum(ours, theirs), pairs)


def _links(candidate: Sentence, reference: Sentence) -> int:
    """Align the longest common run of tokens, then the longest that is left, and so on."""
    places = _bigram_places(reference)
    runs = []  # (-length, start in the candidate, start in the reference)
    for bigram, starts in _bigram_places(candidate).items():
        for i, j in product(starts, places.get(bigram, ())):
            if not (i and j and candidate[i - 1] == reference[j - 1]):
                length, most = 2, min(len(candidate) - i, len(reference) - j)
                while length < most and candidate[i + length] == reference[j + length]:
                    length += 1
                runs.append((-length, i, j))
    heapq.heapify(runs)
    links = ours = theirs = 0  # the last two have a bit for each token that is taken
    while runs:
        negative, i, j = heapq.heappop(runs)
        span = (1 << -negative) - 1
        free = span & ~(ours >> i | theirs >> j)
        if free == span:
            links += -negative - 1
            ours, theirs = ours | span << i, theirs | span << j
        elif free & free >> 1:
            offset = 0
            for piece in f"{free:b}"[::-1].split("0"):
                if len(piece) > 1:
                    heapq.heappush(runs, (-len(piece), i + offset, j + offset))
                offset += len(piece) + 1
    return links


def _bigram_places(sentence: Sentence) -> dict[Hashable, list[int]]:
    places: dict[Hashable, list[int]] = {}
    for place, bigram in enumerate(pairwise(sentence)):
        if len(found := places.setdefault(bigram, [])) < _REPEATS:
            found.append(place)
    return places


def _formula(sums: np.ndarray) -> np.ndarray:
    ours, theirs, matches, chunks = np.moveaxis(sums, -1, 0)
    # The weighted harmonic mean of precision and recall, with the matches cancelled out.
    mean = matches / np.maximum(ALPHA * theirs + (1 - ALPHA) * ours, 1e-9)
    return 100 * mean * (1 - GAMMA * (chunks / np.maximum(matches, 1)) ** BETA)
