import io
import json
import subprocess
import sys

import pytest
from PIL import Image

import limner
from limner.data.photos import Photo
from limner.errors import LimnerError, UsageError

TEXTS = ["a dog runs on grass", "two cats sleep indoors", "the red bus stops here"]


def write(path, content):
    rows = content if path.suffix == ".jsonl" else [content]
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def jsonl(folder, names):
    rows = [
        {"file_name": n, "text": t, "confidence": 0.5} for n, t in zip(names, TEXTS, strict=True)
    ]
    return write(folder / "predictions.jsonl", rows[::-1])


def coco(folder, files):
    images = [{"id": id_, "file_name": name} for id_, name in files.items()]
    annotations = [
        {"id": 900 + id_, "image_id": id_, "caption": text}
        for id_, text in zip(files, TEXTS, strict=True)
    ]
    return write(folder / "captions.json", {"images": images, "annotations": annotations})


def assert_all_paired(scores):
    assert (len(scores.ids), scores["rouge_l"]) == (3, pytest.approx(100))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ([42, "7", 9], ["42", 7, 9]),
        (["/home/me/a.jpg", "photos/b.jpg", "C:\\x\\c.jpg"], ["a.jpg", "b.jpg", "c.jpg"]),
        (["a.jpg", "b.jpg", "c.jpg"], ["images/a.jpg", "./images/b.jpg", "images/c.jpg"]),
        (["new/a.jpg", "new/b.jpg", "new/c.jpg"], ["old/a.jpg", "old/b.jpg", "old/c.jpg"]),
        (["/d/x/1.jpg", "/d/y/1.jpg", "/d/1.jpg"], ["x/1.jpg", "y/1.jpg", "1.jpg"]),
        (["a.JPG", "b.png", "cafe\u0301.jpg"], ["a", "b.jpg", "café.jpg"]),
        (["a.jpg", "a.png", "a.gif"], ["a.jpg", "a.png", "a.gif"]),
        (["v/COCO_val2014_000000000042.jpg", "000000000007.jpg", "9.jpg"], [42, 7, 9]),
        ([42, 7, 9], ["COCO_val2014_000000000042.jpg", "000000000007.jpg", "9.png"]),
    ],
)
def test_names_are_matched(ours, theirs):
    predictions = dict(reversed(list(zip(ours, TEXTS, strict=True))))
    scores = limner.score(predictions, dict(zip(theirs, TEXTS, strict=True)))
    assert_all_paired(scores)
    assert scores.ids == theirs


def test_coco_references_are_found_by_file_or_by_id_and_never_by_the_wrong_one(tmp_path):
    references = coco(tmp_path, {1: "2.jpg", 2: "3.jpg", 3: "1.jpg"})
    assert_all_paired(limner.score(jsonl(tmp_path, ["p/2.jpg", "p/3.jpg", "p/1.jpg"]), references))
    results = [{"image_id": id_, "caption": text} for id_, text in enumerate(TEXTS, 1)]
    assert_all_paired(limner.score(write(tmp_path / "results.json", results), references))


def test_a_flickr_folder(tmp_path):
    (tmp_path / "set").mkdir()
    lines = [f"{name}.jpg#0\t{text} .\n" for name, text in zip("abc", TEXTS, strict=True)]
    (tmp_path / "set" / "Flickr8k.token.txt").write_text("".join(lines))
    predictions = jsonl(tmp_path, [str(tmp_path / "images" / f"{name}.jpg") for name in "abc"])
    assert_all_paired(limner.score(predictions, tmp_path / "set"))


def test_parquet_references_by_name_or_by_coco_id(tmp_path):
    pyarrow = pytest.importorskip("pyarrow")
    rows = []
    for number, text in enumerate(TEXTS):
        Image.new("L", (4, 4), number).save(file := io.BytesIO(), "PNG")
        image = {"bytes": file.getvalue(), "path": f"test-{number}.png"}
        rows.append({"image": image, "captions": [text], "coco_id": 50 + number})
    references = tmp_path / "test.parquet"
    pytest.importorskip("pyarrow.parquet").write_table(pyarrow.Table.from_pylist(rows), references)
    for pattern in ("out/test-{}.png", "COCO_val2014_00000000005{}.jpg"):
        assert_all_paired(limner.score(jsonl(tmp_path, map(pattern.format, range(3))), references))


