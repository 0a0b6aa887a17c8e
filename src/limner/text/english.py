"""`a` or `an`: a decoder chooses the article before it knows a word that it will copy."""

import regex

_ARTICLE = regex.compile(r"\b[aA]n?(?= (\p{Ll}{3,}|\p{Lu}{2,3}\b))")
_VOWEL_SOUND = regex.compile(
    r"(?!one|once|eu|ewe)[aeio]|hour|hon(est|or|our)|heir|u(?![^aeiou][aeiou])|un(?!i)"
    r"|[AEFHILMNORSX]"  # An abbreviation is spelled out.
)


def agree_articles(text: str) -> str:
    return _ARTICLE.sub(lambda m: m[0][0] + "n" * bool(_VOWEL_SOUND.match(m[1])), text)
