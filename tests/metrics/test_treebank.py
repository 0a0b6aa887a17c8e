import random

import pytest

from limner.metrics.treebank import treebank_tokens

CAPTIONS = """A man's dog isn't on the kids' bed, and it cannot sit.
THEY'RE gonna say "we've won!!" at 5:30 p.m. on St. Mark's Ave.
A black-and-white T-shirt (size 3.5) costs $1,000.50 & is 20% off/on.
Mr. O'Neil’s café isn’t “open” — it’s closed… see www.example.com/menu.
The U.S. flag on an AT&T truck; a b&w photo of rock 'n' roll in the '90s.
A sign reads 'stop' [sic] {twice} -- really?! :)
Plan B. The dog chose No. 5, not no. x, vs. plan C. instead etc.
A dog., a cat.; a table.with plates... and a 1/2-inch 2x4 w/ nails
y'all won't see ma'am at 10 o'clock, 'cause 'tis late
£5 or €5 or 5¢ for ½ a #1 #tag @home a@b.com &amp; <unk> photo.jpg
The letter P.
a/b/c/d 24/7 1/2/2003 +5 -5 .5 5° C++ a_b ** anti- 😀 u.s.-made""".splitlines()


def test_known_tokens():
    tokens = treebank_tokens("A man's T-shirt (red) isn't \"3.5\", U.S. off/on; cannot!")
    assert " ".join(tokens) == "a man 's t-shirt -lrb- red -rrb- is n't 3.5 u.s. off/on can not"


def test_line_breaks_are_spaces_and_accents_are_composed():
    assert treebank_tokens("a\r\ncafe\u0301\u2028sign") == ["a", "café", "sign"]


@pytest.mark.usefixtures("java")
def test_tokens_equal_stanfords():
    from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

    chance = random.Random(0)
    words = "dog Red a I St it's don't 3 2.5 t-shirt U.S. TV man's kids' no café and/or etc cannot"
    marks = [*".,\"'()-!?:;/&%$", "...", "--", *[""] * 12]

    def chunk():
        return chance.choice(marks) + chance.choice(words.split()) + chance.choice(marks)

    captions = CAPTIONS + [f"{chunk()} {chunk()} {chunk()}" for _ in range(1000)]
    # Stanford's tokenizer looks into the next line, so each caption gets the same neighbour.
    given = {i: [{"caption": text}, {"caption": "A dog"}] for i, text in enumerate(captions)}
    expected = PTBTokenizer().tokenize(given)
    for number, text in enumerate(captions):
        assert treebank_tokens(text) == expected[number][0].split(), text
