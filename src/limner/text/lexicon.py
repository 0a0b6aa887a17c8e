"""Text to a model's tokens and back.

A token below `size` is a piece of the tokenizer. Token `size + k` stands for the k-th word seen in
the photo: that is how the pointer says a word which is not a single piece.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property

from tokenizers import Tokenizer

from limner.text.cleaning import UNSPACED, WORD
from limner.text.tokenizer import END


class Lexicon:
    def __init__(self, tokenizer: Tokenizer, words: Sequence[str] = ()) -> None:
        """`words` are all that can be seen in a photo."""
        self.tokenizer, self.words = tokenizer, list(words)
        tokenizer.encode_special_tokens = True  # "<end>" in a caption is text like any other.
        self.size: int = tokenizer.get_vocab_size()
        self.end: int = tokenizer.get_vocab()[END]
        self._pieces: dict[int, list[int]] = {}
        self._continues: dict[int, bool] = {}

    @cached_property
    def unspoken(self) -> frozenset[int]:
        """The unknown token and its like, which no caption may hold."""
        added = self.tokenizer.get_added_tokens_decoder()
        return frozenset(token for token, kind in added.items() if kind.special) - {self.end}

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        encodings = self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return [[t for t in encoding.ids if t not in self.unspoken] for encoding in encodings]

    def pieces(self, word: int) -> list[int]:
        """How `words[word]` is written inside a caption."""
        if word not in self._pieces:
            text = self.words[word]
            if UNSPACED.match(text):
                pieces = [token.id for token in self.tokenizer.model.tokenize(text)]
            else:
                pieces = self.tokenizer.encode(text, add_special_tokens=False).ids
            self._pieces[word] = [piece for piece in pieces if piece not in self.unspoken]
        return self._pieces[word]

    def word_tokens(self) -> list[int]:
        """For each word its token, or -1 where it is not a single piece."""
        pieces = map(self.pieces, range(len(self.words)))
        return [found[0] if len(found) == 1 else -1 for found in pieces]

    def point(
        self, captions: Iterable[Sequence[int]], slots: Iterable[tuple[int, int]]
    ) -> list[list[int]]:
        """The captions with each of `slots`, a pair (k, word), said by the pointer."""
        starts: dict[int, list[tuple[list[int], int]]] = {}
        for slot, word in sorted(slots, key=lambda pair: -len(self.pieces(pair[1]))):
            if pieces := self.pieces(word):
                starts.setdefault(pieces[0], []).append((pieces, self.size + slot))
        pointed = []
        for caption in captions:
            tokens, index = list(caption), 0
            while index < len(tokens):
                for pieces, token in starts.get(tokens[index], ()):
                    after = index + len(pieces)
                    whole = not any(map(self._continues_word, tokens[after : after + 1]))
                    if tokens[index:after] == pieces and whole:
                        tokens[index:after] = [token]
                        break
                index += 1
            pointed.append(tokens)
        return pointed

    def spell(self, token: int, seen: Sequence[int]) -> list[int]:
        """The pieces that a token stands for, given the words seen in its photo."""
        return [token] if token < self.size else self.pieces(seen[token - self.size])

    def decode(self, tokens: Iterable[int], seen: Sequence[int] = ()) -> str:
        return self.tokenizer.decode([piece for t in tokens for piece in self.spell(t, seen)])

    def _continues_word(self, token: int) -> bool:
        if token not in self._continues:
            once = self.tokenizer.decode([token])
            twice = self.tokenizer.decode([token, token])
            joined = " " not in twice and WORD.fullmatch("a" + once[:1])
            self._continues[token] = bool(once and joined and not UNSPACED.match(once))
        return self._continues[token]
