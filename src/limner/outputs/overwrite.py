"""Which existing captions a run may replace, and the marks that tell Limner's from a person's."""

import hashlib
import json
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Mode = Literal["ours", "all"]
LEDGER = ".limner-marks"


def mark(*parts: object) -> str:
    """A short hash. It recognises a caption and gives away nothing of it."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Overwrite:
    """The rule for a slot: a text sidecar, a table's row or one language of an XMP field.

    A written caption leaves two marks. One says that Limner put this text in this slot. The other
    adds the model, the settings and the state of the photo's file, so that a killed `--overwrite`
    run, repeated, passes over what it has already replaced.
    """

    mode: Mode | None
    recipes: Mapping[str, str]
    """For each language of the run, in order: what identifies its model and settings."""

    def marks(self, slot: str, text: str, lang: str, photo: Path | None) -> tuple[str, str]:
        stat = photo.stat() if photo and photo.exists() else None
        state = stat and (stat.st_size, stat.st_mtime_ns)
        return mark(slot, text), mark(slot, text, self.recipes[lang], state)

    def allows(
        self, slot: str, text: str, lang: str, photo: Path | None, known: Container[str]
    ) -> bool:
        """Whether a slot that now holds `text` is to be written."""
        if not text or not self.mode:
            return not text
        ours, current = self.marks(slot, text, lang, photo)
        return current not in known and (self.mode == "all" or ours in known)


class Ledger:
    """The marks of one folder's files that have no room for their own. It is read on first use."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / LEDGER
        self._marks: set[bytes] | None = None

    def __contains__(self, item: object) -> bool:
        if self._marks is None:
            self._marks = set(self.path.read_bytes().split()) if self.path.is_file() else set()
        return str(item).encode() in self._marks

    def add(self, marks: Iterable[str]) -> None:
        """Call this before the caption is written: a mark without its caption does no harm."""
        new = [each.encode() for each in marks]
        if self.path.is_symlink():  # A downloaded folder must not steer a write elsewhere.
            self.path.unlink()
        try:
            with self.path.open("ab") as file:
                # The break comes first, so that a line cut short does not spoil the next.
                file.write(b"\n" + b" ".join(new))
        except PermissionError:  # It is another user's. Unmarked captions count as a person's.
            return
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.path)) from error
        if self._marks is not None:
            self._marks.update(new)
