import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, features

from limner.errors import LimnerError
from limner.outputs import lettering as module
from limner.outputs.lettering import FONTS, Lettering, is_right_to_left


@pytest.fixture
def lettering(monkeypatch):
    """As on a machine that has no font at all."""
    monkeypatch.setattr(module, "_SYSTEM_FONTS", ())
    return Lettering()


def cropped(ink):
    return ink.crop(ink.getbbox())


def likeness(first, second):
    small = [cropped(ink).resize((160, 16), Image.Resampling.BOX) for ink in (first, second)]
    return np.corrcoef([np.asarray(ink).ravel() for ink in small])[0, 1]


def test_bangla_conjuncts_join_and_vowel_signs_move_before_their_consonant(lettering):
    width = {text: lettering.line(text, 64).width for text in ("ক্ষ", "কষ", "ক")}
    assert width["ক্ষ"] < 0.75 * width["কষ"]
    syllable, consonant = cropped(lettering.line("কে", 64)), cropped(lettering.line("ক", 64))
    right_end = syllable.crop((syllable.width - consonant.width, 0, *syllable.size))
    assert likeness(right_end, consonant) > 0.9


@pytest.mark.skipif(not features.check("raqm"), reason="Pillow shapes nothing without FriBiDi")
@pytest.mark.parametrize(
    ("script", "text"),
    [
        ("Bengali", "একটি ছোট্ট শিশু স্কুলের প্রাঙ্গণে দৌড়াচ্ছে।"),
        ("Devanagari", "बिल्ली कुर्सी पर बैठी है"),
        ("Arabic", "قطة تجلس على ١٢ كرسي"),
        ("Hebrew", "חתול יושב על כיסא"),
        ("Thai", "แมวนั่งอยู่บนเก้าอี้"),
        ("", "Кошка, γάτα và con mèo ở nhà"),
    ],
)
def test_lines_look_as_raqm_draws_them(lettering, script, text):
    font = ImageFont.truetype(FONTS / f"NotoSans{script}.ttf", 200)
    expected = Image.new("L", (5000, 400))
    ImageDraw.Draw(expected).text((20, 20), text, 255, font)
    assert likeness(lettering.line(text, 200), expected) > 0.9


@pytest.mark.parametrize(
    ("text", "left_to_right"),
    [
        ("חתול ליד red bus 42 ברחוב.", [".", "ברחוב", "red bus 42", "חתול ליד"]),
        ("חתול 3.5 שנים", ["שנים", "3.5", "חתול"]),
        ("TV ישנה בחדר", ["ישנה בחדר", "TV"]),
        ("a sign that says שלום 12 עולם!", ["a sign that says", "עולם", "12", "שלום", "!"]),
    ],
)
def test_mixed_directions_are_put_in_reading_order(lettering, text, left_to_right):
    drawn = "".join(run for run, _, _ in lettering._runs(text, is_right_to_left(text)))
    assert drawn.replace(" ", "") == "".join(left_to_right).replace(" ", "")


@pytest.mark.parametrize("text", ["a cat on a mat " * 9, "แมวนั่งอยู่บนเก้าอี้" * 9])
def test_long_text_wraps_with_or_without_spaces_and_loses_no_ink(lettering, text):
    lines = lettering.wrapped(text, 32, 400)
    assert len(lines) > 2
    assert max(line.width for line in lines) <= 400
    ink = sum(np.asarray(line).sum() for line in lines)
    assert ink == pytest.approx(np.asarray(lettering.line(text, 32)).sum(), rel=0.02)


def test_a_letter_that_no_font_has_is_an_error_and_not_a_box(lettering):
    with pytest.raises(LimnerError, match=r"U\+732B.*--font"):
        lettering.line("猫", 20)


def test_other_scripts_come_from_the_system_or_a_given_font(lettering, monkeypatch, tmp_path):
    expected = lettering.line("বিড়াল", 20)
    (tmp_path / "NotoSans.ttf").write_bytes((FONTS / "NotoSans.ttf").read_bytes())
    monkeypatch.setattr(module, "FONTS", tmp_path)
    assert Lettering(FONTS / "NotoSansBengali.ttf").line("বিড়াল", 20) == expected
    monkeypatch.setattr(module, "_SYSTEM_FONTS", (str(FONTS),))
    assert Lettering().line("বিড়াল", 20) == expected


def test_a_file_that_is_no_font_is_named(tmp_path):
    (tmp_path / "notes.ttf").write_text("not a font")
    with pytest.raises(LimnerError, match=r"notes\.ttf: not a TrueType"):
        Lettering(tmp_path / "notes.ttf")
