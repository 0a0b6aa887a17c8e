import csv
import io
import json
import os
import subprocess
import sys
from contextlib import closing
from operator import attrgetter

import pytest

from limner.data.photos import Photo
from limner.errors import LimnerError
from limner.inference.results import Alternative, Caption
from limner.outputs.overwrite import Overwrite
from limner.outputs.table_file import PartFiles, TableFile, TableStream, name_from
from limner.outputs.tables import TABLES, Coco, Csv, JsonLines, read_coco_ids

BANGLA = "একটি কুকুর দৌড়াচ্ছে।"
every_format = pytest.mark.parametrize("kind", TABLES)


def fill(path, table, names, text="A dog.", mode=None, langs=("en",), recipe="first"):
    """Caption the photos that the table wants, as a run does, and return their names."""
    photos = [Photo.of(path.parent / name) for name in names]
    rule = Overwrite(mode, dict.fromkeys(langs, recipe))
    wanted = []
    with closing(TableFile(path, table, rule, photos)) as file:
        for name, photo in zip(names, photos, strict=True):
            if file.wants(photo):
                wanted.append(name)
                file.write([Caption(text, 0.5, lang, photo) for lang in langs])
    return wanted


def shown(table, *captions):
    stream = io.StringIO()
    with closing(TableStream(stream, table, attrgetter("name"))) as out:
        for caption in captions:
            out.write([caption])
    return stream.getvalue()


def test_jsonl_rows_are_hugging_face_metadata(tmp_path):
    path = tmp_path / "metadata.jsonl"
    fill(path, JsonLines(), ["a/1.jpg", "b/1.jpg"], BANGLA, langs=["bn"])
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    assert [list(row.items()) for row in rows] == [
        [("file_name", name), ("text", BANGLA), ("confidence", 0.5), ("lang", "bn")]
        for name in ["a/1.jpg", "b/1.jpg"]
    ]


def test_a_name_leads_from_the_file_to_the_photo_even_through_links(tmp_path):
    (tmp_path / "deep/real").mkdir(parents=True)
    (tmp_path / "link").symlink_to("deep/real")
    (tmp_path / "a.jpg").touch()
    name = name_from(tmp_path / "link", Photo.of(tmp_path / "a.jpg"))
    assert (tmp_path / "link" / name).samefile(tmp_path / "a.jpg")
    assert name_from(tmp_path, Photo.of(tmp_path / "link/b.jpg")) == "link/b.jpg"


@every_format
def test_a_file_cut_short_is_finished_to_the_same_bytes(tmp_path, kind):
    path, names = tmp_path / "out", ["1.jpg", "ছবি.jpg", "3.jpg"]
    fill(path, TABLES[kind](), names[:1], BANGLA)
    first = path.stat().st_size
    fill(path, TABLES[kind](), names, BANGLA)
    whole = path.read_bytes()
    for length in [*range(first - 2, len(whole), 9), *range(len(whole) - 4, len(whole))]:
        path.write_bytes(whole[: max(length, first - len(TABLES[kind].footer))])
        assert "1.jpg" not in fill(path, TABLES[kind](), names, BANGLA)
        assert path.read_bytes() == whole, length


@every_format
def test_odd_names_are_known_again_and_written_once(tmp_path, kind):
    names = ["a\tb\nc.jpg", "=1+1.jpg", 'say "hi", x.jpg', os.fsdecode(b"caf\xe9.jpg")]
    assert fill(tmp_path / "out", TABLES[kind](), names * 2) == names
    assert fill(tmp_path / "out", TABLES[kind](), names) == []
    (tmp_path / "out").read_bytes().decode("utf-8")


@every_format
@pytest.mark.parametrize(
    "content",
    [
        b"my notes",
        b"my notes\n",
        b"a.jpg\tA person wrote this.\nb.jpg\tand this",
        b'{"file_name": "a.jpg", "text": "mine"}',
        b'{"file_name": "a.jpg", "text": "mine"}\n{"file_name": "b',
        b"file_name,text\na.jpg,mine\n",
        b'[\n{"image_id": 1, "caption": "mine"},{"image_id": 2, "caption": "mine"}]',
        b'{"images": [], "annotations": []}\n',
        b"\xff\xd8\xff\xe0" + bytes(range(256)),
    ],
)
def test_another_file_is_never_touched(tmp_path, kind, content):
    (tmp_path / "out").write_bytes(content)
    with pytest.raises(LimnerError, match="left as it is"):
        fill(tmp_path / "out", TABLES[kind](), ["a.jpg"], mode="all")
    assert (tmp_path / "out").read_bytes() == content


@every_format
def test_overwriting_spares_edits_and_other_photos_and_can_be_resumed(tmp_path, kind):
    path, table = tmp_path / "out", TABLES[kind]
    fill(path, table(), ["1.jpg", "2.jpg", "3.jpg", "other.jpg"])
    path.write_text(path.read_text().replace("A dog.", "Rex!", 1))
    names = ["1.jpg", "2.jpg", "3.jpg"]
    assert fill(path, table(), names, "A cat.", recipe="second") == []
    assert fill(path, table(), names[:2], "A cat.", "ours", recipe="second") == ["2.jpg"]
    assert fill(path, table(), names, "A cat.", "ours", recipe="second") == ["3.jpg"]
    assert [path.read_text().count(text) for text in ("Rex!", "A cat.", "A dog.")] == [1, 2, 1]
    assert fill(path, table(), names, "A cow.", "all", recipe="third") == names
    assert [path.read_text().count(text) for text in ("Rex!", "A cow.", "A dog.")] == [0, 3, 1]
    if kind == "coco":
        assert len(json.loads(path.read_text())) == 4


