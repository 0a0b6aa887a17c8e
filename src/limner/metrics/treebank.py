"""English tokens as the COCO scorer makes them: Penn Treebank, lower case, no punctuation.

The rules restate the behaviour of Stanford's tokenizer 3.4.1, oddities included, because
published scores depend on it. At each place the rule with the longest match wins.
"""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import chain

_LONGEST_TOKEN = 200  # how far a rule looks ahead, which keeps the time linear

# Abbreviations keep their full stop. Those of the first kind do so even before one more letter.
_ABBREVIATIONS = """al ala apr ariz assn aug bancorp bhd bldg blvd bros calif co colo conn corp cos
    ct dak dec esq est etc ext feb fla fri ga inc ind intl jan jr jul jun kan kans ky ltd mar md
    mich minn mo mon mont neb nev nov oct okla penn ph\\.d plc pte pty rd rt sep sept seq sq sr sys
    tel tenn thu thurs tue tues univ va vt wed wis wisc wyo"""
_IF_CAPITAL = "ark az del ill la mass miss ore pa tex wash"
_TITLES = """adj adm adv assoc asst atty ave brig capt cf cie cmdr col comdr cpl dept det dr drs
    elec ens ft gen gov govs hon invt jos lieut lt maj messrs mfg mlle mme mr mrs ms mt mtg natl
    pfc ph pres prof profs pvt rep reps rev sen sens sfc sgt spc st ste supt treas vs wm"""
_BEFORE_NUMBER = "art ca fig figs no nos op pp prop"
_SENTENCE_STARTS = """A About According Additionally After An As At But Earlier He Her Here However
    If In It Last Many More Now Once One Other Our She Since So Some Such That The Their Then There
    These They This We What When While Yet You"""

_TWO_WORDS = {"cannot", "gimme", "gonna", "gotta", "lemme", "wanna"}  # split after three letters
_DROPPED = {*".?!,:;-'`\"", "--", "...", "''", *"‘’‛“”«»‹›–—―…"}
_SPELLINGS = {
    **{"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'", "¢": "cents"},
    **{"£": "#", "€": "$", "¼": "1/4", "½": "1/2", "¾": "3/4", "⅓": "1/3", "⅔": "2/3"},
    **{"[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-", "(": "-lrb-", ")": "-rrb-"},
}


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


# The two rules that look past a space. An initial loses its stop at the end of a sentence.
_LAST_INITIAL = re.compile(
    r"\.(?<=\b(?<!\b[A-Za-z]\.)[A-Za-z]\.)"
    rf"(?=\s*$|\s+{_any_of(_SENTENCE_STARTS)}(?:\s|$))"
)
_NUMBERED = re.compile(rf"(?i)\b({_any_of(_BEFORE_NUMBER)}\.)\s(?=\d)")
_STOP_AND_NUMBER = re.compile(r"\.\s\d")


def treebank_tokens(text: str) -> list[str]:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.replace("\xad", ""))
    if _STOP_AND_NUMBER.search(text):
        text = _NUMBERED.sub("\\1\0", text)
    return list(chain.from_iterable(map(_tokens, _LAST_INITIAL.sub("", text).split())))


@lru_cache(maxsize=1 << 16)
def _tokens(chunk: str) -> tuple[str, ...]:
    """The tokens of a run of characters without a space."""
    tokens: list[str] = []
    start = 0
    while start < len(chunk):
        kind, token = _next_token(chunk, start)
        start += len(token)
        token = token.lower()
        if kind == "clitic":
            token = token.replace("’", "'")
        elif kind == "face":
            token = token.replace("(", "-lrb-").replace(")", "-rrb-")
        token = _SPELLINGS.get(token, token).replace("&amp;", "&")
        if token in _TWO_WORDS and kind != "stem":
            tokens += [token[:3], token[3:]]
        elif kind != "dropped" and token not in _DROPPED:
            tokens.append(token)
    return tuple(tokens)


def _next_token(chunk: str, start: int) -> tuple[str, str]:
    if not start and chunk.isalpha():
        return "word", chunk
    kind, token, longest = "dropped", chunk[start], start
    for name, rule in _rules():
        match = rule.match(chunk, start, start + _LONGEST_TOKEN)
        if match and match.end() > longest:
            kind, token, longest = name, match[match.lastindex or 0], match.end()
    return kind, token


