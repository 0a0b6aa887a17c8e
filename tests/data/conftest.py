import io
import zlib

import pytest
from PIL import Image


def picture(name):
    """A small PNG whose content is particular to `name`."""
    file = io.BytesIO()
    Image.frombytes("L", (2, 2), zlib.crc32(name.encode()).to_bytes(4)).save(file, "PNG")
    return file.getvalue()


@pytest.fixture(name="picture")
def picture_fixture():
    return picture


@pytest.fixture
def make(tmp_path):
    """`make("a.jpg", {"a.txt": "text"})` writes photos and files, and gives the last one's path."""

    def write(*items):
        for item in items:
            files = item if isinstance(item, dict) else {item: picture(item)}
            for name, content in files.items():
                path = tmp_path / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def parquet():
    arrow = pytest.importorskip("pyarrow")
    writer = pytest.importorskip("pyarrow.parquet")

    def encode(rows):
        file = io.BytesIO()
        writer.write_table(arrow.Table.from_pylist(rows), file, row_group_size=2)
        return file.getvalue()

    return encode
