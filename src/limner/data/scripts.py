"""Which writing system a text is in."""

import unicodedata
from collections import Counter


def script_of(letter: str) -> str:
    """A letter's Unicode name starts with its script: LATIN SMALL LETTER A, BENGALI LETTER KA."""
    script = unicodedata.name(letter, "OTHER").partition(" ")[0].title()
    return "Han" if script == "Cjk" else script


def count_scripts(text: str) -> Counter[str]:
    """How many letters of each script `text` has."""
    letters: Counter[str] = Counter()
    for character, count in Counter(text).items():
        if character.isalpha():
            letters[script_of(character)] += count
    return letters
