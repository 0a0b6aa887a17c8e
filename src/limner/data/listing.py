"""The captions of one file, grouped by photo, before any photo has been looked for."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from limner.data.notes import Notes, excerpt
from limner.data.photos import Photo
from limner.data.records import Split
from limner.errors import LimnerError, UsageError

MAX_CAPTION_CHARACTERS = 10_000
HELD_OUT: dict[Split | None, int] = {None: 0, "train": 1, "validation": 2, "test": 3}

# Terminal colour codes, and the control characters that are not white space.
_CONTROL = re.compile(r"\x1b\[[0-9;]{0,20}m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


@dataclass(slots=True)
class Entry:
    id: str | int
    file: str | None = None
    """The photo's name as the dataset gives it. Some datasets give an id alone."""
    photo: Photo | None = None
    split: Split | None = None
    captions: list[str] = field(default_factory=list)


@dataclass
class Listing:
    path: Path
    notes: Notes
    caption_column: str | None = None
    encoding: str | None = None
    layout: str = ""
    sentences: bool = False
    """Whether the file has bare sentences, each an entry whose id is its line or row."""
    unknown_split: str | None = None
    entries: dict[Hashable, Entry] = field(default_factory=dict)

    def note(self, reason: str, example: object, *, fault: bool = True) -> int:
        return self.notes.add(self.path, reason, example, fault=fault).count

    def error(self, cause: str) -> LimnerError:
        return LimnerError(f"{self.path}: {cause}")

    def add_captions(self, entry: Entry, captions: Iterable[str], where: object) -> None:
        for caption in captions:
            text = " ".join(
                (caption if caption.isprintable() else _CONTROL.sub("", caption)).split()
            )
            if len(text) > MAX_CAPTION_CHARACTERS:
                raise self.error(
                    f"the caption at {where} has {len(text):,} characters, over the limit of "
                    f"{MAX_CAPTION_CHARACTERS:,}: {excerpt(text, 60)}"
                )
            if not text:
                self.note("empty captions", f"{where} ({entry.file or entry.id})")
            elif not text.isascii() and _HALF_CHARACTER.search(text):
                self.note("captions left out because they are not valid Unicode", where)
            else:
                entry.captions.append(text)

    def assign(self, entry: Entry, split: Split | None) -> None:
        """A photo that is given two splits goes to the one that is kept further from training."""
        if split and entry.split and split != entry.split:
            first, second = sorted((split, entry.split), key=HELD_OUT.__getitem__)
            self.note(f"photos in both {first} and {second}, kept for {second}", entry.id)
        if HELD_OUT[split] > HELD_OUT[entry.split]:
            entry.split = split


def read_text(path: Path, encoding: str | None) -> str:
    """The text of a caption file, with `\\n` for every kind of line end."""
    advice = "Save it as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16"
    try:
        text = path.read_text(encoding or "utf-8-sig")
    except LookupError as error:
        raise UsageError(f"--encoding {encoding}: there is no such text encoding") from error
    except UnicodeError as error:
        raise LimnerError(f"{path}: this is not {encoding or 'UTF-8'} text. {advice}") from error
    except OSError as error:
        raise LimnerError(f"{path}: {error.strerror}") from error
    if "\0" in text:
        raise LimnerError(f"{path}: it has zero bytes, so it is damaged or not text. {advice}")
    # Files that were joined end to end have byte order marks in the middle.
    return text.replace("\ufeff", "")
