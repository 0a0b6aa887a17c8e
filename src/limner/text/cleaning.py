"""Captions as people typed them, to the text that a model learns.

The model learns no capital and no full stop: `Style` puts those back.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

import regex

from limner.text.normalize import normalize

WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}\u200c\u200d]*")
UNSPACED = regex.compile(r"[\p{lb=ID}\p{lb=CJ}\p{lb=SA}\p{Han}]")
"""A letter of a script that is written without spaces between words."""

# A model cannot be relied on to close a quotation or a bracket. Joiners are part of spelling.
_PAIRED = regex.compile(r"[\"“”„«»▁\u200b\p{Ps}\p{Pe}\p{Cc}]")
_PAIRED_UNSPACED = regex.compile(
    rf"(?<={UNSPACED.pattern}){_PAIRED.pattern}+|{_PAIRED.pattern}+(?={UNSPACED.pattern})"
)
_INVISIBLE = regex.compile(r"[\p{Cf}--[\u200c\u200d]]", regex.V1)
_LOOSE = regex.compile(r" (?=\p{Terminal_Punctuation}(?!\d)|['’]s\b|n't\b)")
# A bar and the Bengali numerator four are what people type when they cannot find the danda.
_TAIL = regex.compile(r"(?r)[\s\p{Terminal_Punctuation}|৷…]+$")


def ending_of(caption: str) -> str:
    """The mark that the caption ends with, if any."""
    tail = _TAIL.search(caption)
    return tail[0].strip()[:1] if tail else ""


def tidy(caption: str) -> str:
    text = _PAIRED_UNSPACED.sub("", _INVISIBLE.sub("", caption))
    text = normalize(_PAIRED.sub(" ", text))
    return _TAIL.sub("", _LOOSE.sub("", text))


def letters_only(caption: str) -> str:
    """The dual-modal paper's cleaning: lower case, and no digits, punctuation or single letters."""
    words = regex.sub(
        r"[^\p{L}\p{M}\s\u200c\u200d]", " ", regex.sub("['’]", "", caption.lower())
    ).split()
    return " ".join(word for word in words if len(word) > 1 or not word.isascii())


class Casing:
    """Gives each word the case that it usually has inside a sentence: `a`, `TV`, `Hund`."""

    def __init__(self, captions: Iterable[str]) -> None:
        forms: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for caption in captions:
            if not (caption.isupper() or caption.istitle()):
                for place, word in enumerate(WORD.findall(caption)):
                    if place or not (word.istitle() or word.islower()):
                        forms[word.lower()][word] += 1
        self._usual = {lower: counts.most_common(1)[0][0] for lower, counts in forms.items()}

    def __call__(self, text: str) -> str:
        return WORD.sub(lambda word: self._usual.get(lower := word[0].lower(), lower), text)