@cache
def _rules() -> list[tuple[str, re.Pattern[str]]]:
    """Each rule's kind and pattern. Where there is a group, the rest of the match is context."""
    letter, alnum = r"(?:[^\W\d_²³¹¼-¾⅐-⅞]|[\u0300-\u036f])", r"[^\W_²³¹¼-¾⅐-⅞]"
    mark, any_mark = "['’]", "['’`‘]"
    word = rf"{letter}(?:{alnum}|[\u0300-\u036f])*(?:[.!?]{letter}{alnum}*)*"
    clitic, negation = rf"{mark}(?i:[msd]|re|ve|ll)", rf"[nN]{any_mark}[tT]"
    part = rf"(?:[dDoOlL]{any_mark}{alnum})?{alnum}+"
    compound = rf"{part}(?:[-_‐‑]{part})*"
    initials = r"[A-Za-z](?:\.[A-Za-z])+"
    dotted = rf"[A-Za-z0-9][A-Za-z0-9.,]*(?:-(?:{initials}\.|[A-Za-z0-9]+))+"
    capitals = r"[A-Z]+(?:(?:&amp;|[+&])[A-Z]+)+"
    slashed = r"[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}"
    abbreviation = rf"(?:(?i:{_any_of(_ABBREVIATIONS)})|(?=[A-Z])(?i:{_any_of(_IF_CAPITAL)}))\."
    rules = [
        ("word", r"</?[A-Za-z][\w:.-]*/?>|&(?:amp|lt|gt|quot|apos|#\d+);"),
        ("stem", rf"({word}){clitic}"),
        ("stem", rf"([A-Za-z]*[A-MO-Za-mo-z]){negation}"),
        ("word", word),
        ("word", rf"(?i){mark}(?:n{mark}|em|till?|cause|[2-9]0s|\d\d$)|'n$|’n"),
        ("word", rf"(?i)(?:[ldj]|dunkin|somethin|ol){mark}|(y{mark}){letter}|('t)(?:is|was)"),
        ("word", r"(?i)c'mon|e'er|ev'ry|li'l|nat'l|nor'easter|s'mores|cont'd\."),
        ("word", rf"[A-HJ-XZn]{any_mark}{letter}{{2,}}"),
        ("word", rf"{letter}+[aeiouyAEIOUY]{any_mark}[aeiouA-Z]{letter}*"),
        ("word", r"https?://[^\"<>|(){}]+[^\"<>|.!?(){},-]"),
        ("word", r"(?:www\.(?:[\w-]+\.)+[a-zA-Z]{2,4}|(?:[a-z]+\.)+(?:com|net|org|edu))"
                 r"(?:/[^\"<>|()]+[^\"<>|.!?(){},-])?"),
        ("word", r"[A-Za-z0-9][^\"<>|(){}]*@(?:[^\"<>|(){}.]+\.)*[^\"<>|(){}.]+"),
        ("word", rf"@[A-Za-z_]\w*|#{letter}+|[A-Z]*\$|[cC]\+\+|[cCfF]#|(?i:anti|pro)-"),
        ("clitic", rf"({clitic}|{negation})(?:[^A-Za-z]|$)"),
        ("clitic", r"’(?i:[msd]|re|ve|ll)"),
        ("word", r"\d{1,2}[-/]\d{1,2}[-/]\d{2,4}"),
        ("word", r"[-+]?(?:\d*(?:[.:,]\d+)+|\d+)"),
        ("word", r"(?:\d{1,4}-)?\d{1,4}/\d{1,4}"),
        ("word", rf"{slashed}(?:/{slashed}){{1,2}}"),
        ("word", rf"({abbreviation}).{{0,2}}"),
        ("word", rf"(?:{initials}|(?i:{_any_of(_TITLES)})|[A-Za-z])\."),
        ("word", rf"(?i)({_any_of(_BEFORE_NUMBER)}\.)\0?\d"),
        ("word", rf"((?:{word}|{compound}|{dotted}|{capitals})\.)[,;:]"),
        ("word", rf"{alnum}+(?:\.{alnum}+)*\.(?i:jpe?g|png|gif|bmp|pdf|txt|html?)(?=[.?!,]|$)"),
        ("word", compound),
        ("word", dotted),
        ("word", capitals),
        ("face", r"([<>]?[:;=][-o*']?[()DPdpO\\{@|\[\]])(?:[^A-Za-z]|$)"),
        ("word", r"[-^x=~<>']_[-^x=~<>']"),
        ("dropped", r"\.{3,}|-{2,4}|''"),
        ("word", r"-{5,}|[?!]+|\*+|_+|#+|@+|<<|>>"),
        # Control characters, invisible ones and emoji are passed over.
        ("word", r"[^\0-\x1f\x7f-\x9f\u200b-\u2012\u2060-\u206f\ufe00-\ufe0f\ufeff\ufffd"
                 r"\u20a1-\u20ab\u20ad-\u20cf\U00010000-\U0010ffff]"),
    ]  # fmt: skip
    return [(kind, re.compile(pattern)) for kind, pattern in rules]
