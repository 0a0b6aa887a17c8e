import io
import pickle
import random
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, TiffImagePlugin

from limner.data.photos import Photo, PhotoTooLarge, open_photo, read_pixels
from limner.errors import PhotoError, UsageError

NOISE = np.random.default_rng(0).integers(0, 256, (40, 60, 3), dtype=np.uint8)
COLOURS = [[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 255]]
T = Image.Transpose
# What a camera does to the upright scene when it writes each orientation.
STORED = {
    2: T.FLIP_LEFT_RIGHT,
    3: T.ROTATE_180,
    4: T.FLIP_TOP_BOTTOM,
    5: T.TRANSPOSE,
    6: T.ROTATE_90,
    7: T.TRANSVERSE,
    8: T.ROTATE_270,
}


def quarters(width=96, height=64):
    cells = Image.fromarray(np.array(COLOURS, np.uint8).reshape(2, 2, 3))
    return cells.resize((width, height), Image.Resampling.NEAREST)


def assert_quarters(photo):
    corners = read_pixels(photo, 16)[2::11, 2::11].reshape(4, 3)
    np.testing.assert_allclose(corners, COLOURS, atol=12)


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def decoded(content):
    return np.asarray(open_photo(Photo.of(content)))


def exif(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    return tags


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF", "WEBP", "PPM", "JPEG2000", "QOI"])
def test_every_lossless_format_gives_the_same_pixels(kind):
    photo = Photo.of(encoded(Image.fromarray(NOISE), kind, lossless=True), "wrong.jpg")
    assert (read_pixels(photo, 8) == read_pixels(Photo.of(Image.fromarray(NOISE)), 8)).all()
    assert (np.asarray(open_photo(photo)) == NOISE).all()


@pytest.mark.parametrize("kind", ["JPEG", "AVIF", "WEBP", "GIF", "TGA"])
def test_other_formats(kind):
    assert_quarters(Photo.of(encoded(quarters(), kind), f"photo.{kind}"))


def test_heic_from_a_turned_phone():
    photo = Photo.of((Path(__file__).parent / "turned.heic").read_bytes())
    assert open_photo(photo).size == (96, 64)
    assert_quarters(photo)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", STORED)
def test_orientation(kind, orientation):
    stored = quarters().transpose(STORED[orientation])
    photo = Photo.of(encoded(stored, kind, exif=exif(orientation)))
    assert_quarters(photo)
    assert_quarters(Photo.of(open_photo(photo)))


def test_a_compressed_tiff_is_turned_once():
    stored = Image.fromarray(NOISE).transpose(STORED[6])
    assert (decoded(encoded(stored, "TIFF", exif=exif(6), compression="tiff_lzw")) == NOISE).all()


def test_damaged_metadata_does_not_spoil_the_photo():
    assert_quarters(Photo.of(encoded(quarters(), "PNG", exif=b"Exif\0\0nonsense")))


@pytest.mark.parametrize("mode", ["L", "P", "CMYK", "1", "LA", "RGBA", "I", "F"])
def test_modes(mode):
    grey = (NOISE[..., 0] > 127).astype(np.uint8) * 255
    assert (decoded(encoded(Image.fromarray(grey).convert(mode), "TIFF")) == grey[..., None]).all()


def test_cmyk_jpeg():
    assert_quarters(Photo.of(encoded(quarters().convert("CMYK"), "JPEG")))


def test_transparency_lies_on_white():
    hidden = Image.fromarray(NOISE)
    hidden.putalpha(0)
    assert (decoded(encoded(hidden, "PNG")) == 255).all()
    assert (decoded(encoded(hidden.convert("LA"), "PNG")) == 255).all()
    for kind, mode in [("PNG", "P"), ("GIF", "P"), ("PNG", "L"), ("PNG", "I;16")]:
        assert (decoded(encoded(Image.new(mode, (4, 4)), kind, transparency=0)) == 255).all()
    assert (decoded(encoded(Image.new("RGBA", (4, 4), (0, 0, 0, 128)), "PNG")) == 127).all()


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM"])
def test_sixteen_bits_are_scaled(kind):
    deep = Image.fromarray(NOISE[..., 0].astype(np.uint16) * 257)
    assert (decoded(encoded(deep, kind)) == NOISE[..., :1]).all()


def test_floats_from_zero_to_one():
    image = Image.fromarray(NOISE[..., 0].astype(np.float32) / 255)
    assert (decoded(encoded(image, "TIFF")) == NOISE[..., :1]).all()


def dng(preview, orientation):
    """A grey sensor image, and a JPEG preview in a second directory if there is one."""
    sensor = np.full((64, 96), 20000, "<u2").tobytes()

    def directory(tags, at, following):
        ifd = TiffImagePlugin.ImageFileDirectory_v2()
        for tag, (kind, value) in tags.items():
            ifd.tagtype[tag] = kind
            ifd[tag] = value
        data = bytearray(ifd.tobytes(at))
        struct.pack_into("<I", data, 2 + 12 * len(tags), following)
        return bytes(data).ljust(1024, b"\0")

    first = {
        254: (4, 0), 256: (4, 96), 257: (4, 64), 258: (3, 16), 259: (3, 1), 262: (3, 32803),
        271: (2, "Test"), 272: (2, "Camera"), 274: (3, orientation), 277: (3, 1),
        324: (4, 2056), 322: (4, 96), 323: (4, 64), 325: (4, len(sensor)),
        33421: (3, (2, 2)), 33422: (1, b"\0\1\1\2"), 50706: (1, b"\1\4\0\0"),
    }  # fmt: skip
    second = {254: (4, 1), 259: (3, 6), 513: (4, 2056 + len(sensor)), 514: (4, len(preview))}
    head = directory(first, 8, 1032 if preview else 0) + directory(second, 1032, 0)
    return b"II*\0\x08\0\0\0" + head + sensor + preview


@pytest.mark.parametrize("orientation", [3, 6, 8])
def test_raw_is_read_from_its_preview(orientation):
    preview = encoded(quarters().transpose(STORED[orientation]), "JPEG")
    assert_quarters(Photo.of(dng(preview, orientation), "a.DNG"))


def test_raw_without_a_preview_is_developed():
    assert open_photo(Photo.of(dng(b"", 6), "a.dng")).size == (32, 48)


def test_a_large_jpeg_is_decoded_at_reduced_scale():
    photo = Photo.of(encoded(quarters(2000, 1000), "JPEG"))
    assert open_photo(photo, at_least=224).size == (500, 250)
    assert open_photo(photo).size == (2000, 1000)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "GIF", "TIFF", "BMP"])
