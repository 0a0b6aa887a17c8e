from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageColor

from limner.data.photos import Photo
from limner.errors import UsageError
from limner.inference.results import Caption, ExplainedWord, Explanation, Region
from limner.outputs.picture import ACCENT, BOX, MARGIN, WIDTH, draw_explanation, save_explanation


def explained(text="cat", *, photo=None, copied=False, peak=1.0):
    """Every word looks at the top right of a blue photo."""
    attention = np.zeros((4, 4), np.float32)
    attention[0, 3] = peak
    words = tuple(ExplainedWord(word, text.index(word), attention, copied) for word in text.split())
    photo = Photo.of(photo or Image.new("RGB", (520, 400), "blue"))
    return Explanation(Caption(text, 0.5, "en", photo, ("cat", "sofa")), words)


def where(picture, colour):
    """The rows and the columns of the pixels of that colour."""
    return np.nonzero((np.asarray(picture) == ImageColor.getrgb(colour)).all(axis=2))


def tile(picture):
    """The blue channel of the only tile, and its left edge."""
    pixels = np.asarray(picture)[MARGIN + 400 :]
    rows, columns = np.nonzero((pixels[..., :2] == 0).all(axis=2))
    return pixels[rows.min() : rows.max(), columns.min() : columns.max(), 2], columns.min()


def test_a_tile_is_bright_where_the_model_looked():
    blue, _ = tile(draw_explanation(explained()))
    assert blue[5, -5] > 240
    assert max(blue[5, 5], blue[-5, 5], blue[-5, -5]) < 70


def test_a_model_without_a_grid_gets_plain_tiles():
    blue, _ = tile(draw_explanation(explained(peak=0)))
    assert blue.min() == 255


def test_right_to_left_words_start_at_the_right():
    assert tile(draw_explanation(explained("বিড়াল")))[1] == MARGIN
    assert tile(draw_explanation(explained("قطة")))[1] > WIDTH / 2


def test_a_copied_word_is_marked_among_the_words_seen_and_under_its_tile():
    assert not where(draw_explanation(explained()), ACCENT)[0].size
    rows, _ = where(draw_explanation(explained(copied=True)), ACCENT)
    assert rows.min() < MARGIN + 400 < rows.max()


def test_boxes_lie_on_their_objects():
    boxed = replace(explained(), regions=(Region("cat", (0.5, 0.25, 0.75, 0.5)),))
    rows, columns = np.subtract(where(draw_explanation(boxed), BOX), MARGIN)
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == (260, 100, 390, 200)


@pytest.mark.parametrize("size", [(1, 1), (6000, 4), (4, 6000)])
@pytest.mark.parametrize("text", ["", "a " + "long" * 40 + " cat" * 20])
def test_any_shape_of_photo_and_length_of_caption_fits(size, text):
    assert draw_explanation(explained(text, photo=Image.new("RGB", size))).width == WIDTH


def test_the_suffix_names_the_format_and_the_photo_is_never_overwritten(tmp_path):
    photo = tmp_path / "photo.png"
    Image.new("RGB", (40, 30)).save(photo)
    before = photo.read_bytes()
    save_explanation(explained(photo=photo), tmp_path / "why.JPG")
    with Image.open(tmp_path / "why.JPG") as picture:
        assert picture.format == "JPEG"
    with pytest.raises(UsageError, match="the photo itself"):
        save_explanation(explained(photo=photo), tmp_path / ".." / tmp_path.name / "photo.png")
    with pytest.raises(UsageError, match=r"must end in one of \.png"):
        save_explanation(explained(photo=photo), tmp_path / "why.txt")
    assert photo.read_bytes() == before
