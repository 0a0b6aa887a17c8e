"""Choosing the words that a model can see in a photo."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher

import regex
from tokenizers import Tokenizer

from limner.text.cleaning import UNSPACED, WORD, tidy
from limner.text.languages import stock_lines

_PART = regex.compile(rf"{UNSPACED.pattern}|(?:(?!{UNSPACED.pattern})[\p{{L}}\p{{M}}\p{{N}}])+")


def caption_words(captions: Sequence[str], tokenizer: Tokenizer, least: int) -> list[str]:
    """The captions' words, commonest first. Where there are no spaces, pieces stand for words."""
    counts: Counter[str] = Counter()
    for caption in captions:
        for word in WORD.findall(caption):
            if UNSPACED.search(word):
                counts.update(piece.value for piece in tokenizer.model.tokenize(word))
            elif len(word) > 2 and not word.isdigit():
                counts[word] += 1
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    return [word for word in ranked if counts[word] >= least and WORD.fullmatch(word)]


def used_words(words: Sequence[str], captions: Iterable[str]) -> set[str]:
    """Those of `words` that some caption has. One may be a phrase, such as "bus stop"."""
    parts = {word: _parts(word) for word in words}
    wanted, found = set(parts.values()), set()
    lengths = set(map(len, wanted))
    for own in map(_parts, captions):
        found |= wanted & {own[i : i + n] for n in lengths for i in range(len(own) - n + 1)}
    return {word for word in words if parts[word] in found}


def _parts(text: str) -> tuple[str, ...]:
    """Its words, or its letters where there are no spaces."""
    return tuple(_PART.findall(tidy(text).casefold()))


def everyday_words(lang: str) -> list[str]:
    """Things that photos show, whether or not the captions do, if Limner lists them for `lang`."""
    return stock_lines("concepts", lang)


def may_be_slip(word: str, other: str) -> bool:
    """Whether `word` could be a misspelling of `other`, as captions often have "sandwhich".

    A slip keeps the first and last letters, where the forms of a word tend to differ.
    """
    alike = (word[:1], word[-1:]) == (other[:1], other[-1:]) and abs(len(word) - len(other)) < 2
    return alike and " " not in word and SequenceMatcher(None, word, other).ratio() > 0.87


def distinct(words: Iterable[str], meaning: Callable[[str], str] = str) -> list[str]:
    """The first word of each meaning, whatever its case. One that means nothing is left out."""
    first: dict[str, str] = {}
    for word in words:
        first.setdefault(meaning(word).casefold(), word)
    return [word for key, word in first.items() if key]