def test_a_captioners_results():
    names = ["p/a.jpg", "p/b.jpg", "p/c.jpg"]
    captions = (limner.Caption(t, 1, "en", Photo.of(n)) for n, t in zip(names, TEXTS, strict=True))
    assert_all_paired(limner.score(captions, dict(zip("abc", TEXTS, strict=True))))


def test_a_namesake_in_another_folder_is_not_matched(caplog):
    references = {"cats/1.jpg": TEXTS[1], "dogs/2.jpg": TEXTS[0]}
    scores = limner.score({"dogs/1.jpg": "x", "dogs/2.jpg": TEXTS[0]}, references)
    assert scores.ids == ["dogs/2.jpg"]
    assert "no reference: 1, such as dogs/1.jpg" in caplog.text


def test_only_images_with_predictions_are_scored():
    some = limner.score({0: "a dog", 2: "a bus"}, dict(enumerate(TEXTS)))
    assert dict(some) == dict(limner.score(["a dog", "a bus"], TEXTS[::2]))
    assert some.unscored == 1


def test_an_empty_prediction_counts_and_a_line_break_is_a_space(tmp_path):
    texts = ["", "two cats\nsleep\r\nindoors", TEXTS[2]]
    results = [{"image_id": id_, "caption": text} for id_, text in enumerate(texts)]
    scores = limner.score(write(tmp_path / "results.json", results), dict(enumerate(TEXTS)))
    assert scores.per_image("rouge_l") == pytest.approx([0, 100, 100])


@pytest.mark.parametrize(
    ("predictions", "references", "message"),
    [
        ({"x.jpg": "a"}, {"y.jpg": "a"}, "none of its 1 images.*x.jpg.*y.jpg"),
        (TEXTS, {2: "a", 70: "b", 900: "c"}, "only 1 of its 3"),
        ({"1.jpg": "a"}, {"x/1.jpg": "a", "y/1.jpg": "b"}, "x/1.jpg or y/1.jpg"),
        ({"x/1.jpg": "a", "y/1.jpg": "b"}, {"1.jpg": "a"}, "several predictions"),
        ({"a.jpg": "a", "a.png": "b"}, {"a": "a"}, "several predictions"),
        ({1: ["a", "b"]}, {1: "a"}, "more than one caption"),
        ({1: "a", "1": "b"}, {1: "a"}, "more than one caption"),
        ({}, {1: "a"}, "predictions: there are no captions"),
        ({1: "a"}, {1: []}, "references: there are no captions"),
        ({1: "a" * 10_001}, {1: "a"}, "over the limit"),
    ],
)
def test_what_cannot_be_paired_is_refused(predictions, references, message):
    with pytest.raises(LimnerError, match=message):
        limner.score(predictions, references)


@pytest.mark.parametrize("predictions", [["a", "b"], {0: None}, {0: [{"caption": "a"}]}])
def test_a_wrong_call(predictions):
    with pytest.raises(UsageError):
        limner.score(predictions, TEXTS)


def test_the_command(tmp_path):
    references = coco(tmp_path, {1: "a.jpg", 2: "b.jpg", 3: "c.jpg"})
    predictions = write(tmp_path / "results.json", {"1": "a dog runs", "2": "two dogs sleep"})
    command = [sys.executable, "-m", "limner", "score", predictions, references]
    table = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "2 of 3 images" in table
    printed = json.loads(subprocess.run([*command, "--json"], capture_output=True).stdout)
    scores = limner.score(predictions, references)
    assert list(printed)[:8] == [
        *("bleu1", "bleu2", "bleu3", "bleu4", "meteor_exact", "rouge_l", "cider", "signature")
    ]
    assert printed == scores.as_json()
    assert f"{scores['cider']:.2f}" in table
