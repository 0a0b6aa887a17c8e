import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import limner
from limner.metrics.tokens import tokenize


@pytest.mark.parametrize(
    ("lang", "text", "tokens"),
    [
        ("bn", "দুইটি শিশু নৌকায়, বসে আছে।", "দুইটি শিশু নৌকায় বসে আছে"),
        ("bn", "২ জন মানুষ৷তারা |", "2 জন মানুষ তারা"),
        ("hi", "एक कुत्ता दौड़ रहा है।", "एक कुत्ता दौड़ रहा है"),
        ("zh", "两只狗，在 T恤上。", "两 只 狗 在 t 恤 上"),
        ("ja", "人々がコーヒーを飲む。", "人 々 が コ ー ヒ ー を 飲 む"),
        ("th", "แมวนั่ง", "แ ม ว นั่ ง"),
        ("ko", "개가 달린다.", "개가 달린다"),
        ("ar", "\u200fكلـــب يجري، ٣ قطط؟", "كلب يجري 3 قطط"),
        ("he", "כלב רץ.\u200e", "כלב רץ"),
        ("ru", "Собака «бежит».", "собака бежит"),
        ("es", "¿Un niño pequeño?", "un niño pequeño"),
        ("fr", "L’homme à vélo, 3,5 €", "l homme à vélo 3,5 €"),
    ],
)
def test_tokens_with_and_without_the_language(lang, text, tokens):
    expected = unicodedata.normalize("NFC", tokens).split()
    assert tokenize(text, lang) == expected
    assert tokenize(text) == expected


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("বা\u09dcি", "বা\u09a1\u09bcি"),
        ("ন\u09ccকা", "ন\u09c7\u09d7কা"),
        ("ল\u09cbক", "ল\u09c7\u200c\u09beক"),
        ("র\u200d্যালি", "র্যালি"),
        ("হঠা\u09ce", "হঠাত\u09cd\u200d"),
        ("১২", "12"),
        ("می\u200cرود", "میرود"),
        ("ＴＶ", "tv"),
        ("İki", "iki"),
    ],
)
def test_spellings_of_one_word_are_one_token(one, other):
    assert tokenize(one, "xx") == tokenize(other, "xx")
    assert len(tokenize(one, "xx")) == 1


@pytest.mark.parametrize("lang", [None, "bn", "en"])
def test_bangla_is_scored_by_its_words_whatever_the_option(lang):
    references = ["একটি ছেলে মাঠে খেলছে।", "নদীতে দুটি নৌকা ভাসছে।"]
    same = limner.score(references, references, lang=lang)
    assert [same["rouge_l"], same["meteor_exact"], same["cider"]] == pytest.approx([100, 100, 1000])
    assert "unicode" in same["signature"]
    assert limner.score(references[::-1], references, lang=lang)["rouge_l"] == 0


def test_spaces_do_not_change_a_chinese_score():
    references = ["一只狗在草地上奔跑。", "两个孩子在海边玩。"]
    spaced = limner.score(["一只 狗 在 草地 上 奔跑", "两个 孩子 在 海边 玩"], references)
    assert spaced["bleu4"] == pytest.approx(100)


def test_english_with_an_accent_keeps_treebank_tokens():
    scores = limner.score(["a café", "a dog"], ["The man's café.", "A dog on grass."])
    assert "|tokens:ptb|" in scores["signature"]


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.text(), st.sampled_from(["en", "bn"]))
def test_any_text_gives_tokens_without_spaces(text, lang):
    assert all(token.split() == [token] for token in tokenize(text, lang))
