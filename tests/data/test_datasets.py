import json
import pickle

import pytest

from limner.data.datasets import read_captions, read_dataset
from limner.data.photos import Photo, open_photo
from limner.errors import LimnerError

DATA = [
    ("1.jpg", "train", ["A dog.", "It runs."]),
    ("2.jpg", "validation", ["A cat."]),
    ("3.jpg", "test", ["A cow."]),
]
PAIRS = [(name, split, text) for name, split, texts in DATA for text in texts]


def layouts(picture, parquet):
    flat = {f"images/{name}": picture(name) for name, _, _ in DATA}
    nested = {f"{split}/{name}": picture(name) for name, split, _ in DATA}
    tokens = "".join(f"{name}#0\t{text}\n" for name, _, text in PAIRS)
    lists = {"x.trainImages.txt": "1.jpg\r\n", "x.devImages.txt": "2.JPG", "test.txt": "3"}
    karpathy = [
        {
            "filepath": "images",
            "filename": name,
            "imgid": 0,
            "split": split.replace("train", "restval"),
            "sentences": [{"raw": text, "tokens": ["x"]} for text in texts],
        }
        for name, split, texts in DATA
    ]
    yield (
        flat
        | lists
        | {"x.token.txt": tokens, "x.lemma.token.txt": "1.jpg#0\tdog", "readme.txt": "Hi"}
    )
    yield flat | {"dataset.json": json.dumps({"images": karpathy})}
    yield flat | {"a.csv": "photo,split,caption\n" + "\n".join(map(",".join, PAIRS))}
    yield flat | {f"{split}.json": json.dumps({name: texts}) for name, split, texts in DATA}
    yield nested | {f"{split}/{name[0]}.txt": "\n".join(texts) for name, split, texts in DATA}
    yield nested | {
        f"{split}/metadata.jsonl": json.dumps({"file_name": name, "text": texts})
        for name, split, texts in DATA
    }
    yield nested | {
        f"annotations/captions_{split}2017.json": json.dumps(
            {
                "images": [{"id": int(name[0]), "file_name": name}],
                "annotations": [{"image_id": int(name[0]), "caption": text} for text in texts],
            }
        )
        for name, split, texts in DATA
    }
    yield {
        f"data/{split}-00000-of-00001.parquet": parquet(
            [{"image": {"bytes": picture(name), "path": name}, "text": text} for text in texts]
        )
        for name, split, texts in DATA
    }


def test_every_layout_gives_the_same_records(tmp_path, make, picture, parquet):
    want = {(Photo.of(picture(name)).digest(), split, tuple(texts)) for name, split, texts in DATA}
    for number, files in enumerate(layouts(picture, parquet)):
        make({f"{number}/{name}": content for name, content in files.items()})
        records = read_dataset(tmp_path / str(number))
        assert len(records) == 3
        assert {(r.photo.digest(), r.split, r.captions) for r in records} == want, list(files)


def test_parquet_records_hold_no_bytes_and_keep_their_ids(make, picture, parquet):
    rows = [
        {"image": {"bytes": picture(str(n)), "path": "x.png"}, "captions": ["A"], "coco_id": id_}
        for n, id_ in enumerate([7, None, None, None, 9])
    ]
    path = make({"test-0.parquet": parquet(rows)})
    records = read_dataset(path)
    assert b"PNG" not in pickle.dumps(records)
    assert [r.photo.open().read() for r in records] == [row["image"]["bytes"] for row in rows]
    assert {record.split for record in records} == {"test"}
    ids = list(read_captions(path))
    assert (ids[0], ids[-1], len(ids)) == (7, 9, 5)
    assert open_photo(pickle.loads(pickle.dumps(records[3].photo))).size == (2, 2)


def test_parts_with_the_same_names_stay_apart(tmp_path, make):
    for split in ("train", "test"):
        make(f"{split}/1.jpg", {f"{split}/metadata.csv": f"file_name,text\n1.jpg,In {split}"})
    assert sorted(read_captions(tmp_path).values()) == [["In test"], ["In train"]]


@pytest.mark.parametrize(
    ("listed", "stored"),
    [
        ("a.jpg", "deep/er/a.jpg"),
        ("a.jpg", "A.JPG"),
        ("a b", "a b.png"),
        ("café\xa0x.jpg", "cafe\u0301 x.jpg"),
        (r"C:\Users\me\a.jpg", "photos/a.jpg"),
        ("42", "COCO_val2014_000000000042.jpg"),
    ],
)
def test_photos_are_found_under_the_names_that_people_give(make, listed, stored):
    photo = make(stored)
    [record] = read_dataset(make({"a.csv": f"image,caption\n{listed},A dog"}))
    assert record.photo.path == photo


def test_a_namesake_never_stands_in_for_a_missing_photo(make, caplog):
    make("cats/2.jpg", "cats/3.jpg", "dogs/1.jpg", "x/4.jpg", "y/4.jpg")
    text = "cats/1.jpg,Cat\ncats/2.jpg,Cat\n3.jpg,Cat\n4.jpg,Which"
    assert [record.id for record in read_dataset(make({"a.csv": text}))] == ["cats/2.jpg", "3.jpg"]
    assert "left out: 1, such as cats/1.jpg" in caplog.text
    assert "x/4.jpg or y/4.jpg" in caplog.text


