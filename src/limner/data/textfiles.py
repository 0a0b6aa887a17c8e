"""Caption files made of lines: tables, Flickr's token files and bare sentences.

A token file is read as a tab-separated table with no header, in which spaces may stand for the tab.
"""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from limner.data.columns import SAMPLE_ROWS, Row, add_rows, caption_rank, names_photos
from limner.data.listing import Entry, Listing
from limner.data.names import MENTION, SUFFIX, TAG, is_photo_name
from limner.data.notes import excerpt

_DELIMITERS = "\t|;,"
_TITLE_LINES = 30
_ID = r"[A-Za-z_/-]{0,80}[0-9][\w/-]{0,80}"
_TOKEN_LINE = re.compile(rf"(.{{1,255}}?(?:{SUFFIX}(?:{TAG})?|{TAG}))\s+(.*)")
_ID_LINE = re.compile(rf'"?(?:\S{{1,255}}{TAG}|{_ID}|[^\t]{{1,255}}(?=\t))"?( *[\t|;,]| )')
# Spreadsheets run a cell that starts with one of these, so writers put an apostrophe first.
_GUARDED = ("'=", "'+", "'-", "'@")


@dataclass(frozen=True, slots=True)
class _Shape:
    delimiter: str
    start: int
    """The index of the header's line, or of the first row's if there is no header."""
    header: bool


def read_lines(listing: Listing, text: str) -> None:
    lines = text.split("\n")
    head = list(islice((i for i, line in enumerate(lines) if line.strip()), SAMPLE_ROWS))
    if shape := _find_shape(listing, lines, head):
        _read_table(listing, lines, shape)
        return
    if mention := MENTION.search(text):
        number = text.count("\n", 0, mention.start())
        raise listing.error(
            f"it reads as bare sentences, but line {number + 1} has a photo's name: "
            f"{excerpt(lines[number])}. Give every line a photo, or none"
        )
    if head and listing.path.suffix.lower() in (".csv", ".tsv"):
        raise listing.error(
            "it has no photo names and no header such as file_name,caption. "
            "If it holds bare sentences, give it the header caption"
        )
    listing.layout, listing.sentences = "sentences", True
    for number, line in enumerate(lines, 1):
        if line.strip():
            entry = listing.entries[number] = Entry(number)
            listing.add_captions(entry, [line], f"line {number}")


def _find_shape(listing: Listing, lines: list[str], head: list[int]) -> _Shape | None:
    def is_caption(header: str) -> bool:
        wanted = (listing.caption_column or "").casefold()
        return caption_rank(header) is not None or header.casefold() == wanted

    def cells(at: int, delimiter: str) -> list[str]:
        return list(filter(None, map(str.strip, _split([lines[at]], 0, delimiter)[0])))

    top = head[:_TITLE_LINES]
    for at in top:
        for delimiter in _DELIMITERS:
            found = cells(at, delimiter)
            named = any(map(names_photos, found)) and any(map(is_caption, found))
            if named and not any(map(is_photo_name, found)):
                return _Shape(delimiter, at, header=True)

    # Headers of other names, or none: the first photo's name shows where the rows begin.
    first = next((at for at in top if MENTION.search(lines[at])), None)
    if first is not None:
        widths = {
            delimiter: min(map(len, names))
            for delimiter in _DELIMITERS
            if len(found := cells(first, delimiter)) > 1
            and (names := list(filter(is_photo_name, found)))
        }
        if widths or sum(bool(MENTION.search(lines[at])) for at in head) * 2 >= len(head):
            delimiter = min(widths, key=widths.__getitem__, default="\t")
            above = [at for at in top if at < first and cells(at, delimiter)]
            if above and len(cells(above[-1], delimiter)) > 1:
                return _Shape(delimiter, above[-1], header=True)
            return _Shape(delimiter, first, header=False)

    ids = {at: match[1][-1] for at in head if (match := _ID_LINE.match(lines[at].strip()))}
    if len(ids) > 1 and len(ids) >= 0.9 * (len(head) - 1):
        delimiter = ids[max(ids)].replace(" ", "\t")
        found = cells(head[0], delimiter)
        header = len(found) > 1 and (head[0] not in ids or any(map(_is_bare_caption, found)))
        return _Shape(delimiter, head[0] if header else min(ids), header)

    # Sentences in a table, with no column for photos.
    for delimiter in sorted(_DELIMITERS, key=lambda d: -len(cells(head[0], d))) if head else ():
        found = cells(head[0], delimiter)
        named = any(_is_bare_caption(cell) or cell == listing.caption_column for cell in found)
        if named and all(len(cell.split()) <= 2 for cell in found):
            return _Shape(delimiter if len(found) > 1 else ",", head[0], header=True)
    return None


