"""Split files: lists of photos' names, such as Flickr8k's `Flickr_8k.testImages.txt`."""

import re
from collections import defaultdict
from pathlib import Path

from limner.data.formats import has_photo_suffix, is_litter
from limner.data.listing import Listing, read_text
from limner.data.names import is_photo_name, split_in_path
from limner.data.records import Split
from limner.errors import LimnerError, UsageError

_BARE_ID = re.compile(r"[\w/.-]+", re.ASCII)


def listed_names(path: Path, encoding: str | None) -> list[str]:
    """The names in a file that lists one on each line. Any other file gives none."""
    if path.suffix.lower() not in (".txt", ".lst", ".csv"):
        return []
    try:
        text = read_text(path, encoding)
    except UsageError:
        raise
    except LimnerError as error:  # Passing over it could put test photos into training.
        raise LimnerError(f"{error}. (It is read because its name suggests a split.)") from error
    lines = list(filter(None, (line.strip(' \t",;') for line in text.split("\n"))))
    names = [
        line
        for line in lines
        if (is_photo_name(line) and not re.search("[\t,;|]", line)) or _BARE_ID.fullmatch(line)
    ]
    return names if len(names) * 2 >= len(lines) else []


def read_split_files(place: Path, encoding: str | None) -> dict[Split, list[str]]:
    """The names by split, from one split file or from those directly in a folder."""
    found: dict[Split, list[str]] = defaultdict(list)
    for path in sorted(place.iterdir()) if place.is_dir() else [place]:
        split = split_in_path(path.name)
        if split and path.is_file() and not is_litter(path.name):
            found[split] += listed_names(path, encoding)
    return {split: names for split, names in found.items() if names}


def apply_split_files(listing: Listing, lists: dict[Split, list[str]]) -> bool:
    """Put the listing's photos in their splits, and tell whether any was named."""
    if listing.sentences or not lists:
        return False
    exact, loose = defaultdict(list), defaultdict(list)
    for entry in listing.entries.values():
        name = _key(entry.file or str(entry.id))
        exact[name].append(entry)
        for key in {name.rpartition("/")[2], str(entry.id)}:
            loose[key].append(entry)
    named = False
    for split, names in lists.items():
        for name in dict.fromkeys(map(_key, names)):
            base = name.rpartition("/")[2]
            for entry in exact.get(name) or loose.get(name) or exact.get(base) or ():
                listing.assign(entry, split)
                named = True
    return named


def _key(name: str) -> str:
    name = name.replace("\\", "/").removeprefix("./").casefold()
    return name.rpartition(".")[0] if has_photo_suffix(name) else name
