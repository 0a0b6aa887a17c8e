"""Finding the photos that a caption file names."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from limner.data.formats import has_photo_suffix
from limner.data.listing import Listing
from limner.data.names import safe_relative
from limner.data.notes import excerpt
from limner.data.photos import Photo
from limner.data.walk import walk_files

# COCO's file names end in the image's id, padded to twelve digits.
_NUMBER = re.compile(r"(?:^0*|_(?=\d{12}$)0*)(\d+)$")
_LONGEST_PATH = 1024


class PhotoFolder:
    """Names are tried as written. Only if that fails is the folder walked, once, to find photos
    in a subfolder, in another case, without their suffix or under a path from another machine."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def _index(self) -> dict[str, list[str]]:
        """Photos by every ending of their paths: `b.jpg`, `a/b.jpg`, `b`, `a/b`."""
        index = defaultdict(list)
        for relative, entry in walk_files(self.root, lambda error: None):
            if has_photo_suffix(entry.name):
                for ending in _endings(relative):
                    index[ending].append(relative)
                    index[stem := ending.rpartition(".")[0]].append(relative)
                if (number := _NUMBER.search(stem)) and number[1] != stem:
                    index[number[1]].append(relative)
        return index

    def find(self, name: str, namesakes: bool) -> list[str]:
        """The files that `name` could mean. With `namesakes`, the dataset has the same file name
        in other folders, so the folder has to agree too."""
        # os.path answers False, where pathlib raises, for a name that no file could have.
        if os.path.isfile(os.path.join(self.root, name)):  # noqa: PTH113, PTH118
            return [name]
        endings = _endings(name[-_LONGEST_PATH:])
        folder = name.rpartition("/")[0]
        if folder and (namesakes or os.path.isdir(self.root / folder)):  # noqa: PTH112
            endings.pop()
        return next(filter(None, map(self._index.get, endings)), [])


def locate_photos(listing: Listing, folders: Sequence[PhotoFolder]) -> PhotoFolder | None:
    """Give each entry its photo, from the first of `folders` that has most of them."""
    entries = [entry for entry in listing.entries.values() if not entry.photo and entry.captions]
    if listing.sentences or not entries:
        return None
    names = [
        (entry.file or str(entry.id)).replace("\\", "/").removeprefix("./") for entry in entries
    ]
    bases = Counter(name.rpartition("/")[2] for name in set(names))
    tried = []
    for folder in folders:
        found = [folder.find(name, bases[name.rpartition("/")[2]] > 1) for name in names]
        lost = [(name, files) for name, files in zip(names, found, strict=True) if len(files) != 1]
        if len(lost) * 2 <= len(listing.entries):
            break
        tried.append(lost)
    else:
        lost = min(tried, key=len)
        examples = [
            f"{name} (found {len(files)} times)" if files else name for name, files in lost[:3]
        ]
        raise listing.error(
            f"{len(lost):,} of its {len(listing.entries):,} photos are missing, such as "
            f"{excerpt(', '.join(examples), 400)}. Looked in "
            f"{' and '.join(str(folder.root.absolute()) for folder in folders)}, with subfolders. "
            "Name the photos' folder with --images"
        )
    for entry, name, files in zip(entries, names, found, strict=True):
        if len(files) == 1:
            path = folder.root / files[0]
            entry.photo = Photo(str(path), path, safe_relative(files[0]))
        elif files:
            listing.note(
                "photos left out because several files have their name", " or ".join(files[:2])
            )
        else:
            listing.note(f"photos missing from {folder.root.absolute()}, left out", name)
    return folder


def _endings(path: str) -> list[str]:
    """The longest first, and folded: macOS stores accents decomposed, neither it nor Windows minds
    case, and pasted names have no-break spaces."""
    parts = unicodedata.normalize("NFC", path).casefold().replace("\xa0", " ").split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
