"""The `explain` picture: the caption, the words seen, and where the model looked for each word."""

from pathlib import Path

import numpy as np
import regex
from PIL import Image, ImageDraw, ImageOps

from limner.atomic import written_aside
from limner.data.photos import open_photo
from limner.errors import UsageError
from limner.inference.results import ExplainedWord, Explanation, Region
from limner.outputs.lettering import Lettering, is_right_to_left

FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}

WIDTH, MARGIN, GAP = 1280, 32, 12
PHOTO_SIZE = (520, 400)
TILE_SIZE = (192, 220)
PAPER, INK, FAINT, CHIP, ACCENT, BOX = "#fff", "#1f2328", "#59636e", "#eceef1", "#0b6b5d", "#ffd23f"


def check_destination(path: Path, photo: Path | None) -> None:
    """Refuse a `path` that is no picture's name, or that is the photo itself."""
    if path.suffix.lower() not in FORMATS:
        raise UsageError(f"{path}: the picture's name must end in one of {', '.join(FORMATS)}")
    if photo and path.exists() and path.samefile(photo):
        raise UsageError(f"{path}: this is the photo itself. Give the picture another name")


def save_explanation(explanation: Explanation, path: str | Path, font: Path | None = None) -> None:
    """Write the picture in the format that the suffix of `path` names."""
    path = Path(path)
    check_destination(path, explanation.caption.photo.path)
    picture = draw_explanation(explanation, font)
    with written_aside(path) as aside:
        picture.save(aside, FORMATS[path.suffix.lower()], quality=92)


def draw_explanation(explanation: Explanation, font: Path | None = None) -> Image.Image:
    """The photo beside its caption and the words seen; under them, one tile a word."""
    lettering = Lettering(font)
    caption, words = explanation.caption, explanation.words
    backwards = is_right_to_left(caption.text)
    photo = _fitted(open_photo(caption.photo, at_least=max(PHOTO_SIZE)), PHOTO_SIZE)
    small = _fitted(photo, TILE_SIZE)
    _draw_regions(photo, explanation.regions, lettering)

    def note(text: str) -> Image.Image:
        return _inked(lettering.line(text, 16), FAINT)

    full = WIDTH - 2 * MARGIN
    side = full - photo.width - MARGIN
    lines = [_inked(line, INK) for line in lettering.wrapped(caption.text, 32, side)]
    facts = [_flow([line], side, backwards) for line in lines]
    facts.append(note(f"Confidence {caption.confidence:.0%}"))
    if caption.words:
        copied = {_bare(word.text) for word in words if word.copied}
        chips = [
            _chip(word, set(_bare(word).split()) <= copied, side, lettering)
            for word in caption.words
        ]
        facts.append(Image.new("RGB", (1, GAP), PAPER))
        facts.append(note("Words seen, the surest first. Green ones were copied into the caption."))
        facts.append(_flow(chips, side, backwards, gap=8))

    looked = any(word.attention.any() for word in words)
    tiles = [_tile(small, word, lettering) for word in words]
    parts = [
        _flow([photo, _stack(facts, gap=4)], full, gap=MARGIN),
        Image.new("RGB", (1, 1), PAPER),
        note(
            "Bright is where the model looked as it wrote each word."
            if looked
            else "This model does not look at parts of the photo."
        ),
        _flow(tiles, full, backwards),
    ]
    return ImageOps.expand(_stack(parts, gap=GAP), MARGIN, PAPER)


def _bare(word: str) -> str:
    return regex.sub(r"\p{P}", "", word).casefold()


def _fitted(photo: Image.Image, size: tuple[int, int]) -> Image.Image:
    scale = min(size[0] / photo.width, size[1] / photo.height)
    fitted = (max(1, round(photo.width * scale)), max(1, round(photo.height * scale)))
    return photo.resize(fitted, Image.Resampling.LANCZOS)


def _draw_regions(photo: Image.Image, regions: tuple[Region, ...], lettering: Lettering) -> None:
    boxes = [(np.clip(region.box, 0, 1) * (photo.size * 2)).astype(int) for region in regions]
    for box in boxes:
        ImageDraw.Draw(photo).rectangle(box.tolist(), outline=BOX, width=2)
    for region, box in zip(regions, boxes, strict=True):
        label = _inked(lettering.line(f" {region.label} ", 14), INK, BOX)
        corner = np.minimum(box[:2], np.subtract(photo.size, label.size)).clip(0)
        photo.paste(label, tuple(corner.tolist()))


def _tile(photo: Image.Image, word: ExplainedWord, lettering: Lettering) -> Image.Image:
    if word.attention.any():
        light = Image.fromarray(np.uint8(255 * (0.2 + 0.8 * word.attention.clip(0, 1))))
        light = light.resize(photo.size, Image.Resampling.BICUBIC)
        photo = Image.composite(photo, Image.new("RGB", photo.size), light)
    return _stack([photo, _chip(word.text, word.copied, TILE_SIZE[0], lettering)], gap=6)


def _chip(text: str, copied: bool, widest: int, lettering: Lettering) -> Image.Image:
    ink = lettering.line(text, 20)
    ink.thumbnail((widest - 20, ink.height))
    chip = Image.new("RGB", (ink.width + 20, 34), PAPER)
    ImageDraw.Draw(chip).rounded_rectangle(
        (0, 0, chip.width - 1, chip.height - 1), 6, ACCENT if copied else CHIP
    )
    chip.paste(PAPER if copied else INK, (10, (chip.height - ink.height) // 2), ink)
    return chip


def _inked(ink: Image.Image, colour: str, ground: str = PAPER) -> Image.Image:
    image = Image.new("RGB", ink.size, ground)
    image.paste(colour, (0, 0), ink)
    return image


def _stack(parts: list[Image.Image], gap: int) -> Image.Image:
    width = max(part.width for part in parts)
    return _flow([_flow([part], width) for part in parts], width, gap=gap)


def _flow(
    parts: list[Image.Image], width: int, backwards: bool = False, gap: int = GAP
) -> Image.Image:
    """Lay `parts` out in rows as words are, from the right if `backwards`."""
    corners = []
    x = y = bottom = 0
    for part in parts:
        if x and x + part.width > width:
            x, y = 0, bottom + gap
        corners.append((width - x - part.width if backwards else x, y))
        x, bottom = x + part.width + gap, max(bottom, y + part.height)
    sheet = Image.new("RGB", (width, bottom), PAPER)
    for part, corner in zip(parts, corners, strict=True):
        sheet.paste(part, corner)
    return sheet
