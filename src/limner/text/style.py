"""What a language's captions look like, learned from them so that no language needs code."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise

import regex
from msgspec import Struct

from limner.text.cleaning import ending_of
from limner.text.normalize import normalize

_SENTENCE_START = regex.compile(r"(?<=^\P{Alnum}*|\w\w[.!?] )\p{Ll}")


class Style(Struct, frozen=True, forbid_unknown_fields=True):
    capital: bool
    ending: str
    longest: int
    """The search stops after this many tokens."""
    dangling: frozenset[int]
    """Tokens that no caption ends with, such as `with` and `a`."""
    content: frozenset[int]
    """Whole words that are not grammar, and so are not said twice without reason."""
    doubled: frozenset[int]
    """Tokens that the language does say twice in a row, as Bangla does for plurals."""
    free: frozenset[int] = frozenset()
    """Digits, which may come in any order."""
    repetitive: bool = False
    """Whether these captions often repeat a phrase, as descriptions of several sentences do."""

    def sentence(self, text: str) -> str:
        text = normalize(text).rstrip(" ,;:-")
        if self.capital:
            text = _SENTENCE_START.sub(lambda letter: letter[0].title(), text)
        return text if ending_of(text) else text + self.ending


def learn_style(
    typed: Sequence[str], tokens: Sequence[Sequence[int]], words: Collection[int]
) -> Style:
    """From captions as typed and as tokens. `words` are the tokens that are whole words."""
    # People often leave out the capital and the stop, so a third of the captions is enough.
    capitals = sum(text[:1].isupper() for text in typed)
    endings = Counter(map(ending_of, typed))
    endings[""] //= 2
    uses = Counter(token for caption in tokens for token in caption)
    ends = Counter(caption[-1] for caption in tokens)
    doubles = Counter(a for c in tokens for a, b in pairwise(c) if a == b)
    inner = {token for token, n in uses.items() if ends[token] < 0.004 * n}
    grammar = {token for token in inner if uses[token] > max(0.06 * len(tokens), 4)}
    lengths = sorted(map(len, tokens))
    return Style(
        capital=2 * capitals > sum(text[:1].islower() for text in typed),
        ending=endings.most_common(1)[0][0],
        longest=lengths[int(len(lengths) * 0.995)] + 4,
        dangling=frozenset(grammar | {token for token in inner if uses[token] >= 30}),
        content=frozenset(words) - grammar,
        doubled=frozenset(t for t, n in doubles.items() if n >= max(3, 0.02 * uses[t])),
    )
