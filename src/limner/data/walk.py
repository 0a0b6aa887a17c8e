"""Finding the photos among files, folders and objects."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from pathlib import Path

from limner.data.formats import HEAD_BYTES, has_photo_suffix, is_litter, sniff, suffix_of
from limner.data.photos import Photo, Source
from limner.errors import PhotoError

OnError = Callable[[PhotoError], object]
SHARD_SUFFIXES = (".parquet", ".tar")


def find_photos(
    inputs: Source | Iterable[Source], on_error: OnError | None = None, *, shards: bool = False
) -> Iterator[Photo]:
    """Yield the photos of `inputs` in order, a folder's by name and with its subfolders.

    A Parquet or WebDataset shard is expanded when it is named, and with `shards` also when it
    lies in a folder. A path that is missing, or that holds no photo, raises `PhotoError`, or is
    passed to `on_error` if there is one.
    """
    report = on_error or raise_error
    single = isinstance(inputs, str | bytes | bytearray | memoryview)
    for source in inputs if isinstance(inputs, Iterable) and not single else [inputs]:
        photo = Photo.of(source)  # type: ignore[arg-type]
        if photo.path is None or isinstance(source, Photo):
            yield photo
        elif not (photo.name and os.path.exists(photo.name)):  # noqa: PTH110  (never raises)
            report(PhotoError(photo.name or '""', "no such file or folder"))
        elif photo.path.is_dir():
            yield from _in_folder(photo.path, report, shards)
        elif suffix_of(photo.name) in SHARD_SUFFIXES:
            yield from _in_shard(photo.path, photo.relative, report)
        else:
            yield photo


def raise_error(error: PhotoError) -> None:
    raise error


def walk_files(root: Path, report: OnError = raise_error) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Every file under `root` with its relative POSIX path. Hidden folders are left out."""
    real_root = root.resolve()
    linked = {real_root}
    stack = [("", _entries(root, report))]
    while stack:
        prefix, entries = stack[-1]
        entry = next(entries, None)
        if entry is None:
            stack.pop()
            continue
        try:
            folder = entry.is_dir()
        except OSError as error:
            if error.errno != errno.ELOOP:
                report(PhotoError(entry.path, error.strerror or str(error)))
            continue
        if not folder:
            # Opening a pipe or a device could block for ever. A dangling link is worth a report.
            if entry.is_file() or not Path(entry.path).exists():
                yield prefix + entry.name, entry
        elif not entry.name.startswith("."):
            if entry.is_symlink():
                target = Path(entry.path).resolve()
                if linked.intersection((target, *target.parents)) or target in real_root.parents:
                    continue
                linked.add(target)
            stack.append((f"{prefix}{entry.name}/", _entries(Path(entry.path), report)))


def looks_like_photo(entry: os.DirEntry[str]) -> bool:
    if has_photo_suffix(entry.name):
        return True
    try:
        with open(entry, "rb", buffering=0) as file:  # noqa: PTH123
            return sniff(file.read(HEAD_BYTES)) is not None
    except OSError:
        return False


def _entries(folder: Path, report: OnError) -> Iterator[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            kept = [entry for entry in entries if not is_litter(entry.name)]
    except OSError as error:
        report(PhotoError(str(folder), error.strerror or str(error)))
        return iter(())
    return iter(sorted(kept, key=attrgetter("name")))


def _in_folder(root: Path, report: OnError, shards: bool) -> Iterator[Photo]:
    found, hint = False, ""
    for relative, entry in walk_files(root, report):
        if suffix_of(entry.name) in SHARD_SUFFIXES:
            hint = f" (to read a shard such as {relative}, name it)"
            if shards:
                found = True
                yield from _in_shard(root / relative, relative, report)
        elif looks_like_photo(entry):
            found = True
            path = root / relative
            yield Photo(str(path), path, relative)
    if not found:
        report(PhotoError(str(root), f"no photos in this folder{hint}"))


def _in_shard(path: Path, relative: str, report: OnError) -> Iterator[Photo]:
    from limner.data.shards import read_shard

    try:
        yield from read_shard(path, relative)
    except PhotoError as error:
        report(error)
