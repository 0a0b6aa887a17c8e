"""Parquet files in Hugging Face's layout, whose photos are cells of bytes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from limner.data.columns import Row, add_rows
from limner.data.listing import Listing
from limner.data.names import safe_relative
from limner.data.photos import Photo, digest_of
from limner.errors import PhotoError, require_extra


@dataclass(frozen=True, slots=True)
class Cell:
    """Where a photo is, so that a dataset's records need not hold its bytes."""

    path: Path
    modified: int
    column: str
    group: int
    row: int

    def read(self) -> bytes:
        cells = _row_group(self.path, self.modified, self.column, self.group)
        return unpack(cells[self.row].as_py())[0]


# Parquet is read a row group at a time, and photos are mostly asked for in their order.
@lru_cache(maxsize=3)
def _row_group(path: Path, modified: int, column: str, group: int) -> Any:
    with open_parquet(path) as file:
        if path.stat().st_mtime_ns != modified:
            raise PhotoError(str(path), "it changed while it was in use")
        return file.read_row_group(group, [column], use_threads=False).column(0)


@contextmanager
def open_parquet(path: Path) -> Iterator[Any]:
    require_extra("train", f"Reading {path}", "pyarrow")
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            yield file
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise PhotoError(str(path), f"cannot be read as Parquet ({error})") from error


def photo_column(file: Any) -> str | None:
    import pyarrow

    def holds_bytes(kind: Any) -> bool:
        if pyarrow.types.is_struct(kind):
            return kind.get_field_index("bytes") >= 0
        return kind in (pyarrow.binary(), pyarrow.large_binary(), pyarrow.binary_view())

    names = [field.name for field in file.schema_arrow if holds_bytes(field.type)]
    usual = [name for name in names if name.lower() in ("image", "img", "jpg", "png", "photo")]
    return next(iter(usual + names), None)


def parquet_rows(file: Any, columns: list[str] | None = None) -> Iterator[tuple[int, int, Any]]:
    """Each row as a dict, after its row group and its place in the group."""
    for group in range(file.num_row_groups):
        batches = file.iter_batches(64, [group], columns, use_threads=False)
        for index, row in enumerate(row for batch in batches for row in batch.to_pylist()):
            yield group, index, row


def unpack(cell: Any) -> tuple[bytes, str]:
    """A photo cell's bytes and file name. Either may be empty."""
    content, name = (cell["bytes"], cell.get("path")) if isinstance(cell, dict) else (cell, "")
    return content if isinstance(content, bytes) else b"", str(name or "")


def name_in_shard(name: str, number: int) -> str:
    return safe_relative(name) or f"row-{number}"


def read_parquet(listing: Listing) -> None:
    listing.layout = "Parquet"
    with open_parquet(listing.path) as file:
        add_rows(listing, file.schema_arrow.names, _rows(listing.path, file))


def _rows(path: Path, file: Any) -> Iterator[Row]:
    column, headers = photo_column(file), file.schema_arrow.names
    absolute, modified = path.absolute(), path.stat().st_mtime_ns
    seen: set[str] = set()
    for number, (group, index, row) in enumerate(parquet_rows(file)):
        if column:
            content, name = unpack(row[column])
            if content:
                inner = name_in_shard(name, number)
                # Some writers give every photo the same name, or none.
                relative = inner if name and inner not in seen else f"{path.name}/row-{number}"
                seen.add(inner)
                cell = Cell(absolute, modified, column, group, index)
                row[column] = Photo(f"{path}/{inner}", None, relative, cell, digest_of(content))
            else:
                row[column] = name
        yield f"row {number}", [row[header] for header in headers]
