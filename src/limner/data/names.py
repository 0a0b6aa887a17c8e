"""What names say: which are photos' names, and which stand for a split."""

import re
from pathlib import PurePosixPath

from limner.data.formats import PHOTO_SUFFIXES
from limner.data.records import Split

# A caption's number after its photo's name: `dog.jpg#0`, `dog.jpg#zhc#0`.
TAG = r"(?:#[A-Za-z]{1,8})?#\d{1,9}"
SUFFIX = "(?i:{})".format("|".join(re.escape(suffix) for suffix in sorted(PHOTO_SUFFIXES)))
# The end of a photo's name, anywhere in a text.
MENTION = re.compile(rf'(?=\.)(?<=\S){SUFFIX}(?=[#\s",;|]|$)')

_TAGGED = re.compile(rf"{TAG}$")
_PHOTO_NAME = re.compile(rf"{SUFFIX}(?:{TAG})?\s*$")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")
_SPLITS: dict[str, Split] = {
    **dict.fromkeys(("train", "training", "restval", "trainval"), "train"),
    **dict.fromkeys(("validation", "val", "valid", "dev", "development", "eval"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def words(name: str) -> list[str]:
    """`Flickr_8k.devImages` gives flickr, k, dev, images."""
    return [word.lower() for word in _WORD.findall(name)]


def is_photo_name(value: object) -> bool:
    return isinstance(value, str) and _PHOTO_NAME.search(value) is not None


def untagged(name: str) -> str:
    return _TAGGED.sub("", name) if "#" in name else name


def safe_relative(name: str) -> str:
    """A name from inside a dataset, as a path that cannot lead out of the folder it is put in."""
    parts = name.replace("\\", "/").replace(":", "_").split("/")
    return "/".join(part for part in parts if part.strip(". "))


def split_called(label: object) -> Split | None:
    """The split that a cell or a folder is labelled with, such as `dev` or `val2017`."""
    return _SPLITS.get(str(label).strip().rstrip("0123456789_-").lower())


def split_in_path(relative: str) -> Split | None:
    """The split that a file's name mentions, or else the one that a folder above it is called."""
    path = PurePosixPath(relative)
    mentioned = {_SPLITS[word] for word in words(path.name) if word in _SPLITS}
    if len(mentioned) == 1:
        return mentioned.pop()
    return next(filter(None, map(split_called, reversed(path.parts[:-1]))), None)
