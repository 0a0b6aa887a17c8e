"""Putting text into English word by word, for a language that SigLIP reads poorly.

The result is no sentence, but the text tower cares little for grammar.
"""

from collections.abc import Mapping

from limner.errors import UsageError
from limner.text.cleaning import WORD, tidy
from limner.text.languages import stock_lines
from limner.text.normalize import normalize


class Glossary:
    def __init__(self, entries: Mapping[str, str]) -> None:
        """`entries` are as `checked_entries` gives them. A word whose entry is empty, such as an
        auxiliary, shows nothing and is left out."""
        self._entries = entries

    def __call__(self, text: str) -> str:
        """Words without an entry stay as they are."""
        if not self._entries:
            return text
        words = WORD.findall(text)
        return normalize(" ".join(self._entries.get(word.casefold(), word) for word in words))


def checked_entries(typed: Mapping[str, str]) -> dict[str, str]:
    """Entries as people type them, with each word in the form in which it is looked up."""
    entries = {}
    for word, gloss in typed.items():
        found = WORD.findall(tidy(word).casefold())
        if len(found) != 1:
            raise UsageError(f"the glossary goes word by word, and {word!r} is not one word")
        entries[found[0]] = gloss
    return entries


def stock_glossary(lang: str) -> dict[str, str]:
    """Limner's own for `lang`, if it has one."""
    rows = (line.partition("\t") for line in stock_lines("glossaries", lang))
    return {word: gloss for word, _, gloss in rows}
