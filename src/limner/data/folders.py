"""What in a folder holds its captions: shards, caption files or text sidecars."""

from collections import defaultdict
from pathlib import Path, PurePosixPath

from limner.data.formats import has_photo_suffix, is_raw, suffix_of
from limner.data.listing import Entry, Listing, read_text
from limner.data.names import MENTION, is_photo_name, split_in_path, words
from limner.data.notes import Notes, excerpt
from limner.data.photos import Photo
from limner.data.splitfiles import listed_names
from limner.data.walk import walk_files
from limner.errors import LimnerError

_SIDECARS = (".txt", ".caption")
_CAPTION_FILES = {".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".token", ".xlsx"}
_TELLING = {"caption", "captions", "token", "metadata", "sentences"}
# Companions of Flickr8k and COCO, and what any download has.
_OTHER = {"readme", "license", "licence", "lemma", "instances", "keypoints", "tokenizer", "infos"}


class Folder:
    def __init__(self, root: Path, notes: Notes, encoding: str | None) -> None:
        self.root, self.notes, self.encoding = root, notes, encoding
        found = walk_files(root, lambda error: notes.add(root, "unreadable folders", error))
        files = [relative for relative, _ in found]
        self.photos: dict[str, list[str]] = defaultdict(list)  # by path without the suffix
        for file in filter(has_photo_suffix, files):
            self.photos[_stem(file)].append(file)
        bases = {*self.photos, *filter(has_photo_suffix, files)}
        # Google's and darktable's companions of a photo are no caption files either.
        owned = {file for file in files if file in bases or _stem(file) in bases}
        self.sidecars = {
            file for file in owned if suffix_of(file) in _SIDECARS and not self._lists_photos(file)
        }
        self.others = [file for file in files if file not in owned and "/." not in f"/{file}"]

    def caption_files(self) -> list[str]:
        """The files to read, from the root. There are none if the captions are in sidecars."""
        shards = [file for file in self.others if suffix_of(file) == ".parquet"]
        files = [
            file
            for file in self.others
            if suffix_of(file) in _CAPTION_FILES
            and not _OTHER.intersection(words(PurePosixPath(file).name))
            and not (_is_split_named(file) and listed_names(self.root / file, self.encoding))
        ]
        if self.sidecars:
            files = [file for file in files if not self._note_if_orphan(file)]
        telling = [file for file in files if _TELLING & set(words(PurePosixPath(file).name))]
        by_split = [file for file in files if _is_split_named(file)]
        chosen = shards or telling or by_split or ([] if self.sidecars else files)
        if not chosen and not self.sidecars:
            raise LimnerError(
                f"{self.root}: no captions found. Looked for Parquet shards, for JSON, CSV, TSV "
                "and token files, and for a .txt beside each photo"
            )
        parts = all(map(split_in_path, chosen)) and len(set(map(suffix_of, chosen))) == 1
        imagefolder = {PurePosixPath(file).name for file in chosen} in (
            {"metadata.jsonl"},
            {"metadata.csv"},
        )
        if len(chosen) > 1 and not (shards or parts or imagefolder):
            raise LimnerError(
                f"{self.root}: several files could hold the captions "
                f"({excerpt(', '.join(chosen), 400)}). Name the one to read"
            )
        taken = set(chosen)
        for file in [*files, *sorted(self.sidecars if chosen else ())]:
            if file not in taken:
                self.notes.add(self.root, "other files, not read for captions", file, fault=False)
        return chosen

    def _lists_photos(self, file: str) -> bool:
        """Beside a photo of a train, `train.txt` may still be a split file."""
        names = listed_names(self.root / file, self.encoding) if _is_split_named(file) else []
        return any(map(is_photo_name, names))

    def _note_if_orphan(self, file: str) -> bool:
        """Among sidecars, a text that names no photos is the sidecar of a photo that is gone."""
        if suffix_of(file) != ".txt" or MENTION.search(read_text(self.root / file, self.encoding)):
            return False
        self.notes.add(self.root, "text files with no photo of their name", file)
        return True

    def read_sidecars(self) -> Listing:
        """`photo.txt` or `photo.jpg.txt` beside each photo, with a caption on each line."""
        listing = Listing(self.root, self.notes, layout="text sidecars")
        for stem, group in self.photos.items():
            photos = [photo for photo in group if not is_raw(photo)] or group
            for photo in photos:
                names = [
                    base + end for base in (photo, stem) for end in (".txt", ".TXT", ".caption")
                ]
                sidecar = next((name for name in names if name in self.sidecars), None)
                if sidecar is None:
                    listing.note("photos with no caption", photo)
                elif len(photos) > 1 and _stem(sidecar) == stem:
                    listing.note("photos left out because they share one sidecar", photo)
                else:
                    path = self.root / photo
                    entry = Entry(photo, photo, Photo(str(path), path, photo))
                    entry.split = split_in_path(f"{PurePosixPath(photo).parent}/_")
                    lines = read_text(self.root / sidecar, self.encoding).strip().split("\n")
                    listing.add_captions(entry, list(filter(str.strip, lines)) or [""], sidecar)
                    listing.entries[photo] = entry
        # A folder of pictures of trains is not a split.
        if not any(entry.split in ("validation", "test") for entry in listing.entries.values()):
            for entry in listing.entries.values():
                entry.split = None
        return listing


def _stem(file: str) -> str:
    return file.rpartition(".")[0]


def _is_split_named(file: str) -> bool:
    return split_in_path(PurePosixPath(file).name) is not None
