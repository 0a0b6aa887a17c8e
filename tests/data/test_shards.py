import io
import tarfile

import pytest

from limner.data.photos import Photo, open_photo
from limner.data.shards import read_shard
from limner.data.walk import find_photos
from limner.errors import PhotoError


def tar(members):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def test_webdataset(make, picture):
    members = {
        "0.jpg": picture("0"),
        "0.txt": b"A dog",
        "._0.jpg": b"x",
        "../../1.img": picture("1"),
    }
    photos = list(read_shard(make({"s.tar": tar(members)})))
    assert [photo.relative for photo in photos] == ["s.tar/0.jpg", "s.tar/1.img"]
    assert [photo.digest() for photo in photos] == [Photo.of(picture(n)).digest() for n in "01"]
    assert all(photo.path is None for photo in photos)


@pytest.mark.parametrize("length", [1024, 1100, 1540])
def test_a_cut_shard_is_named_after_its_good_photos(make, picture, length):
    path = make({"s.tar": tar({"0.jpg": picture("0"), "1.jpg": picture("1")})[:length]})
    errors = []
    assert [photo.relative for photo in find_photos(path, errors.append)] == ["s.tar/0.jpg"]
    assert [error.name for error in errors] == [str(path)]


def test_parquet(make, picture, parquet):
    cells = [{"bytes": picture("a"), "path": "/a.png"}, None, {"bytes": picture("b"), "path": None}]
    first, empty, last = read_shard(make({"s.parquet": parquet([{"image": c} for c in cells])}))
    assert (first.relative, last.relative) == ("s.parquet/a.png", "s.parquet/row-2")
    assert open_photo(last).size == (2, 2)
    with pytest.raises(PhotoError, match=r"row-1: .*empty"):
        open_photo(empty)


def test_shards_without_photos(make, parquet):
    files = {
        "a.parquet": parquet([{"n": 1}]),
        "b.parquet": "text",
        "c.tar": "text",
        "d.tar": tar({}),
    }
    for name, content in files.items():
        with pytest.raises(PhotoError, match=name):
            list(read_shard(make({name: content})))


def test_shards_in_a_folder_are_read_on_request(tmp_path, make, picture):
    make({"x/s.tar": tar({"0.jpg": picture("0")})})
    assert [photo.relative for photo in find_photos(tmp_path, shards=True)] == ["x/s.tar/0.jpg"]
    with pytest.raises(PhotoError, match=r"shard such as x/s\.tar"):
        list(find_photos(tmp_path))


def test_repeated_names_are_made_distinct(make, picture, parquet):
    names = ["a.png", "row-2/a.png", "a.png", "./a.png"]
    cells = [{"bytes": picture(str(n)), "path": name} for n, name in enumerate(names)]
    path = make({"s.parquet": parquet([{"image": cell} for cell in cells])})
    inner = ["a.png", "row-2/a.png", "row-2/row-2/a.png", "row-3/a.png"]
    assert [photo.name for photo in read_shard(path)] == [f"{path}/{name}" for name in inner]
    path = make({"s.tar": tar({"a.png": picture("0"), "./a.png": picture("1")})})
    assert [photo.relative for photo in read_shard(path)] == ["s.tar/a.png", "s.tar/row-1/a.png"]
