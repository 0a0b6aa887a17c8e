"""Which files are photos, and which decoder opens each. The content decides, not the name."""

import io
import os
import re
from importlib import import_module
from typing import BinaryIO

from PIL import ExifTags, Image

# fmt: off
RAW_SUFFIXES = frozenset({
    ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos",
    ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw",
    ".x3f",
})
# Formats with no decoder here (.jxl, .exr, ...) are listed too: they are reported, not skipped.
PHOTO_SUFFIXES = RAW_SUFFIXES | {
    ".apng", ".avif", ".bmp", ".exr", ".gif", ".heic", ".heif", ".hif", ".ico", ".j2k", ".jfif",
    ".jp2", ".jpe", ".jpeg", ".jpg", ".jxl", ".mpo", ".pbm", ".pcx", ".pgm", ".png", ".pnm", ".ppm",
    ".psd", ".qoi", ".tga", ".tif", ".tiff", ".webp",
}
# fmt: on
# What archivers, Synology and Windows leave among photos.
_LITTER = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})

HEAD_BYTES = 64
# Stricter than Pillow's own tests, which take a text that starts with "BMW" for a bitmap.
_SIGNATURES = re.compile(
    rb"(?P<Jpeg>\xff\xd8\xff)"
    rb"|(?P<Png>\x89PNG\r\n)"
    rb"|(?P<WebP>RIFF....WEBP)"
    rb"|(?P<Gif>GIF8[79]a)"
    rb"|(?P<Raw>II\*\0....CR\x02|IIR[OS]\x08|IIU\0|FUJIFILMCCD-RAW|....ftypcrx )"
    rb"|(?P<Tiff>II[*+]\0|MM\0[*+])"
    rb"|(?P<Avif>....ftyp(?:avi[fs]|m[is]f1(?:....)*?avi[fs]))"
    rb"|(?P<Heif>....ftyp(?:he[iv][cxms]|m[is]f1))"
    rb"|(?P<Bmp>BM.{12}[\x0c-\x7c]\0\0\0)"
    rb"|(?P<Jpeg2K>\xff\x4f\xff\x51|\0\0\0\x0cjP  )"
    rb"|(?P<Ppm>P[1-6]\s+(?:#|\d+\s+\d+\s))"
    rb"|(?P<Psd>8BPS\0)"
    rb"|(?P<Qoi>qoif\0)",
    re.DOTALL,
)
# These have no signature worth the name.
_BY_SUFFIX = {".tga": "Tga", ".ico": "Ico", ".pcx": "Pcx"}
# LibRaw's flip codes, as EXIF orientations.
_FLIPS = {0: 1, 1: 2, 2: 4, 3: 3, 4: 5, 5: 8, 6: 6, 7: 7}


def suffix_of(name: str | os.PathLike[str]) -> str:
    _, dot, suffix = os.fspath(name).rpartition(".")
    return dot + suffix.lower() if dot else ""


def is_raw(path: str | os.PathLike[str]) -> bool:
    return suffix_of(path) in RAW_SUFFIXES


def has_photo_suffix(name: str) -> bool:
    return suffix_of(name) in PHOTO_SUFFIXES


def is_litter(name: str) -> bool:
    return name.startswith("._") or name in _LITTER


def sniff(head: bytes) -> str | None:
    """The format that a file's first `HEAD_BYTES` announce."""
    match = _SIGNATURES.match(head)
    return match and match.lastgroup


def open_image(file: BinaryIO, name: str) -> Image.Image:
    """Read the header alone.

    `Image.open` is not used: it refuses a 200-megapixel photo unless a process-wide limit is
    lifted, and it would try formats such as EPS, which run another program.
    """
    head = file.read(HEAD_BYTES)
    file.seek(0)
    kind = sniff(head) or _BY_SUFFIX.get(suffix_of(name))
    if not head:
        raise ValueError("the file is empty")
    if kind == "Raw" or (kind in ("Tiff", None) and is_raw(name)):
        return _open_raw(file)
    if kind is None:
        raise ValueError("not in a photo format that Limner reads")
    module = import_module("pi_heif.as_plugin" if kind == "Heif" else f"PIL.{kind}ImagePlugin")
    image = getattr(module, f"{kind}ImageFile")(file)
    if kind == "Jpeg":
        # In one piece: between Pillow's usual 64 KB blocks, a thread has to wait for the GIL.
        image.decodermaxblock = min(file.seek(0, os.SEEK_END), 32 << 20)
    return image


def _open_raw(file: BinaryIO) -> Image.Image:
    """The camera's own preview, which is quick and looks as the photographer saw it."""
    import rawpy

    with rawpy.imread(file) as raw:
        try:
            preview = raw.extract_thumb().data
        except (rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError):
            return Image.fromarray(raw.postprocess(half_size=True, use_camera_wb=True))
        if isinstance(preview, bytes):
            image = open_image(io.BytesIO(preview), "preview.jpg")
        else:
            image = Image.fromarray(preview)
        image.getexif().setdefault(ExifTags.Base.Orientation, _FLIPS.get(raw.sizes.flip, 1))
        return image
