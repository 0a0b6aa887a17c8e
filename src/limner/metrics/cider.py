"""CIDEr-D (Vedantam et al. 2015): a metric, and the reward of self-critical training."""

from collections.abc import Sequence

import numpy as np

from limner.metrics.ngrams import ORDERS, NgramIndex, Overlap, Sentence

SIGMA = 6.0


class CiderD:
    """Scores candidates against references that are prepared once.

    `references` holds, for each image, its references, each a sequence of tokens of any
    hashable type. They also give the document frequencies.
    """

    def __init__(self, references: Sequence[Sequence[Sentence]]) -> None:
        self.index = index = NgramIndex(references)
        image_of = np.repeat(np.arange(len(references)), index.sizes)
        self._weights = []  # per order: each n-gram's idf, then that of an unseen n-gram
        self._norms = []  # per order: [references]
        for grams, counts in zip(index.grams, index.counts, strict=True):
            new_image = np.diff(counts.gram << 32 | image_of[counts.sentence], prepend=-1) != 0
            frequency = np.bincount(counts.gram[new_image], minlength=len(grams) + 1)
            weights = np.log(max(len(references), 1) / np.maximum(frequency, 1))
            squares = (counts.count * weights[counts.gram]) ** 2
            self._weights.append(weights)
            self._norms.append(np.sqrt(np.bincount(counts.sentence, squares, len(image_of))))

    @property
    def defined(self) -> bool:
        """False if every n-gram is in every image's references, so that any caption scores 0."""
        return any(norms.any() for norms in self._norms)

    def score(self, images: Sequence[int], candidates: Sequence[Sentence]) -> np.ndarray:
        """Each candidate's score, x100, against the references of `images[i]`."""
        return self.score_overlap(self.index.overlap(images, candidates))

    def score_overlap(self, overlap: Overlap) -> np.ndarray:
        """The same, from an overlap with `self.index` that other metrics use too."""
        candidates, pairs = len(overlap.lengths), len(overlap.pair_candidate)
        cosines = np.zeros(pairs)
        for shared, weights, norms in zip(overlap.orders, self._weights, self._norms, strict=True):
            ours, row = shared.candidates, shared.candidate_row
            weight = weights.take(ours.gram, mode="clip")
            norm = np.sqrt(np.bincount(ours.sentence, (ours.count * weight) ** 2, candidates))
            theirs = shared.references.count[shared.reference_row]
            clipped = np.minimum(ours.count[row], theirs) * theirs * weight[row] ** 2
            scale = norm[overlap.pair_candidate] * norms[overlap.pair_reference]
            cosines += np.bincount(shared.pair, clipped, pairs) / np.where(scale > 0, scale, 1)
        # The reference scorer measures length in bigrams, so 0 tokens and 1 are as long.
        ours_long = np.maximum(overlap.lengths, 1)[overlap.pair_candidate]
        gap = ours_long - np.maximum(overlap.reference_lengths, 1)
        cosines *= np.exp(-(gap**2) / (2 * SIGMA**2))
        total = np.bincount(overlap.pair_candidate, cosines, candidates)
        return 1000 * total / ORDERS / np.diff(overlap.first_pair, append=pairs)

    def recall(self, overlap: Overlap) -> np.ndarray:
        """The mean share of a reference's words that each candidate has, by their squared idf."""
        shared, pairs = overlap.orders[0], len(overlap.pair_candidate)
        weight = self._weights[0][shared.references.gram[shared.reference_row]]
        whole = np.maximum(self._norms[0][overlap.pair_reference] ** 2, 1e-9)
        shares = np.bincount(shared.pair, weight**2, pairs) / whole
        return np.bincount(overlap.pair_candidate, shares) / np.bincount(overlap.pair_candidate)
