"""A photo, wherever it is kept, and its pixels: upright, in RGB and at eight bits."""

import hashlib
import io
import os
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, Protocol, TypeAlias

import numpy as np
from PIL import ExifTags, Image

from limner.data.formats import open_image
from limner.errors import PhotoError, UsageError

MAX_PIXELS = 250_000_000

_DIGITS = 32
# `ImageOps.exif_transpose` would copy every photo, and rewrite metadata that may be damaged.
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_TIFF_SIZE = ExifTags.Base.ImageWidth, ExifTags.Base.ImageLength
# A caller's image may load lazily from its file, and may be in two batches at once.
_loading = threading.Lock()


class PhotoTooLarge(PhotoError):
    """The photo has more than `MAX_PIXELS`."""


class Stored(Protocol):
    """A photo's bytes inside a larger file, fetched when they are needed."""

    def read(self) -> bytes: ...


@dataclass(frozen=True, slots=True)
class Photo:
    """A reference to a photo. Nothing is read until its pixels or its digest are asked for."""

    name: str
    """As shown to the user."""
    path: Path | None = None
    relative: str = ""
    """The POSIX path from the folder that was given, or else the file's name."""
    content: bytes | Image.Image | Stored | None = field(default=None, repr=False, hash=False)
    known_digest: str | None = field(default=None, repr=False, compare=False)

    @classmethod
    def of(cls, source: "Source", name: str | None = None) -> "Photo":
        if isinstance(source, Photo):
            return replace(source, name=name) if name else source
        if isinstance(source, str | os.PathLike):
            path = Path(source)
            return cls(name or os.fspath(source), path, path.name)
        if isinstance(source, bytes | bytearray | memoryview):
            return cls(name or "<bytes>", None, name or "<bytes>", bytes(source))
        if isinstance(source, Image.Image):
            name = name or os.fsdecode(getattr(source, "filename", "") or "<image>")
            return cls(name, None, name, source)
        raise UsageError(f"a photo is a path, bytes or a PIL image, not {type(source).__name__}")

    def digest(self) -> str:
        """A hash of the content: the same for the same file under any name, or inside a shard."""
        if self.known_digest:
            return self.known_digest
        if isinstance(self.content, Image.Image):
            image = open_photo(self)
            return digest_of(repr(image.size).encode() + image.tobytes())
        try:
            with self.open() as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGITS]  # type: ignore[call-overload]
        except (OSError, ValueError) as error:
            raise PhotoError(self.name, _cause(error)) from error

    def open(self) -> BinaryIO:
        """The encoded file. A photo that was given as a PIL image has none."""
        if isinstance(self.content, bytes):
            return io.BytesIO(self.content)
        if self.path is not None:
            return self.path.open("rb")
        if self.content is None or isinstance(self.content, Image.Image):
            raise ValueError("there is no file to read")
        return io.BytesIO(self.content.read())


Source: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | Photo


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGITS]


def open_photo(photo: Photo, at_least: int | None = None) -> Image.Image:
    """The photo as it is meant to be seen. With `at_least`, a JPEG may be decoded at a
    reduced scale that keeps that many pixels on both sides, which is several times as fast."""
    try:
        if isinstance(photo.content, Image.Image):
            with _loading:
                return _decode(photo.name, photo.content, None).copy()
        with photo.open() as file:
            return _decode(photo.name, open_image(file, photo.name), at_least)
    except PhotoError:
        raise
    except Image.DecompressionBombError as error:
        raise PhotoTooLarge(photo.name, str(error)) from error
    except Exception as error:  # Decoders raise errors of every class on damaged files.
        raise PhotoError(photo.name, _cause(error)) from error


def read_pixels(photo: Photo, size: int, resample: str = "bilinear") -> np.ndarray:
    """The photo squashed to a square: uint8 [size, size, 3]."""
    image = open_photo(photo, at_least=size)
    return np.array(image.resize((size, size), Image.Resampling[resample.upper()], reducing_gap=3))


def _decode(name: str, image: Image.Image, at_least: int | None) -> Image.Image:
    width, height = image.size
    if width * height > MAX_PIXELS:
        limit = f"{MAX_PIXELS // 10**6} megapixels"
        raise PhotoTooLarge(name, f"{width} x {height} pixels is over the limit of {limit}")
    if not width * height:
        raise PhotoError(name, "it has no pixels")
    if at_least:
        image.draft(None, (at_least, at_least))
    if image.format == "TIFF" and getattr(image, "tile", None):
        # Pillow applies its own, lower limit only when it has to allocate the pixels itself.
        stored = tuple(image.getexif()[tag] for tag in _TIFF_SIZE)
        image.im = Image.new(image.mode, stored, None).im
    image.load()
    turn = None
    with suppress(Exception):  # Damaged metadata does not spoil good pixels.
        turn = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    image = _to_rgb(image)
    if turn is not None:
        image = image.transpose(turn)
        image.info = {}  # Or it would be turned again if it came back as a photo.
    return image


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = _to_eight_bits(image)
    if image.has_transparency_data:
        layer = (image.convert("LA") if image.mode == "La" else image).convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(layer, mask=layer)
    return image if image.mode == "RGB" else image.convert("RGB")


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Scale deep grey, which Pillow's own conversion clips to white."""
    values = np.asarray(image)
    if image.mode.startswith("I;16") or (image.format == "PPM" and image.mode == "I"):
        grey = (values >> 8).astype(np.uint8)
    else:
        # 32-bit files do not state their range, so take the smallest usual one that fits.
        values = np.nan_to_num(values.astype(np.float32), posinf=0).clip(min=0)
        peak = float(values.max())
        usual = (1.0, 255.0, 65535.0) if image.mode == "F" else (255.0, 65535.0)
        white = next((top for top in usual if peak <= top), peak)
        grey = np.rint(values * (255 / white)).astype(np.uint8)
    if "transparency" in image.info:
        grey[values == image.info["transparency"]] = 255
    return Image.fromarray(grey)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return f"cannot be read ({str(error).strip() or type(error).__name__})"
