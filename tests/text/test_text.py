import pytest
from hypothesis import given
from hypothesis import strategies as st

from limner.errors import UsageError
from limner.text.cleaning import Casing, letters_only, tidy
from limner.text.english import agree_articles
from limner.text.glossary import Glossary, checked_entries, stock_glossary
from limner.text.lexicon import Lexicon
from limner.text.normalize import normalize
from limner.text.style import learn_style
from limner.text.tokenizer import extend_tokenizer, learn_tokenizer
from limner.text.words import caption_words, distinct, used_words

SCRIPTS = {
    "en": "a dog's t-shirt, and 2 cats on the café's mat",
    "bn": "একটি ছোট মেয়ে র‍্যাব নৌকায় বসে আছে। ৩ জন কোথায়",
    "zh": "一个女孩 在草地上，跑步",
    "th": "เด็กผู้หญิง กำลังวิ่ง บนสนามหญ้า",
    "fa": "دختر کوچکی می‌دود، روی چمن",
}


@pytest.mark.parametrize("lang", SCRIPTS)
@given(data=st.data())
def test_any_text_in_a_known_alphabet_comes_back(lang, data):
    sample = normalize(SCRIPTS[lang])
    lexicon = Lexicon(learn_tokenizer([sample] * 3, 200))
    text = " ".join(data.draw(st.text(sorted(set(sample)), max_size=30)).split())
    assert lexicon.decode(lexicon.encode([text])[0]) == text


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("A man 's dog , running .", "A man's dog, running"),
        ('a "stop" sign (red)!!', "a stop sign red"),
        ("two\nlines\ufeff.", "two lines"),
        ("নদী আছে ।", "নদী আছে"),
        ("নদী আছে|", "নদী আছে"),
        ("一只狗。", "一只狗"),
        ("犬が「公園」で走る。", "犬が公園で走る"),
    ],
)
def test_tidy(typed, clean):
    assert tidy(typed) == clean


def test_both_spellings_of_bangla_letters_are_one():
    assert tidy("মে\u09dfে ন\u09ccকা") == tidy("মে\u09af\u09bcে ন\u09c7\u09d7কা")


def test_the_papers_cleaning():
    assert letters_only("A man's 2 dogs, I see") == "mans dogs see"


def test_words_keep_the_case_that_they_have_inside_sentences():
    casing = Casing(["Ein Hund sieht TV", "Der Mann und ein Hund", "EIN HUND"])
    assert casing("Ein hund sieht tv") == "ein Hund sieht TV"


@pytest.mark.parametrize(
    ("typed", "raw", "sentence"),
    [
        (["A dog .", "a cat", "The end."], "a bird. it flies,", "A bird. It flies."),
        (["নদী আছে ।", "গাছ আছে।"], "নৌকা আছে", "নৌকা আছে।"),
        (["一只狗。"], "一只猫", "一只猫。"),
        (["dog, grass", "cat, sofa"], "bird, sky", "bird, sky"),
    ],
)
def test_sentences_are_finished_as_the_captions_were(typed, raw, sentence):
    assert learn_style(typed, [[1]], set()).sentence(raw) == sentence


def test_the_pointer_takes_whole_words_only():
    tokenizer = learn_tokenizer(["a hot dog", "a dog", "s"] * 3, 100)
    lexicon = Lexicon(tokenizer, ["hot dog"])
    whole, longer = lexicon.point(lexicon.encode(["a hot dog", "a hot dogs"]), [(0, 0)])
    assert whole[1:] == [lexicon.size]
    assert lexicon.decode(whole, [0]) == "a hot dog"
    assert lexicon.size not in longer


def test_extending_keeps_ids_and_adds_words_and_letters():
    before = learn_tokenizer(["a dog"] * 3, 100)
    after = Lexicon(extend_tokenizer(before, ["a sampan", "a sampan", "ü"], 2))
    assert after.tokenizer.get_vocab().items() > before.get_vocab().items()
    assert len(after.encode(["sampan"])[0]) == 1
    assert after.decode(after.encode(["a ü"])[0]) == "a ü"


def test_the_end_token_in_a_caption_is_text():
    lexicon = Lexicon(learn_tokenizer(["a <end> b"] * 3, 100))
    assert lexicon.end not in lexicon.encode(["a <end> b"])[0]


def test_without_spaces_pieces_are_the_words():
    captions = ["一只狗在跑", "两只狗在跳", "一只猫在跑"] * 2
    tokenizer = learn_tokenizer(captions, 20)
    words = caption_words(captions, tokenizer, 2)
    assert words
    assert min(Lexicon(tokenizer, words).word_tokens()) >= 0


@pytest.mark.parametrize(
    "right",
    [
        "an airport",
        "an umbrella",
        "a uniform",
        "an hour",
        "a honey jar",
        "a one way street",
        "an unopened box",
        "a yak",
        "an SUV",
        "a TV",
    ],
)
def test_articles_agree(right):
    rest = right.partition(" ")[2]
    assert agree_articles(f"in a {rest}") == agree_articles(f"in an {rest}") == f"in {right}"


def test_used_words_are_whole_words_phrases_or_runs_of_letters():
    words = ["bus stop", "TV", "t-shirt", "top", "bus lane", "只狗", "只猫"]
    captions = ["A Bus stop, and a tv.", "a T-shirt by the lane", "一只狗在跑"]
    assert used_words(words, captions) == {"bus stop", "TV", "t-shirt", "只狗"}


def test_a_glossary_goes_word_by_word():
    gloss = Glossary(checked_entries({"নৌকা\u09df": "on boat", "আছে।": "", "Hund ": "dog"}))
    assert gloss(normalize("hund, নৌকা\u09df বসে আছে")) == "dog on boat বসে"
    assert distinct(["Hund", "আছে", "dog", "cat"], gloss) == ["Hund", "cat"]
    with pytest.raises(UsageError, match="'ein Hund' is not one word"):
        checked_entries({"ein Hund": "a dog"})


def test_every_entry_of_the_bangla_glossary_can_be_reached():
    entries = stock_glossary("bn-BD")
    gloss = Glossary(entries)
    assert len(entries) > 2000
    assert all(gloss(word) == english for word, english in entries.items())
    assert checked_entries(entries) == entries
    assert stock_glossary("../bn") == {}
