"""The tokens that captions are scored by: Penn Treebank for English, Unicode rules elsewhere."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import regex

from limner.metrics.treebank import treebank_tokens

# Unicode's line-breaking classes say which letters are written without spaces between words.
_UNSPACED = r"[[\p{lb=ID}\p{lb=CJ}\p{lb=SA}\p{Han}]&&[\p{L}\p{Nl}]]"
_TOKEN = regex.compile(
    rf"""{_UNSPACED}\p{{M}}*
    | (?: [[\p{{L}}\p{{M}}\p{{Nd}}\p{{Nl}}]--{_UNSPACED}] | (?<=\d)[.,:](?=\d) )+
    | [\p{{Sc}}\p{{So}}]""",
    regex.V1 | regex.VERBOSE,
)
# Joiners, direction marks, variation selectors and the Arabic tatweel change only the look.
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\u0640]")
_DIGIT = regex.compile(r"[\d--0-9]", regex.V1)
_FOREIGN = regex.compile(r"[\p{L}--\p{ASCII}]|[¿¡]", regex.V1)
_LATIN = regex.compile(r"\p{Latin}+")
_NOT_LATIN = regex.compile(rf"{_UNSPACED}|[\p{{L}}\p{{M}}--\p{{Latin}}--{_UNSPACED}]+", regex.V1)
_ENGLISH = frozenset(["the", "and", "of", "with", "is", "are", "on", "at", "to", "its", "outside"])


def tokenize(text: str, lang: str | None = None) -> list[str]:
    """A caption's tokens. Without `lang`, the text itself decides whether it is English."""
    return split(text, scheme_for(lang, [text]))


def scheme_for(lang: str | None, references: Iterable[str]) -> str:
    """`ptb` for English, otherwise `unicode`.

    Without `lang`, references are English unless more of them have a letter outside ASCII
    than have a common English word.
    """
    if lang:
        english = lang.lower().replace("_", "-").split("-")[0] in ("en", "eng", "english")
        return "ptb" if english else "unicode"
    texts = list(references)
    foreign = sum(not text.isascii() and bool(_FOREIGN.search(text)) for text in texts)
    if foreign and foreign > sum(map(looks_english, texts)):
        return "unicode"
    return "ptb"


def looks_english(text: str) -> bool:
    """Whether it has one of the small words that most English captions have."""
    return not _ENGLISH.isdisjoint(text.lower().split())


def split(text: str, scheme: str) -> list[str]:
    """The tokens of `text` under a scheme of `scheme_for`."""
    if scheme == "ptb" and not in_another_script(text):
        return treebank_tokens(text)
    return [token for word in text.split() for token in _unicode_tokens(word)]


def in_another_script(text: str) -> bool:
    """Whether most words are not in Latin letters: Treebank rules are never right for those."""
    return not text.isascii() and len(_NOT_LATIN.findall(text)) > len(_LATIN.findall(text))


@lru_cache(maxsize=1 << 16)
def _unicode_tokens(word: str) -> tuple[str, ...]:
    # A zero-width space parts words, and ta + hasanta + joiner is the old way to type khanda ta.
    word = word.replace("\u200b", " ").replace("\u09a4\u09cd\u200d", "\u09ce")
    word = unicodedata.normalize("NFKC", _INVISIBLE.sub("", word))
    word = unicodedata.normalize("NFC", word.replace("İ", "i").casefold())
    word = _DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0], digit[0])), word)
    return tuple(_TOKEN.findall(word))
