"""Text as pixels, in any script.

Pillow shapes Bangla or Arabic only where the system happens to have FriBiDi, which its wheels
leave out, and it never falls back to a second font. So HarfBuzz shapes and draws here.
"""

import os
import unicodedata
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import regex
import uharfbuzz as hb
from PIL import Image, ImageOps

from limner.data.scripts import script_of
from limner.errors import LimnerError

FONTS = Path(__file__).with_name("fonts")
_SYSTEM_FONTS = (
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.local/share/fonts",
    "~/.fonts",
    "/System/Library/Fonts",
    "/Library/Fonts",
    "~/Library/Fonts",
    "$WINDIR/Fonts",
)
_SIDES = {"L": "L", "R": "R", "AL": "R", "EN": "9", "AN": "9", "CS": ",", "ET": "%"}


def is_right_to_left(text: str) -> bool:
    """Whether most of the letters are: an Arabic caption may well begin with "iPhone"."""
    sides = [_side(character) for character in text]
    return sides.count("R") > sides.count("L")


class Lettering:
    """Draws lines with `font` if given, then the shipped fonts, then the system's."""

    def __init__(self, font: Path | None = None) -> None:
        paths = [*([font] if font else []), *sorted(FONTS.glob("*.ttf"))]
        self._fonts = [hb.Font(hb.Face(path.read_bytes())) for path in paths]
        if not self._fonts[0].face.glyph_count:
            raise LimnerError(f"{paths[0]}: not a TrueType or OpenType font")

    def line(self, text: str, size: int, paragraph: str = "") -> Image.Image:
        """The ink of one line as an "L" mask, 1.6 times `size` high. It runs in the direction of
        its `paragraph`, if it is part of one."""
        raster = hb.RasterDraw()
        pen = 1.0
        for run, font, backwards in self._runs(text, is_right_to_left(paragraph or text)):
            buffer = hb.Buffer()
            buffer.add_str(run)
            buffer.direction = "rtl" if backwards else "ltr"
            buffer.guess_segment_properties()
            hb.shape(font, buffer)
            scale = size / font.face.upem
            for glyph, place in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
                x, y = pen + place.x_offset * scale, size * 0.45 + place.y_offset * scale
                raster.transform = (scale, 0, 0, scale, x, y)
                raster.draw_glyph(font, glyph.codepoint)
                pen += place.x_advance * scale
        extent = (int(pen) + 2, round(size * 1.6))
        raster.extents = hb.RasterExtents(0, 0, *extent)
        ink = raster.render()
        return ImageOps.flip(
            Image.frombytes("L", extent, ink.buffer, "raw", "L", ink.extents.stride)
        )

    def wrapped(self, text: str, size: int, width: int) -> list[Image.Image]:
        """The lines of `text`, broken at spaces, or anywhere in a stretch wider than `width`."""
        lines = [""]
        for word in regex.findall(r"\s*\S+", text):
            fits = self.line(word, size).width <= width
            for piece in [word] if fits else regex.findall(r"\X", word):
                if self.line(lines[-1] + piece, size).width > width:
                    lines.append("")
                lines[-1] = (lines[-1] + piece).lstrip()
        return [self.line(line, size, text) for line in lines]

    def _runs(self, text: str, right_to_left: bool) -> list[tuple[str, hb.Font, bool]]:
        """Stretches of one font, script and direction, from left to right."""
        clusters = regex.findall(r"\X", text)
        styles = []
        font, script = self._fonts[0], ""
        for cluster, level in zip(clusters, _levels(clusters, right_to_left), strict=True):
            if cluster[0].isalpha():
                script = script_of(cluster[0])
            if cluster[0].isalpha() or not _covers(font, cluster):
                font = self._font_for(cluster, clusters)
            styles.append((level, font, script))
        runs = [
            (level, "".join(cluster for _, cluster in group), font)
            for (level, font, _), group in groupby(
                zip(styles, clusters, strict=True), lambda pair: pair[0]
            )
        ]
        for depth in (2, 1):
            groups = groupby(runs, lambda run: run[0] >= depth)  # noqa: B023
            runs = [run for deep, group in groups for run in list(group)[:: -1 if deep else 1]]
        return [(run, font, level == 1) for level, run, font in runs]

    def _font_for(self, cluster: str, line: list[str]) -> hb.Font:
        for font in self._fonts:
            if _covers(font, cluster):
                return font
        # Outlines are required: colour emoji and bitmap fonts would draw nothing.
        if able := [
            font
            for font in _system_fonts()
            if _covers(font, cluster) and {"glyf", "CFF ", "CFF2"} & set(font.face.table_tags)
        ]:
            # Fonts for other scripts hold a few stray Chinese characters, in their own style.
            self._fonts.append(max(able, key=lambda font: sum(_covers(font, c) for c in line)))
            return self._fonts[-1]
        raise LimnerError(
            f"no font on this machine has {cluster!r} (U+{ord(cluster[0]):04X}). "
            "Install one that does, or name its file with --font"
        )


def _side(cluster: str) -> str:
    return _SIDES.get(unicodedata.bidirectional(cluster[0]), " ")


def _levels(clusters: list[str], right_to_left: bool) -> list[int]:
    """The levels of Unicode's bidirectional algorithm, less its embedding and bracket rules."""
    base = "R" if right_to_left else "L"
    sides = base + "".join(map(_side, clusters)) + base
    # A number takes in its signs, and after a left-to-right letter it is one more such letter.
    sides = regex.sub(r"%*9(?:,?9)*%*", lambda number: "9" * len(number[0]), sides)
    sides = regex.sub(r"L[^R]*", lambda run: run[0].replace("9", "L"), sides)
    # Spaces and punctuation follow their neighbours if these agree, and the line if not.
    sides = regex.sub(r"(?<=L)[ ,%]+(?=L)", lambda gap: "L" * len(gap[0]), sides)
    sides = regex.sub(r"(?<=[R9])[ ,%]+(?=[R9])", lambda gap: "R" * len(gap[0]), sides)
    sides = regex.sub(r"[ ,%]", base, sides)
    levels = {"L": 2 if base == "R" else 0, "R": 1, "9": 2}
    return [levels[side] for side in sides[1:-1]]


def _covers(font: hb.Font, cluster: str) -> bool:
    visible = regex.sub(r"\p{Default_Ignorable_Code_Point}", "", cluster)
    return all(font.get_nominal_glyph(ord(character)) for character in visible)


def _system_fonts() -> Iterator[hb.Font]:
    paths = [
        path
        for folder in _SYSTEM_FONTS
        for path in Path(os.path.expandvars(folder)).expanduser().rglob("*.[ot]t[fc]")
        # macOS's LastResort claims every character and draws a box for each.
        if os.access(path, os.R_OK) and "LastResort" not in path.name
    ]
    # The plain face of a family is called Regular, or has its shortest name.
    paths.sort(key=lambda path: ("Regular" not in path.name, len(path.name), path))
    return (hb.Font(hb.Face(hb.Blob.from_file_path(path))) for path in paths)
