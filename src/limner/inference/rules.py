"""What the search may not say: a caption that is empty, breaks off, loops or doubles a word."""

from collections.abc import Callable, Sequence

from limner.text.style import Style

MOST_TOKENS = 512


class Rules:
    def __init__(
        self, style: Style, size: int, end: int, spell: Callable[[list[int]], str]
    ) -> None:
        """Tokens from `size` up are words that the pointer copies. `spell` writes tokens out."""
        self._style, self._size, self._spell = style, size, spell
        self.end, self.longest = end, min(style.longest, MOST_TOKENS)

    def allows(self, tokens: Sequence[int], token: int) -> bool:
        if token == self.end:
            return bool(tokens) and tokens[-1] not in self._style.dangling
        if tokens and max(tokens[-1], token) >= self._size:  # Not "credit card" and then "card".
            before, after = (self._spell([one]).split() for one in (tokens[-1], token))
            if before[-1:] == after[:1]:
                return False
        if token not in tokens or token in self._style.free:
            return True
        if tokens[-1] == token:
            return token in self._style.doubled and (len(tokens) < 2 or tokens[-2] != token)
        # "A black dog and a white dog" says something new; "a toilet and a toilet" does not.
        content = self._is_content(token) and not self._style.repetitive
        if content and not self._is_content(tokens[-1]):
            return False
        span = 1 if content else 7 if self._style.repetitive else 3
        said = (*tokens[-span:], token)
        return all(tuple(tokens[i : i + span + 1]) != said for i in range(len(tokens) - span))

    def accepts(self, caption: Sequence[int]) -> bool:
        return all(self.allows(caption[:index], token) for index, token in enumerate(caption))

    def trimmed(self, tokens: Sequence[int]) -> int:
        """How many tokens to keep of a caption that ran into the length limit."""
        kept = [i + 1 for i, token in enumerate(tokens) if token not in self._style.dangling]
        return kept[-1] if kept else len(tokens)

    def _is_content(self, token: int) -> bool:
        return token >= self._size or token in self._style.content
