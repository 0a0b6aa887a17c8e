import os

import pytest
from PIL import Image

from limner.data.photos import Photo
from limner.data.walk import find_photos
from limner.errors import PhotoError


def found(*arguments):
    return [photo.relative for photo in find_photos(*arguments)]


def test_photos_are_found_by_name_or_by_content(tmp_path, make):
    make("b.JPG", "a/z.png", "download", "c.dat", {"empty.jpg": "", "d.NEF": "", "e.jxl": ""})
    make(
        {"b.txt": "BMW on a road, seen from the side", "p.txt": "P1 is a car", "b.jpg.xmp": "<x/>"}
    )
    assert found(tmp_path) == [
        "a/z.png",
        "b.JPG",
        "c.dat",
        "d.NEF",
        "download",
        "e.jxl",
        "empty.jpg",
    ]


def test_litter_and_loops_are_ignored(tmp_path, make):
    make("outside.jpg", "in/sub/a.jpg", "in/._a.jpg", "in/__MACOSX/a.jpg", "in/.cache/a.jpg")
    make({"in/.DS_Store": b"\0\0\0\1Bud1"})
    root = tmp_path / "in"
    for name, target in {"sub/up": "..", "above": "..", "me.jpg": "me.jpg", "alias": "sub"}.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe.jpg")
    assert found(root) == ["sub/a.jpg"]


def test_links_are_followed_once_and_a_dangling_one_is_kept(tmp_path, make):
    make("disk/a.jpg", "in/b.jpg")
    (tmp_path / "in/disk").symlink_to(tmp_path / "disk")
    (tmp_path / "disk/back").symlink_to(tmp_path / "in")
    (tmp_path / "disk/again").symlink_to(tmp_path / "disk")
    (tmp_path / "in/gone.jpg").symlink_to("nowhere")
    assert found(tmp_path / "in") == ["b.jpg", "disk/a.jpg", "gone.jpg"]


def test_missing_and_empty_inputs_are_named(tmp_path, make):
    inputs = [tmp_path / "gone", make({"docs/a.txt": "text"}).parent, "", make("a.jpg")]
    errors = []
    assert found(inputs, errors.append) == ["a.jpg"]
    assert [error.name for error in errors] == [str(inputs[0]), str(inputs[1]), '""']
    assert "no photos" in errors[1].cause
    with pytest.raises(PhotoError, match="gone: no such file"):
        found(inputs)


def test_objects_and_laziness(picture):
    assert found(picture("a")) == ["<bytes>"]
    assert found(Image.new("RGB", (2, 2))) == ["<image>"]

    def endless():
        while True:
            yield Photo.of(b"", "mine")

    assert next(find_photos(endless())).name == "mine"
