"""Tables as they are written: to a stream, or to a file that a later run can go on with."""

import os
import sys
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from io import FileIO
from pathlib import Path
from shutil import copymode
from typing import BinaryIO, TextIO

from limner.atomic import written_aside
from limner.data.photos import Photo
from limner.errors import LimnerError
from limner.inference.results import Caption
from limner.outputs.overwrite import Ledger, Overwrite, mark
from limner.outputs.tables import Row, Table

_LONGEST_RECORD = 1 << 20
_BINARY = getattr(os, "O_BINARY", 0)


def name_from(folder: Path, photo: Photo) -> str:
    """The path that leads from `folder` to the photo, with forward slashes."""
    path = Path(photo.name).absolute()
    folder = folder.absolute()
    if ".." not in path.parts and path.is_relative_to(folder):
        return path.relative_to(folder).as_posix()
    path = path.parent.resolve() / path.name  # ".." leads out of a link's target, not the link.
    try:
        return Path(os.path.relpath(path, folder.resolve())).as_posix()
    except ValueError:  # Another drive, on Windows.
        return path.as_posix()


class TableStream:
    """A table on standard output or a pipe."""

    def __init__(self, stream: TextIO, table: Table, name_of: Callable[[Photo], str]) -> None:
        self._stream, self._table, self._name_of = stream, table, name_of
        self._separator = ""
        stream.write(table.header)

    def wants(self, photo: Photo) -> bool:
        return True

    def write(self, captions: Sequence[Caption]) -> Sequence[Caption]:
        name = self._table.spell(self._name_of(captions[0].photo))
        for caption in captions:
            for record in self._table.records(name, caption):
                self._stream.write(self._separator + _encode(record).decode())
                self._separator = self._table.separator
        self._stream.flush()
        return captions

    def close(self) -> None:
        self._stream.write(self._table.footer)
        self._stream.flush()


class TableFile:
    """A table that is valid after every photo, so the file itself says where a killed run stopped.

    `photos` are those of the run. They are gone through only to find rows to overwrite. Such a
    row is taken out at once, and `close` puts it back if nothing has replaced it.
    """

    def __init__(self, path: Path, table: Table, rule: Overwrite, photos: Iterable[Photo]) -> None:
        self.path, self._table, self._rule = path, table, rule
        self._ledger = Ledger(path.resolve().parent)
        self._sources = {self._name(photo): photo.path for photo in photos} if rule.mode else {}
        self._done: set[str] = set()
        self._taken_out: dict[str, list[str]] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        self._begin(path)

    def wants(self, photo: Photo) -> bool:
        name = self._name(photo)
        return not all(self._has(name, lang) for lang in self._rule.recipes)

    def write(self, captions: Sequence[Caption]) -> Sequence[Caption]:
        photo = captions[0].photo
        name = self._name(photo)
        new = [caption for caption in captions if not self._has(name, caption.lang)]
        records, marks = [], list[str]()
        for caption in new:
            for record in self._table.records(name, caption):
                records.append(record)
                text = self._table.parse(record).text
                marks += self._rule.marks(name, text, caption.lang, photo.path)
        if records:
            self._ledger.add(marks)
            self._append(records)
            self._count += len(new)
            for lang in (None, *(caption.lang for caption in new)):
                self._taken_out.pop(_key(name, lang), None)
            if photo.path:  # A file can be given twice. Shards are too large to remember.
                self._done.update(_key(name, caption.lang) for caption in new)
        return new

    def close(self) -> None:
        try:
            if unreplaced := [record for each in self._taken_out.values() for record in each]:
                self._taken_out.clear()
                self._append(unreplaced)
        finally:
            self._release()

    def _release(self) -> None:
        if not self._file.closed:
            with self._file:
                os.fsync(self._file.fileno())

    def _name(self, photo: Photo) -> str:
        return self._table.spell(name_from(self.path.parent, photo))

    def _has(self, name: str, lang: str) -> bool:
        return _key(name, lang) in self._done or _key(name, None) in self._done

    def _open(self) -> FileIO:
        file = FileIO(os.open(self.path, os.O_RDWR | os.O_CREAT | _BINARY, 0o666), "r+")
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                file.close()
                raise LimnerError(f"{self.path}: another run is writing this file") from None
            except OSError:  # Some network folders have no locks.
                pass
        return file

    def _append(self, records: Sequence[str]) -> None:
        footer, separator = self._table.footer.encode(), self._table.separator
        end = self._file.seek(-len(footer), os.SEEK_END)
        rest = _encode(separator * bool(self._count) + separator.join(records)) + footer
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            with suppress(OSError):  # The disk is full: leave no half record.
                self._file.truncate(end + len(footer))
                self._file.seek(end)
                self._file.write(footer)
            raise OSError(error.errno, error.strerror, str(self.path)) from error

    def _begin(self, path: Path) -> None:
        self.path, self._header = path, self._table.header
        self._file = self._open()
        try:
            self._take_up()
        except BaseException:
            self._file.close()
            raise

    def _take_up(self) -> None:
        """Learn what the file holds, and take out a record cut short and the rows to overwrite."""
        kept, stale, ours = set[str](), set[str](), False
        length = len(self._table.footer)
        for number, (record, row) in enumerate(self._rows()):
            ours = ours or row.signed or mark(row.name, row.text) in self._ledger
            length += len(_encode(record)) + len(self._table.separator) * bool(number)
            (stale if self._replaces(row) else kept).add(_key(row.name, row.lang))
        if (kept or stale) and not ours:
            raise self._foreign()
        stale -= kept  # A photo's lines of text go together: if one was edited, all of them stay.
        if stale or not self._is_tidy(length + len(_encode(self._header))):
            self._rewrite(stale)
        self._done |= kept
        self._count = len(kept)

    def _is_tidy(self, length: int) -> bool:
        """Whether the file holds just its `length` bytes of records, and ends as it should."""
        ending = f"\n{self._table.footer}".encode()[:length]
        size = self._file.seek(0, os.SEEK_END)
        self._file.seek(max(size - len(ending), 0))
        return size == length and self._file.read() == ending

    def _replaces(self, row: Row) -> bool:
        langs = [lang for lang in self._rule.recipes if row.lang in (lang, None)]
        if not langs or row.name not in self._sources:
            return False
        photo = self._sources[row.name]
        return all(self._rule.allows(row.name, row.text, x, photo, self._ledger) for x in langs)

    def _rewrite(self, without: set[str]) -> None:
        real = self.path.resolve()
        with written_aside(real) as aside:
            with aside.open("wb") as file:
                file.write(_encode(self._header))
                separator = ""
                for record, row in self._rows():
                    if (key := _key(row.name, row.lang)) in without:
                        self._taken_out.setdefault(key, []).append(record)
                    else:
                        file.write(_encode(separator + record))
                        separator = self._table.separator
                file.write(self._table.footer.encode())
            copymode(real, aside)
            self._file.close()  # Windows replaces no open file.
        self._file = self._open()

    def _rows(self) -> Iterator[tuple[str, Row]]:
        """The whole records, without separators. Only the very last may be anything else."""
        table, begun = self._table, False
        with self.path.open("rb") as file:
            for number, raw in enumerate(_records(file, table.quoted)):
                record = raw.decode(errors="replace")
                whole = record if record.endswith("\n") else record + "\n"
                bare = record.removeprefix("\ufeff").removeprefix(table.separator)
                if number == 0 and table.header:
                    if not table.accepts(bare):
                        raise self._foreign()
                    self._header = whole
                elif bare.strip() not in ("", table.footer.strip()):
                    try:
                        raw.decode()
                        row = table.parse(bare)
                    except (ValueError, LookupError, TypeError, RecursionError) as error:
                        cut = isinstance(error, ValueError) and b"\n" not in raw
                        if not (cut and begun) or file.read(1):
                            raise self._foreign() from error
                    else:
                        begun = True
                        yield whole.removeprefix(table.separator), row

    def _foreign(self) -> LimnerError:
        return LimnerError(
            f"{self.path}: this file exists, and is not a {self._table.name} table from Limner "
            "that this run can add to (--top can give it other columns). "
            "It is left as it is: name another file, or delete it."
        )


