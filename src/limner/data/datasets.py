"""A path in any supported layout, read into records."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from limner.data.folders import Folder
from limner.data.formats import has_photo_suffix, suffix_of
from limner.data.jsonfiles import read_json
from limner.data.listing import Entry, Listing, read_text
from limner.data.locate import PhotoFolder, locate_photos
from limner.data.names import split_in_path, words
from limner.data.notes import Notes
from limner.data.parquet import read_parquet
from limner.data.records import Record
from limner.data.splitfiles import apply_split_files, read_split_files
from limner.data.textfiles import read_lines
from limner.errors import LimnerError

StrPath = str | os.PathLike[str]

_JSON_START = re.compile(r'\s*(?:\{\s*"|\[\s*[{"])')
_ADVICE = {
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".numbers"), "save the sheet as CSV (UTF-8) first"),
    **dict.fromkeys((".zip", ".tar", ".gz", ".tgz", ".7z"), "unpack the archive first"),
}
# A caption file in a folder of such a name has its photos in the folder next door.
_ANNEXES = {"annotations", "captions", "text", "labels"}


@dataclass(frozen=True, slots=True)
class Dataset:
    path: Path
    layout: str
    records: list[Record]


def read_dataset(
    path: StrPath,
    *,
    images: StrPath | None = None,
    splits: StrPath | None = None,
    caption_column: str | None = None,
    encoding: str | None = None,
) -> list[Record]:
    """The records of a caption file or a folder. What is left out is counted in the log."""
    notes = Notes()
    [dataset] = read_datasets([path], notes, images, splits, caption_column, encoding)
    notes.log()
    return dataset.records


def read_captions(
    path: StrPath, *, caption_column: str | None = None, encoding: str | None = None
) -> dict[str | int, list[str]]:
    """Captions by id, or by file name where there is no id. The photos are not looked for.

    A photo whose captions are all empty has an empty list. Bare sentences go by line number.
    """
    captions: dict[str | int, list[str]] = {}
    for entry in read_entries(path, caption_column=caption_column, encoding=encoding):
        captions.setdefault(entry.id, []).extend(entry.captions)
    return captions


def read_entries(
    path: StrPath, *, caption_column: str | None = None, encoding: str | None = None
) -> list[Entry]:
    """As `read_captions`, but with both the `id` and the `file` of each photo."""
    notes = Notes()
    listings = _read_listings(Path(path), notes, caption_column, encoding)
    notes.log()
    return [entry for listing in listings for entry in listing.entries.values()]


def read_datasets(
    paths: Sequence[StrPath],
    notes: Notes,
    images: StrPath | None,
    splits: StrPath | None,
    caption_column: str | None,
    encoding: str | None,
) -> list[Dataset]:
    """Among several datasets, `images` and `splits` serve those that need them."""
    if images is not None and not Path(images).is_dir():
        raise LimnerError(f"--images {images}: no such folder")
    if splits is not None and not Path(splits).exists():
        raise LimnerError(f"--splits {splits}: no such file or folder")
    lists = {} if splits is None else read_split_files(Path(splits), encoding)
    if splits is not None and not lists:
        raise LimnerError(
            f"--splits {splits}: no split files found. They list one photo on each line, and have "
            "train, dev, val or test in their names"
        )
    folder_at = cache(PhotoFolder)
    given = [] if images is None else [folder_at(Path(images))]
    datasets, listed, bare = [], False, True
    for source, path in enumerate(map(Path, paths)):
        listings = _read_listings(path, notes, caption_column, encoding)
        for listing in listings:
            own = [folder_at(root) for root in _roots(listing, path)]
            used = locate_photos(listing, given if given and len(paths) == 1 else own + given)
            if apply_split_files(listing, lists):
                listed = True
            elif not listing.sentences and not _has_splits(listing):
                _apply_nearby_split_files(listing, path, used, encoding)
            if listing.unknown_split and all(e.split != "train" for e in listing.entries.values()):
                raise listing.error(
                    f"its split {listing.unknown_split!r} is not train, validation or test, "
                    "so the photos to train on cannot be told from the others"
                )
            bare &= listing.sentences
        layout = ", ".join(dict.fromkeys(listing.layout for listing in listings))
        datasets.append(Dataset(path, layout, _records(path, listings, source)))
    if images is not None and bare:
        raise LimnerError(
            f"{paths[0]}: --images was given, but the file names no photos. Each line needs a "
            "photo's name and then its caption. To read it as bare sentences, leave --images out"
        )
    if splits is not None and not listed:
        raise LimnerError(f"--splits {splits}: its files name none of the photos of {paths[0]}")
    return datasets


def _read_listings(
    path: Path, notes: Notes, caption_column: str | None, encoding: str | None
) -> list[Listing]:
    if not path.exists():
        raise LimnerError(f"{path}: no such file or folder")
    if path.is_dir():
        folder = Folder(path, notes, encoding)
        files = [path / file for file in folder.caption_files()]
    else:
        files = [path]
    listings = [_read_file(Listing(file, notes, caption_column, encoding)) for file in files]
    listings = listings or [folder.read_sidecars()]
    if path.is_dir() and folder.photos and listings[0].sentences:
        raise listings[0].error(
            "it names none of the photos beside it. Start each line with a photo's name, "
            "or name the file itself to read it as bare sentences"
        )
    if not any(entry.captions for listing in listings for entry in listing.entries.values()):
        raise LimnerError("\n".join([f"{path}: no captions in it", *map(str, notes.values())]))
    # A lone `test.csv` may be anyone's trial, but beside `train.csv` the name is a split.
    if len(listings) > 1 or listings[0].layout == "Parquet":
        _join(listings, path if path.is_dir() else path.parent)
    return listings


def _join(listings: list[Listing], root: Path) -> None:
    """Give the parts of a dataset the splits in their names, and keep their ids apart."""
    uses = Counter(entry.id for listing in listings for entry in listing.entries.values())
    for listing in listings:
        name = listing.path.relative_to(root).as_posix()
        split = None if _has_splits(listing) else split_in_path(name)
        for entry in listing.entries.values():
            entry.split = entry.split or split
            if uses[entry.id] > 1 and len(listings) > 1:
                entry.file = entry.file or str(entry.id)
                entry.id = f"{name}/{entry.id}"


def _read_file(listing: Listing) -> Listing:
    suffix = suffix_of(listing.path.name)
    if suffix in _ADVICE:
        raise listing.error(_ADVICE[suffix])
    if has_photo_suffix(listing.path.name):
        raise listing.error("this is a photo. Name a caption file, or a folder with captions")
    if suffix == ".parquet":
        read_parquet(listing)
        return listing
    text = read_text(listing.path, listing.encoding)
    if text.strip() and (suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(text)):
        read_json(listing, text)
    else:
        read_lines(listing, text)
    return listing


def _has_splits(listing: Listing) -> bool:
    return any(entry.split for entry in listing.entries.values())


def _roots(listing: Listing, given: Path) -> list[Path]:
    home = listing.path if listing.path.is_dir() else listing.path.parent
    if given.is_dir() and given != home:
        return [home, given]
    if _ANNEXES.intersection(words(home.resolve().name)[-1:]):
        return [home, home.resolve().parent]
    return [home]


def _apply_nearby_split_files(
    listing: Listing, given: Path, photos: PhotoFolder | None, encoding: str | None
) -> None:
    """Beside the captions, or else beside the photos: a test split is never overlooked."""
    places = _roots(listing, given)
    if photos and photos.root not in places:
        places += [photos.root, photos.root.resolve().parent]
    for place in places:
        if os.access(place, os.R_OK) and apply_split_files(
            listing, read_split_files(place, encoding)
        ):
            return


def _records(path: Path, listings: list[Listing], source: int) -> list[Record]:
    records = [
        Record(entry.photo, tuple(entry.captions), entry.split, entry.id, source)
        for listing in listings
        for entry in listing.entries.values()
        if entry.captions and (entry.photo or listing.sentences)
    ]
    if not records:
        raise LimnerError(f"{path}: none of its captions has a photo")
    return records
