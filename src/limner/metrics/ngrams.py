"""N-gram overlap between candidates and references, in arrays. BLEU, CIDEr and METEOR share it."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

ORDERS = 4
Sentence = Sequence[Hashable]


@dataclass(frozen=True)
class Counts:
    """How often each n-gram of one order is in each sentence: a row for each that occurs.

    Rows are sorted by `key`, which holds the n-gram's number above the sentence's.
    """

    key: np.ndarray
    gram: np.ndarray
    sentence: np.ndarray
    count: np.ndarray


@dataclass(frozen=True)
class Shared:
    """The n-grams of one order that a candidate shares with a reference: one entry for each."""

    candidates: Counts
    references: Counts
    candidate_row: np.ndarray
    reference_row: np.ndarray
    pair: np.ndarray


@dataclass(frozen=True)
class Overlap:
    """Candidates against their images' references. A pair is one candidate with one reference."""

    lengths: np.ndarray  # [candidates]
    first_pair: np.ndarray  # [candidates]; a candidate's pairs are consecutive
    pair_candidate: np.ndarray  # [pairs]
    pair_reference: np.ndarray  # [pairs]
    reference_lengths: np.ndarray  # [pairs]
    orders: list[Shared]


class NgramIndex:
    """The references' n-grams, sorted once so that a candidate's are found by bisection."""

    def __init__(self, references: Sequence[Sequence[Sentence]]) -> None:
        sentences = list(chain.from_iterable(references))
        self.sizes = _lengths(references)
        if not self.sizes.all():
            raise ValueError("every image needs a reference")
        self.first = np.cumsum(self.sizes) - self.sizes
        self.lengths = _lengths(sentences)
        tokens = dict.fromkeys(chain.from_iterable(sentences))
        self._vocabulary = {token: number for number, token in enumerate(tokens)}
        nothing = [np.empty(0, np.int64)] * ORDERS
        counted = list(_count(sentences, self._vocabulary, nothing))
        self.grams = [grams for grams, _ in counted]
        self.counts = [counts for _, counts in counted]

    def overlap(self, images: Sequence[int], candidates: Sequence[Sentence]) -> Overlap:
        """Match each candidate with the references of its image."""
        if len(images) != len(candidates):
            raise ValueError("each candidate needs one image")
        chosen = np.asarray(images, np.int64)
        first, sizes = self.first[chosen], self.sizes[chosen]
        first_pair = np.cumsum(sizes) - sizes
        pair_candidate, pair_reference = _ranges(first, sizes)

        known = self._vocabulary
        vocabulary = {
            token: known.get(token, len(known) + number)
            for number, token in enumerate(dict.fromkeys(chain.from_iterable(candidates)))
        }
        orders = []
        counted = _count(candidates, vocabulary, self.grams)
        for (_, ours), theirs in zip(counted, self.counts, strict=True):
            lowest = ours.gram << 32 | first[ours.sentence]
            start = np.searchsorted(theirs.key, lowest)
            stop = np.searchsorted(theirs.key, lowest + sizes[ours.sentence])
            our_row, their_row = _ranges(start, stop - start)
            pair = (first_pair - first)[ours.sentence[our_row]] + theirs.sentence[their_row]
            orders.append(Shared(ours, theirs, our_row, their_row, pair))
        reference_lengths = self.lengths[pair_reference]
        return Overlap(
            _lengths(candidates),
            first_pair,
            pair_candidate,
            pair_reference,
            reference_lengths,
            orders,
        )


def _count(
    sentences: Sequence[Sentence], vocabulary: dict[Hashable, int], known: list[np.ndarray]
) -> Iterator[tuple[np.ndarray, Counts]]:
    """For each order, the sentences' distinct n-grams and their counts.

    An n-gram is the number of its first n - 1 tokens above its last token. Its own number is
    its place in `known`; those that are not there are numbered from the end of `known`.
    """
    tokens = np.fromiter(map(vocabulary.__getitem__, chain.from_iterable(sentences)), np.int64)
    lengths = _lengths(sentences)
    sentence = np.repeat(np.arange(len(lengths)), lengths)
    end = np.cumsum(lengths)[sentence]
    start = np.arange(len(tokens))
    number = np.zeros(len(tokens), np.int64)
    for n, table in enumerate(known):
        fits = start + n < end[start]
        start = start[fits]
        grams, which = np.unique(number[fits] << 32 | tokens[start + n], return_inverse=True)
        place = np.searchsorted(table, grams)
        found = np.searchsorted(table, grams, side="right") > place
        number = np.where(found, place, len(table) + np.arange(len(grams)))[which]
        key, count = np.unique(number << 32 | sentence[start], return_counts=True)
        yield grams, Counts(key, key >> 32, key & 0xFFFFFFFF, count)


def _lengths(items: Sequence[Sequence[object]]) -> np.ndarray:
    return np.fromiter(map(len, items), np.int64, len(items))


def _ranges(starts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lay ranges end to end: for each element, which range it is from, and its value."""
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) + (starts - np.cumsum(sizes) + sizes)[owner]
