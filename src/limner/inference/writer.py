"""From photos' features to their captions: the search, and the words that come of it."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from limner.data.photos import Photo
from limner.errors import UsageError
from limner.inference.engine import Engine
from limner.inference.results import Alternative, Caption
from limner.inference.rules import Rules
from limner.inference.search import Hypothesis, search
from limner.model.folder import Model
from limner.text.english import agree_articles
from limner.text.languages import base_language
from limner.text.normalize import normalize
from limner.text.words import may_be_slip
from limner.vision.encoder import Features, stack

MOST_BEAMS = 64
# To an encoder a blank page is much like an open sky, so its want of contrast must tell.
_BLANK, _PLAIN = 24, 48


class Draft(NamedTuple):
    """One photo's search."""

    hypotheses: list[Hypothesis]
    features: Features
    familiar: float
    seen: list[int]
    sure: list[bool]


def check_search(beam_size: int, top: int) -> None:
    for name, value in (("the beam size", beam_size), ("top", top)):
        if not 1 <= value <= MOST_BEAMS:
            raise UsageError(f"{name} must be from 1 to {MOST_BEAMS}, not {value}")


class Writer:
    def __init__(self, model: Model, engine: Engine) -> None:
        self.config, self.lexicon, self._engine = model.config, model.lexicon, engine

    def draft(self, features: Sequence[Features], beam_size: int, top: int = 1) -> list[Draft]:
        if not features:
            return []
        start = self._engine.start(stack(features))
        nothing, lexicon = np.empty((len(features), 0)), self.lexicon
        familiar, seen, sure = (
            start.sight.get(name, nothing).tolist() for name in ("familiar", "words", "sure")
        )
        rules = [
            Rules(self.config.style, lexicon.size, lexicon.end, partial(lexicon.decode, seen=own))
            for own in seen
        ]
        power = self.config.settings.search.length_power if beam_size > 1 else 0
        found = search(self._engine, start, rules, beam_size=beam_size, top=top, length_power=power)
        if top > beam_size:  # The runners-up need a wider search, which must not change the best.
            wide = search(self._engine, start, rules, beam_size=top, top=top, length_power=power)
            found = [first[:1] + rest for first, rest in zip(found, wide, strict=True)]
        return [Draft(*parts) for parts in zip(found, features, familiar, seen, sure, strict=True)]

    def text(self, tokens: Sequence[int], seen: Sequence[int]) -> str:
        return self.config.style.sentence(self.spelled(tokens, seen))

    def spelled(self, tokens: Sequence[int], seen: Sequence[int]) -> str:
        text = normalize(self.lexicon.decode(tokens, seen))
        return agree_articles(text) if base_language(self.config.lang) == "en" else text

    def caption(self, draft: Draft, photo: Photo, top: int = 1, prefix: str = "") -> Caption:
        options: dict[str, float] = {}
        contrast = draft.features.get("contrast", _PLAIN)
        trust = min(draft.familiar, float(np.interp(contrast, (_BLANK, _PLAIN), (0.02, 1))))
        for tokens, score, _ in draft.hypotheses:
            text = normalize(f"{prefix} {self.text(tokens, draft.seen)}")
            options.setdefault(text, math.exp(score / (len(tokens) + 1)) * trust)
            if len(options) == top:
                break
        best, *others = (Alternative(*option) for option in options.items())
        others.sort(key=lambda other: -other.confidence)
        return Caption(
            best.text, best.confidence, self.config.lang, photo, self._words(draft), tuple(others)
        )

    def _words(self, draft: Draft) -> tuple[str, ...]:
        """The seen words that are sure by themselves, or that the caption bears out."""
        said = {self.lexicon.decode([token], draft.seen) for token in draft.hypotheses[0].tokens}
        words: list[str] = []
        for number, sure in zip(draft.seen, draft.sure, strict=True):
            word = self.lexicon.words[number]
            commoner = (self.lexicon.words[other] for other in draft.seen if other < number)
            sure = sure and not any(may_be_slip(word, other) for other in commoner)
            # "zebras" adds nothing to "zebra".
            new = not any(word.startswith(kept) or kept.startswith(word) for kept in words)
            if word and new and (sure or word in said):
                words.append(word)
        return tuple(words)
