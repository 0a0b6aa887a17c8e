"""Shards of photos, Parquet or WebDataset, read as a stream."""

import os
import tarfile
from collections.abc import Iterator
from pathlib import Path

from limner.data.formats import HEAD_BYTES, has_photo_suffix, is_litter, sniff, suffix_of
from limner.data.parquet import name_in_shard, open_parquet, parquet_rows, photo_column, unpack
from limner.data.photos import Photo
from limner.errors import PhotoError


def read_shard(path: str | os.PathLike[str], relative: str | None = None) -> Iterator[Photo]:
    """Yield a shard's photos, each named `shard/name` and holding its own bytes.

    A name that has come before becomes `shard/row-N/name`.
    A damaged shard raises `PhotoError` after the photos that came before the damage.
    `relative` is the shard's own path from the folder that it was found in.
    """
    path = Path(path)
    members = _parquet(path) if suffix_of(path) == ".parquet" else _tar(path)
    seen: set[str] = set()
    for number, (name, content) in enumerate(members):
        inner = name_in_shard(name, number)
        while inner in seen:  # A resumed run knows the finished photos by name alone.
            inner = f"row-{number}/{inner}"
        seen.add(inner)
        yield Photo(f"{path}/{inner}", None, f"{relative or path.name}/{inner}", content)
    if not seen:
        raise PhotoError(str(path), "no photos in this shard")


def _parquet(path: Path) -> Iterator[tuple[str, bytes]]:
    with open_parquet(path) as file:
        if column := photo_column(file):
            for _, _, row in parquet_rows(file, [column]):
                content, name = unpack(row[column])
                yield name, content


def _tar(path: Path) -> Iterator[tuple[str, bytes]]:
    try:
        with path.open("rb") as file, tarfile.open(fileobj=file, mode="r:") as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # or memory grows
                if not member.isreg() or any(map(is_litter, member.name.split("/"))):
                    continue
                # Read directly: what a header claims cannot then exceed what the shard holds.
                file.seek(member.offset_data)
                head = file.read(min(member.size, HEAD_BYTES))
                if has_photo_suffix(member.name) or sniff(head):
                    if member.offset_data + member.size > os.fstat(file.fileno()).st_size:
                        raise tarfile.ReadError(f"it ends inside {member.name}")
                    yield member.name, head + file.read(member.size - len(head))
            # tarfile takes a damaged or missing header for the end of the archive.
            file.seek(archive.offset)
            if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError("it is cut short or damaged")
    except (tarfile.TarError, OSError, ValueError, OverflowError) as error:
        raise PhotoError(str(path), f"cannot be read as a tar shard ({error})") from error