def _is_key(cell: str) -> bool:
    return is_photo_name(cell) or re.fullmatch(_ID, cell.strip()) is not None


def _is_bare_caption(cell: str) -> bool:
    return caption_rank(cell) is not None and " " not in cell


def _read_table(listing: Listing, lines: list[str], shape: _Shape) -> None:
    for at in range(shape.start):
        if lines[at].strip(_DELIMITERS + ' "'):
            listing.note("lines above the table", f"line {at + 1}: {lines[at]}", fault=False)
    rows = _rows(lines, shape)
    if shape.header:
        listing.layout = "table"
        headers = [cell.strip() for cell in next(rows)[1]]
    else:
        listing.layout = "token file" if shape.delimiter == "\t" else "table"
        sample = [cells for _, cells in islice(_rows(lines, shape), SAMPLE_ROWS)]
        width = min((len(cells) for cells in sample if sum(map(bool, cells)) > 1), default=0)
        if not width:
            raise listing.error("it lists photos but no captions")
        headers = [str(number) for number in range(1, width + 1)]
        if not any(is_photo_name(cell) for cells in sample for cell in cells):
            headers[0] = "id"
    add_rows(listing, headers, _fitted(listing, rows, headers, shape.delimiter))


def _rows(lines: list[str], shape: _Shape) -> Iterator[tuple[str, list[str]]]:
    at, delimiter = shape.start, shape.delimiter
    while at < len(lines):
        cells, used = _split(lines, at, delimiter)
        if delimiter == "\t" and len(cells) == 1:
            if match := _TOKEN_LINE.match(cells[0].strip()):
                cells = list(match.groups())
            elif not shape.header and _ID_LINE.match(cells[0]) and not is_photo_name(cells[0]):
                cells = cells[0].split(None, 1)
        if cells:
            yield f"line {at + 1}", cells
        at += used


def _split(lines: list[str], at: int, delimiter: str) -> tuple[list[str], int]:
    """The cells of the row that starts at a line, and how many lines it takes.

    Typed files have quotes that mean nothing to CSV (`"Stop" on a sign`, or one never closed).
    Such a line is taken literally, so that it cannot swallow the rows after it.
    """
    cells, used = lines[at].split(delimiter), 1
    if '"' in lines[at]:
        padded = f'{delimiter} "' in lines[at]
        reader = csv.reader(
            _continued(lines, at), delimiter=delimiter, skipinitialspace=padded, strict=True
        )
        with suppress(csv.Error):
            cells, used = next(reader), reader.line_num
    cells = [cell[1:] if cell.startswith(_GUARDED) else cell for cell in cells]
    while cells and not cells[-1].strip():
        cells.pop()
    return cells, used


def _continued(lines: list[str], at: int) -> Iterator[str]:
    yield lines[at].rstrip() + "\n"
    for following in range(at + 1, min(at + 100, len(lines))):
        line = lines[following]
        if MENTION.search(line.partition('"')[0]):
            return
        yield line.rstrip() + "\n"


def _fitted(
    listing: Listing, rows: Iterator[tuple[str, list[str]]], headers: list[str], delimiter: str
) -> Iterator[Row]:
    """Rows of the header's width."""
    width = len(headers)
    # With one column for text, and that the last, surplus cells can only be its unquoted commas.
    named = [header for header in headers if header]
    captions = [header for header in named if caption_rank(header) is not None]
    rejoin = (len(named) <= 2 and not names_photos(headers[-1])) or captions == headers[-1:]
    keyed = caption_rank(headers[0]) is None
    for where, cells in rows:
        if cells[0].strip() == headers[0] and [cell.strip() for cell in cells] == headers:
            listing.note("repeated headers", where, fault=False)
        elif len(cells) == 1 < width and keyed and not _is_key(cells[0]):
            listing.note("lines left out because they are not rows", f"{where}: {cells[0]}")
        elif len(cells) <= width:
            yield where, cells + [""] * (width - len(cells))
        elif rejoin and not is_photo_name(cells[-1]):
            listing.note(f"captions with an unquoted {delimiter!r}, read whole", where, fault=False)
            yield where, [*cells[: width - 1], delimiter.join(cells[width - 1 :])]
        else:
            reason = "rows left out for having more cells than the header (quote their captions)"
            listing.note(reason, f"{where}: {delimiter.join(cells)}")
