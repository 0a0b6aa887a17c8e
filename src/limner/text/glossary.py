"""Putting text into English word by word, for a language that SigLIP reads poorly.

The result is no sentence, but the text tower cares little for grammar.
"""

from collections.abc import Mapping
from pathlib import Path

from limner.text.cleaning import WORD
from limner.text.languages import base_language
from limner.text.normalize import normalize


class Glossary:
    def __init__(self, entries: Mapping[str, str]) -> None:
        """A word whose entry is empty, such as an auxiliary, shows nothing and is left out."""
        self._entries = {normalize(word).casefold(): gloss for word, gloss in entries.items()}

    def __call__(self, text: str) -> str:
        """Words without an entry stay as they are."""
        if not self._entries:
            return text
        words = WORD.findall(text)
        return normalize(" ".join(self._entries.get(word.casefold(), word) for word in words))


def stock_glossary(lang: str) -> dict[str, str]:
    """Limner's own for `lang`, if it has one."""
    files = {path.stem: path for path in Path(__file__).with_name("glossaries").glob("*.tsv")}
    path = files.get(base_language(lang))
    rows = (line.partition("\t") for line in (path.read_text("utf-8").splitlines() if path else []))
    return {word: gloss for word, _, gloss in rows}