def test_half_a_file_is_named(kind):
    whole = encoded(Image.fromarray(NOISE), kind)
    with pytest.raises(PhotoError, match=r"^half: cannot be read"):
        read_pixels(Photo.of(whole[: len(whole) // 2], "half"), 8)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"<html>", "not in a photo format"), (b"%!PS-Adobe-3.0", "not in a photo")],
)
def test_what_is_no_photo(content, cause):
    with pytest.raises(PhotoError, match=cause):
        open_photo(Photo.of(content))


def test_a_missing_file_and_a_wrong_type(tmp_path):
    for call in (open_photo, Photo.digest):
        with pytest.raises(PhotoError, match=r"gone\.jpg: No such file"):
            call(Photo.of(tmp_path / "gone.jpg"))
    with pytest.raises(UsageError, match="not int"):
        Photo.of(3)


@pytest.mark.filterwarnings("error")
def test_200_megapixels_are_read_without_touching_pillows_limit():
    limit = Image.MAX_IMAGE_PIXELS
    content = encoded(Image.new("L", (16320, 12240), 255), "JPEG")
    assert (read_pixels(Photo.of(content), 8) == 255).all()
    assert limit == Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_pillows_own_limit_does_not_apply(kind, monkeypatch):
    content = encoded(quarters(), kind)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert_quarters(Photo.of(content))


def test_too_many_pixels_are_refused_from_the_header():
    content = bytearray(encoded(quarters(), "PNG"))
    struct.pack_into(">II", content, 16, 60000, 60000)
    struct.pack_into(">I", content, 29, zlib.crc32(content[12:29]))
    with pytest.raises(PhotoTooLarge, match=r"60000 x 60000 .* 250 megapixels"):
        open_photo(Photo.of(content))


@pytest.mark.filterwarnings("ignore")
def test_damaged_files_give_pixels_or_a_photo_error():
    rng, outcomes = random.Random(0), set()
    for kind in ("JPEG", "PNG", "WEBP", "GIF", "TIFF"):
        whole = encoded(quarters(24, 16), kind)
        for _ in range(30):
            content = bytearray(whole)
            content[rng.randrange(len(content))] = rng.randrange(256)
            try:
                outcomes.add(read_pixels(Photo.of(content), 8).shape)
            except PhotoError:
                outcomes.add("refused")
    assert outcomes == {(8, 8, 3), "refused"}


def test_digest_follows_the_content(tmp_path):
    content = encoded(quarters(), "PNG")
    (tmp_path / "a.png").write_bytes(content)
    photo = pickle.loads(pickle.dumps(Photo.of(tmp_path / "a.png")))
    assert photo.digest() == Photo.of(content).digest() != Photo.of(content + b" ").digest()
    assert Photo.of(quarters()).digest() != Photo.of(quarters(64, 96)).digest()


def test_a_callers_image_is_shared_by_threads_and_left_as_it_was():
    image = Image.open(io.BytesIO(encoded(quarters(800, 600), "JPEG")))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(assert_quarters, [Photo.of(image)] * 8))
    assert image.size == (800, 600)


def test_a_jpeg_loads_no_other_decoder(tmp_path):
    quarters().save(tmp_path / "a.jpg")
    code = (
        "import sys; from limner.data import photos, walk\n"
        "[photos.read_pixels(photo, 8) for photo in walk.find_photos(sys.argv[1])]\n"
        "assert not {'pi_heif', 'rawpy', 'pyarrow', 'PIL.AvifImagePlugin'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)
