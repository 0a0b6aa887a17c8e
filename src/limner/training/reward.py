"""What self-critical training rewards: CIDEr-D, with a share of BLEU-4 and of detail."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from limner.metrics.bleu import sentence_bleu
from limner.metrics.cider import CiderD
from limner.metrics.tokens import tokenize
from limner.model.settings import TrainingSettings

_STOP = "\n"  # No token holds white space, so this cannot be a word.


class Reward:
    """CIDEr-D alone is raised most easily by short stock phrases. Detail, the share of the
    references' telling words that a caption has, keeps the particular ones worth saying."""

    def __init__(
        self, references: Sequence[Sequence[str]], lang: str, settings: TrainingSettings
    ) -> None:
        self._lang, self._settings = lang, settings
        tokens = cache(self._tokens)  # A sentence is in several imagined photos.
        self._cider = CiderD([[tokens(text) for text in own] for own in references])

    def __call__(self, images: Sequence[int], texts: Sequence[str]) -> np.ndarray:
        """For each text, against the references of `images[i]`. A CIDEr-D of 100 gives 1."""
        overlap = self._cider.index.overlap(images, [self._tokens(text) for text in texts])
        return (
            self._cider.score_overlap(overlap) / 100
            + self._settings.bleu_reward * sentence_bleu(overlap)
            + self._settings.detail_reward * self._cider.recall(overlap)
        )

    def _tokens(self, text: str) -> list[str]:
        """With the end as a token, a caption that stops at "with a" matches no reference there."""
        return [*tokenize(text, self._lang), _STOP]
