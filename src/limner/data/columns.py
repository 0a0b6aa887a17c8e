"""Which column holds what. Tables, JSON and Parquet all come through here, as rows."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from limner.data.listing import Entry, Listing
from limner.data.names import is_photo_name, split_called, untagged, words
from limner.data.notes import excerpt
from limner.data.photos import Photo

Row = tuple[str, Sequence[Any]]
"""Where the row is, for messages, and its cells."""

SAMPLE_ROWS = 200
MAX_COLUMNS = 1000

# Headers, without case, spaces or punctuation, and the likeliest first.
# fmt: off
_FILE = (
    "filename", "imagename", "imagefile", "imagefilename", "imagepath", "image", "photo", "file",
    "filepath", "path", "img", "imgpath", "imgname", "picture", "photoname", "images", "photos",
)
_IMAGE_ID = ("cocoid", "imageid", "imgid", "photoid")
_ANY_ID = ("id", "key", "name", "captionid")
_FOLDER = ("filepath", "folder", "directory", "dir")
_SPLIT = ("split", "set", "subset", "partition")
_LANG = ("lang", "language")
_CAPTION_WORDS = (
    {"caption", "captions"},
    {"text", "texts", "txt", "sentence", "sentences", "description", "descriptions", "comment",
     "alt", "alttext", "raw", "prompt", "prediction", "reference", "references"},
)
_ABOUT_CAPTIONS = {"id", "ids", "number", "no", "num", "index", "count", "length", "tokens",
                   "lang", "language", "date", "author", "source"}
# fmt: on
_LETTER = re.compile(r"[^\W\d_]")


@dataclass(frozen=True, slots=True)
class Columns:
    captions: list[int]
    photo: int | None
    file: int | None
    id: int | None
    folder: int | None
    split: int | None
    lang: int | None


def names_photos(header: str) -> bool:
    return _plain(header) in _FILE + _IMAGE_ID + _ANY_ID


def caption_rank(header: str) -> int | None:
    """0 for a header that says "caption", 1 for a looser word such as "text", else None."""
    parts = words(header)
    if len(parts) > 3 or _ABOUT_CAPTIONS.intersection(parts):
        return None
    return next((i for i, usual in enumerate(_CAPTION_WORDS) if usual.intersection(parts)), None)


def add_rows(listing: Listing, headers: Sequence[str], rows: Iterable[Row]) -> None:
    if len(headers) > MAX_COLUMNS:
        raise listing.error(f"it has {len(headers):,} columns, over the limit of {MAX_COLUMNS:,}")
    rows = iter(rows)
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        return
    columns = _choose(listing, headers, [cells for _, cells in sample])
    rows = chain(sample, rows)
    if columns.lang is not None:
        rows = _one_language(listing, rows, columns.lang)
    listing.sentences = (columns.photo, columns.file, columns.id) == (None, None, None)
    total = nameless = 0
    for total, (where, cells) in enumerate(rows, 1):
        entry = _entry(listing, columns, cells, total)
        if entry is None:
            shown = " ".join(cell for cell in cells if isinstance(cell, str))
            nameless = listing.note("rows left out because they name no photo", f"{where}: {shown}")
            continue
        captions = [text for column in columns.captions for text in _texts(cells[column])]
        listing.add_captions(entry, captions or [""], where)
        if columns.split is not None and (label := cells[columns.split]) not in (None, ""):
            if not (split := split_called(label)):
                listing.unknown_split = excerpt(label, 40)
                listing.note("rows with an unknown split", f"{where}: {listing.unknown_split}")
            listing.assign(entry, split)
    if nameless * 2 > total:
        raise listing.error(f"{nameless:,} of its {total:,} rows name no photo")


def _entry(listing: Listing, columns: Columns, cells: Sequence[Any], row: int) -> Entry | None:
    if listing.sentences:
        return listing.entries.setdefault(row, Entry(row))
    photo = None if columns.photo is None else cells[columns.photo]
    file = None if columns.file is None else _name(cells[columns.file])
    id_ = None if columns.id is None else _name(cells[columns.id])
    if isinstance(photo, Photo):
        file = file or photo.relative
    else:
        photo, file = None, _name(photo) if file is None else file
    if file is None and id_ is None:
        return None
    if file is not None:
        folder = None if columns.folder is None else _name(cells[columns.folder])
        file = f"{folder}/{file}" if folder else str(file)
    key = (photo.digest(), id_) if photo else file or str(id_)
    if key not in listing.entries:
        listing.entries[key] = Entry(file or "" if id_ is None else id_, file, photo)
    return listing.entries[key]


def _name(value: Any) -> str | int | None:
    if isinstance(value, str):
        name = untagged(value.strip()).rstrip()
        return name[:-2] if name.endswith(".0") and name[:-2].isdigit() else name or None
    if isinstance(value, float) and value.is_integer():  # pandas, once a column has a gap
        return int(value)
    return value if type(value) is int else None


def _texts(value: Any, depth: int = 0) -> list[str]:
    """The captions in a cell: a string, a list, or objects such as Karpathy's `sentences`."""
    if isinstance(value, str):
        if value.startswith(('["', "['")):  # A list, as pandas writes one into a CSV file.
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                return _texts(ast.literal_eval(value), depth + 1)
        return [value] if value or depth else []
    if depth < 3 and isinstance(value, list):
        return [text for item in value for text in _texts(item, depth + 1) or [""]]
    if depth < 3 and isinstance(value, dict):
        if key := next((key for key in ("raw", "caption", "text") if key in value), None):
            return _texts(value[key], depth + 1)
        if isinstance(value.get("tokens"), list):
            return [" ".join(map(str, value["tokens"]))]
    return []