def test_most_photos_missing_is_an_error(tmp_path, make):
    make("photos/a.jpg", "photos/b.jpg")
    path = make({"notes/a.txt": "a.jpg Dog\nb.jpg Cat\nc.jpg Cow"})
    with pytest.raises(
        LimnerError, match=r"3 of its 3 .* a\.jpg, b\.jpg.*Looked in .*notes.*--images"
    ):
        read_dataset(path)
    assert len(read_dataset(path, images=tmp_path / "photos")) == 2
    with pytest.raises(LimnerError, match="no such folder"):
        read_dataset(path, images=tmp_path / "typo")


def test_names_cannot_lead_out_of_an_output_folder(make):
    outside = make("a.jpg")
    path = make({"in/a.csv": f"../a.jpg,Dog\n{outside},Dog\n{'x' * 5000}.jpg,Cat"})
    for record in read_dataset(path):
        assert not {"..", ""} & set(record.photo.relative.split("/"))


def test_sentences_are_never_a_silent_guess(tmp_path, make):
    path = make("a.jpg", {"captions.txt": "A dog\nA cat"})
    assert [record.photo for record in read_dataset(path)] == [None, None]
    with pytest.raises(LimnerError, match="--images was given, but the file names no photos"):
        read_dataset(path, images=tmp_path)
    with pytest.raises(LimnerError, match="names none of the photos"):
        read_dataset(tmp_path)


def test_sidecars(tmp_path, make, caplog):
    make("a.jpg", "a.NEF", "b.jpg", "b.png", "c.jpg", "d.jpg", "train/e.jpg")
    make({"a.txt": "\ufeffDog\r\n", "b.txt": "Which", "c.jpg.txt": "Cat", "train/e.txt": "Engine"})
    make({"lost_test.txt": "It is gone", "a.json": "{}"})
    found = [(record.id, record.captions, record.split) for record in read_dataset(tmp_path)]
    assert found == [
        ("a.jpg", ("Dog",), None),
        ("c.jpg", ("Cat",), None),
        ("train/e.jpg", ("Engine",), None),
    ]
    for part in ("share one sidecar: 2", "no caption: 1, such as d.jpg", "such as lost_test.txt"):
        assert part in caplog.text


def test_folders_that_need_a_choice(tmp_path, make):
    with pytest.raises(LimnerError, match="no captions found"):
        read_dataset(make("a.jpg").parent)
    make({"en.csv": "a.jpg,Dog", "de.csv": "a.jpg,Hund"})
    with pytest.raises(LimnerError, match=r"de\.csv, en\.csv"):
        read_dataset(tmp_path)


def test_split_files_beside_the_photos_are_not_overlooked(tmp_path, make):
    make(
        "set/images/a.jpg", "set/images/b.jpg", {"set/train.txt": "a.jpg", "set/test.txt": "b.jpg"}
    )
    path = make({"zh/a.txt": "a.jpg#zhc#0 狗\nb.jpg#zhc#0 猫"})
    for splits in (None, tmp_path / "set"):
        records = read_dataset(path, images=tmp_path / "set/images", splits=splits)
        assert [record.split for record in records] == ["train", "test"]


def test_split_files_that_do_not_apply(tmp_path, make):
    path = make("a.jpg", {"other/test.txt": "z.jpg", "a.csv": "a.jpg,Dog"})
    with pytest.raises(LimnerError, match="name none of the photos"):
        read_dataset(path, splits=tmp_path / "other")
    with pytest.raises(LimnerError, match="no split files found"):
        read_dataset(path, splits=tmp_path)
    with pytest.raises(LimnerError, match="no such file or folder"):
        read_dataset(path, splits=tmp_path / "typo")


def test_a_split_file_is_not_the_sidecar_of_a_photo_of_its_name(tmp_path, make, caplog):
    make("train.png", "a.png", {"train.txt": "Locomotive", "a.txt": "A dog"})
    assert read_captions(tmp_path) == {"a.png": ["A dog"], "train.png": ["Locomotive"]}
    make({"train.txt": "train.png", "test.txt": "a.png"})
    assert read_captions(tmp_path) == {"a.png": ["A dog"]}
    make({"captions.csv": "train.png,A train\na.png,A dog"})
    (tmp_path / "a.txt").unlink()
    assert [record.split for record in read_dataset(tmp_path)] == ["train", "test"]
    assert "not read for captions" not in caplog.text


def test_several_languages_are_never_read_as_one(make):
    rows = [{"file_name": "a.jpg", "text": "A cow", "confidence": 0.5, "lang": "en"}] * 300
    rows.append(rows[0] | {"text": "গরু", "lang": "bn"})
    path = make("a.jpg", {"metadata.jsonl": "\n".join(map(json.dumps, rows))})
    for read in (read_dataset, read_captions):
        for column in (None, "text"):
            with pytest.raises(LimnerError, match=r"languages \(en, bn\).*--caption-column en"):
                read(path.parent, caption_column=column)
    assert [record.captions for record in read_dataset(path, caption_column="bn")] == [("গরু",)]
