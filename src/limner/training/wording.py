"""A model's text side, from its training captions: tokenizer, words and style."""

from collections.abc import Sequence

from msgspec.structs import replace
from tokenizers import Tokenizer

from limner.errors import LimnerError
from limner.inference.rules import MOST_TOKENS, Rules
from limner.model.folder import Model
from limner.model.settings import Settings, TextSettings
from limner.progress import log
from limner.text.cleaning import Casing, letters_only, tidy
from limner.text.glossary import Glossary
from limner.text.lexicon import Lexicon
from limner.text.pretrained import pretrained_tokenizer
from limner.text.style import Style, learn_style
from limner.text.tokenizer import extend_tokenizer, learn_tokenizer
from limner.text.words import caption_words, distinct, everyday_words
from limner.vision.detectors import detector_labels

# If the rules against repetition would refuse more of the captions than this, they are eased.
_REPETITIVE = 0.15


def learn_wording(
    typed: Sequence[str], settings: Settings, lang: str, base: Model | None
) -> tuple[Lexicon, Style, list[list[int]]]:
    """Also returns each caption's tokens. `base` is a model of the same language to build on."""
    texts = [tidy(caption) for caption in typed]
    clean = letters_only if settings.text.cleaning == "letters" else Casing(texts)
    texts = [clean(text) for text in texts]
    # Rare words are left to the pointer and to pieces; in a small set nearly all are rare.
    least = 2 if len(texts) < 5000 else 4
    if base is None:
        tokenizer = _new_tokenizer(texts, settings.text)
    elif settings.training.epochs:
        tokenizer = extend_tokenizer(base.lexicon.tokenizer, texts, least)
    else:  # Self-critical training alone cannot teach a new token.
        tokenizer = base.lexicon.tokenizer
    own = caption_words(texts, tokenizer, least)
    if settings.detector:
        words = [*detector_labels(settings.detector), ""]
    elif not settings.inputs.words:
        words = []
    else:
        everyday = everyday_words(lang) if settings.text.everyday_words else []
        known = base.lexicon.words if base else []
        # Forms and spellings of one word would crowd the others out of the few that are seen.
        gloss = Glossary(settings.text.glossary)
        words = distinct([*known, *own[: settings.text.caption_words], *everyday], gloss)
        # But the synonyms that a user has added stay.
        words = list(dict.fromkeys([*filter(gloss, known), *words]))
    lexicon = Lexicon(tokenizer, words)
    tokens = lexicon.encode(texts)
    if not any(tokens):
        raise LimnerError("the training captions have no words")
    if overlong := [
        text for text, one in zip(typed, tokens, strict=True) if len(one) > MOST_TOKENS
    ]:
        log.warning(
            "Captions cut to %d tokens: %d, such as %.60s…", MOST_TOKENS, len(overlong), overlong[0]
        )
        tokens = [one[:MOST_TOKENS] for one in tokens]
    whole = set(Lexicon(tokenizer, own).word_tokens()) - {-1}
    style = learn_style(typed, [one for one in tokens if one], whole)
    if base:
        old = base.config.style
        style = replace(
            style,
            longest=max(style.longest, old.longest),
            dangling=style.dangling | (old.dangling - {one[-1] for one in tokens if one}),
            content=old.content | {token for token in style.content if token >= base.lexicon.size},
            doubled=style.doubled | old.doubled,
        )
    digits = frozenset(t for t in range(lexicon.size) if lexicon.decode([t]).strip().isdigit())
    rules = Rules(replace(style, free=digits), lexicon.size, lexicon.end, lexicon.decode)
    sample = tokens[:: len(tokens) // 2000 + 1]
    repetitive = sum(not rules.accepts(one) for one in sample) > _REPETITIVE * len(sample)
    return lexicon, replace(style, free=digits, repetitive=repetitive), tokens


def _new_tokenizer(texts: Sequence[str], settings: TextSettings) -> Tokenizer:
    if source := settings.tokenizer or settings.embeddings:
        return pretrained_tokenizer(source)
    return learn_tokenizer(texts, settings.vocabulary, settings.tokens == "words")