def _one_language(listing: Listing, rows: Iterable[Row], column: int) -> Iterator[Row]:
    """Limner's own output can hold several languages, which must not be mixed unasked."""
    by_lang: dict[str, list[Row]] = {}
    for row in rows:
        by_lang.setdefault(str(row[1][column] or "").strip(), []).append(row)
    unlabelled = by_lang.pop("", [])
    if len(by_lang) > 1 and listing.caption_column not in by_lang:
        raise listing.error(
            f"it has captions in several languages ({excerpt(', '.join(by_lang))}). "
            f"Choose one, as in --caption-column {excerpt(next(iter(by_lang)))}"
        )
    for lang, group in by_lang.items():
        if len(by_lang) == 1 or lang == listing.caption_column:
            yield from group
        else:
            for where, _ in group:
                listing.note("rows in other languages", where, fault=False)
    yield from unlabelled


def _plain(header: str) -> str:
    return "".join(filter(str.isalnum, header)).casefold()


def _choose(listing: Listing, headers: Sequence[str], sample: list[Sequence[Any]]) -> Columns:
    plain = [_plain(header) for header in headers]
    values = [[row[i] for row in sample if row[i] not in (None, "")] for i in range(len(headers))]
    free = list(range(len(headers)))

    def take(names: Sequence[str], among: Iterable[int]) -> int | None:
        found = [i for i in among if plain[i] in names]
        return claim(min(found, key=lambda i: names.index(plain[i]), default=None))

    def claim(column: int | None) -> int | None:
        if column is not None:
            free.remove(column)
        return column

    photo = claim(next((i for i in free if any(isinstance(v, Photo) for v in values[i])), None))
    files = [i for i in free if 2 * sum(map(is_photo_name, values[i])) > len(values[i])]
    files.sort(key=lambda i: "://" in str(values[i][0]))
    file = take(_FILE, [i for i in files if "://" not in str(values[i][0])])
    if file is None and photo is None:
        file = claim(files[0]) if files else take(_FILE, free)
    free[:] = [i for i in free if i not in files]
    id_ = take(_IMAGE_ID, free)
    if (photo, file, id_) == (None, None, None):
        id_ = take(_ANY_ID, free)
    folder = take(_FOLDER, free) if photo is None and file is not None else None
    splits = [i for i in free if plain[i] == "split" or any(map(split_called, values[i]))]
    split, lang = take(_SPLIT, splits), take(_LANG, free)
    texts = [i for i in free if any(_LETTER.search(t) for v in values[i] for t in _texts(v))]
    captions = _caption_columns(listing, headers, free, texts, by_lang=lang is not None)
    return Columns(captions, photo, file, id_, folder, split, lang)


def _caption_columns(
    listing: Listing, headers: Sequence[str], free: list[int], texts: list[int], by_lang: bool
) -> list[int]:
    """`caption_1, caption_2` are captions alike; `english_caption, bengali_caption` is a choice."""
    shown = excerpt(", ".join(header for header in headers if header), 400)
    if wanted := listing.caption_column:
        if chosen := [i for i in free if _plain(headers[i]) == _plain(wanted)] or [
            i for i in free if str(i + 1) == wanted or words(headers[i]) == words(wanted) != []
        ]:
            return chosen
        # The option may be meant for another file of the same call.
        if len({tuple(words(headers[i])) for i in texts}) > 1 and not by_lang:
            raise listing.error(f"--caption-column {wanted}: no such column among {shown}")
    ranks = {i: rank for i in free if (rank := caption_rank(headers[i])) is not None}
    if any(i in texts for i in ranks):
        kinds = {tuple(words(headers[i])) for i in texts}
        ranks = {i: rank for i, rank in ranks.items() if tuple(words(headers[i])) in kinds}
    chosen = [i for i in ranks if ranks[i] == min(ranks.values())] or texts
    if not chosen:
        raise listing.error(f"no column holds captions. Its columns are {shown}")
    if len({tuple(words(headers[i])) or i for i in chosen}) > 1:
        options = excerpt(", ".join(headers[i] for i in chosen), 400)
        raise listing.error(
            f"several columns could hold the captions ({options}). Choose one with --caption-column"
        )
    return chosen