class PartFiles(TableFile):
    """A table as a folder of `part-00000.jsonl` and so on, each begun when the last is full."""

    ROWS = 100_000

    def __init__(
        self, folder: Path, table: Table, rule: Overwrite, photos: Iterable[Photo]
    ) -> None:
        self._folder, self._table, self._number = folder, table, 0
        super().__init__(self._part(0), table, rule, photos)
        parts = folder.glob(f"part-{'[0-9]' * 5}{table.suffixes[0]}")
        for number in sorted({int(part.stem[5:]) for part in parts} - {0}):
            self._go_to(number)
        self._sorted = sorted(self._done)

    def write(self, captions: Sequence[Caption]) -> Sequence[Caption]:
        if self._count >= self.ROWS:
            self._go_to(self._number + 1)
        return super().write(captions)

    def finished_in(self, shard: Path) -> set[str]:
        """The names inside a shard that have all their captions from an earlier run."""
        start = self._name(Photo.of(shard / "x"))[:-1]
        first, last = (bisect_left(self._sorted, start + end) for end in ("", "\U0010ffff"))
        names = {key.partition("\0")[0] for key in self._sorted[first:last]}
        langs = self._rule.recipes
        return {name[len(start) :] for name in names if all(self._has(name, x) for x in langs)}

    def _part(self, number: int) -> Path:
        return self._folder / f"part-{number:05}{self._table.suffixes[0]}"

    def _go_to(self, number: int) -> None:
        self._release()
        self._number = number
        self._begin(self._part(number))


def _records(file: BinaryIO, quoted: bool) -> Iterator[bytes]:
    while record := file.readline(_LONGEST_RECORD):
        open_quote = quoted and record.count(b'"') % 2
        while open_quote and (more := file.readline(_LONGEST_RECORD - len(record))):
            record += more
            open_quote ^= more.count(b'"') % 2
        yield record


def _key(name: str, lang: str | None) -> str:
    return f"{name}\0{lang or ''}"


def _encode(text: str) -> bytes:
    """A file name need not be valid UTF-8. Its stray bytes become escapes that JSON reads back."""
    return text.encode(errors="backslashreplace")