@every_format
@pytest.mark.parametrize("replaced", [0, 1])
def test_a_row_that_nothing_replaced_is_put_back(tmp_path, kind, replaced):
    path, names = tmp_path / "out", ["1.jpg", "2.jpg"]
    fill(path, TABLES[kind](), names)
    before, photos = path.read_text(), [Photo.of(tmp_path / name) for name in names]
    with closing(TableFile(path, TABLES[kind](), Overwrite("ours", {"en": "new"}), photos)) as file:
        for photo in photos[:replaced]:
            file.write([Caption("A cat.", 0.5, "en", photo)])
    assert path.read_text() == before.replace("A dog.", "A cat.", replaced)


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
def test_a_second_language_adds_its_own_rows(tmp_path, kind):
    fill(tmp_path / "out", TABLES[kind](), ["a.jpg"])
    assert fill(tmp_path / "out", TABLES[kind](), ["a.jpg"], BANGLA, langs=["en", "bn"])
    text = (tmp_path / "out").read_text("utf-8")
    assert (text.count("A dog."), text.count(BANGLA)) == (1, 1)


def test_a_csv_that_a_spreadsheet_saved_is_gone_on_with(tmp_path):
    path = tmp_path / "out.csv"
    saved = '\ufefffile_name,note,text,confidence,lang\r\na.jpg,"two\nlines",Rex.,0.5,en'
    path.write_bytes(saved.encode())
    assert fill(path, Csv(), ["a.jpg", "b.jpg"]) == ["b.jpg"]
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["note"], row["text"]) for row in csv.DictReader(file)]
    assert rows == [("two\nlines", "Rex."), ("", "A dog.")]


@pytest.mark.parametrize("start", "=+-@\t")
def test_no_cell_is_a_formula(start):
    others = (Alternative(f"{start}B1", 0.1),)
    caption = Caption(f"{start}A1", 0.5, "en", Photo.of(f"{start}x.jpg"), alternatives=others)
    _, row = csv.reader(io.StringIO(shown(Csv(alternatives=True), caption)))
    assert row == [f"./{start}x.jpg", f"'{start}A1", "0.5", "en", f"'{start}B1"]


def test_coco_results_are_ascii_with_distinct_ids(tmp_path):
    names = ["COCO_val2014_000000000042.jpg", "a/000007.jpg", "a/x.jpg", "b/7.jpg", "b/x.jpg"]
    fill(tmp_path / "out.json", Coco(), names[:3], BANGLA)
    fill(tmp_path / "out.json", Coco(), names, BANGLA)
    results = json.loads((tmp_path / "out.json").read_text("ascii"))
    assert [row["image_id"] for row in results] == [42, 7, "x.jpg", "b/7.jpg", "b/x.jpg"]
    assert {row["caption"] for row in results} == {BANGLA}
    assert json.loads(shown(Coco())) == []


def test_coco_ids_keep_the_type_of_the_references(tmp_path):
    images = [{"file_name": "1.jpg", "id": "0001"}, {"file_name": "val/x.jpg", "id": 9}]
    (tmp_path / "refs.json").write_text(json.dumps({"images": images}))
    captions = [Caption("A dog.", 0.5, "en", Photo.of(name)) for name in ["1.jpg", "p/x.jpg"]]
    results = json.loads(shown(Coco(read_coco_ids(tmp_path / "refs.json")), *captions))
    assert [row["image_id"] for row in results] == ["0001", 9]


@pytest.mark.skipif(sys.platform == "win32", reason="no advisory locks")
def test_two_runs_do_not_share_a_file(tmp_path):
    first = TableFile(tmp_path / "out", Csv(), Overwrite(None, {"en": ""}), [])
    with closing(first), pytest.raises(LimnerError, match="another run"):
        fill(tmp_path / "out", Csv(), ["a.jpg"])


def test_parts_roll_over_and_know_what_each_shard_has_left(tmp_path, monkeypatch):
    monkeypatch.setattr(PartFiles, "ROWS", 2)
    names = ["a.tar/1.jpg", "a.tar/x/2.jpg", "a.tar.tar/3.jpg", "4.jpg", "5.jpg"]
    photos = [Photo.of(b"", str(tmp_path / name)) for name in names]
    for count in (3, 5):
        with closing(PartFiles(tmp_path / "out", Coco(), Overwrite(None, {"en": ""}), [])) as out:
            finished = out.finished_in(tmp_path / "a.tar")
            for photo in photos[:count]:
                out.write([Caption("A dog.", 0.5, "en", photo)])
    assert finished == {"1.jpg", "x/2.jpg"}
    parts = [json.loads(part.read_text()) for part in sorted(tmp_path.glob("out/part-*.json"))]
    assert [len(part) for part in parts] == [2, 2, 1]
    assert [row["file_name"] for part in parts for row in part] == [f"../{name}" for name in names]


FILL_THE_DISK = """
import resource, sys
from pathlib import Path
from limner.data.photos import Photo
from limner.inference.results import Caption
from limner.outputs.overwrite import Overwrite
from limner.outputs.table_file import TableFile
from limner.outputs.tables import Coco
file = TableFile(Path("out.json"), Coco(), Overwrite(None, {"en": ""}), [])
resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
for number in range(100):
    file.write([Caption("A dog.", 0.5, "en", Photo.of(f"{number}.jpg"))])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="no limit on the size of files")
def test_a_write_that_finds_no_room_leaves_a_valid_file(tmp_path):
    command = [sys.executable, "-c", FILL_THE_DISK]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "File too large: 'out.json'" in run.stderr
    assert [row["image_id"] for row in json.loads((tmp_path / "out.json").read_text())] == [
        *range(8)
    ]
