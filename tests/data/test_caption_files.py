"""Caption files as people save them, read without their photos."""

import csv
import io
import json
import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from limner.data.datasets import read_captions, read_entries
from limner.errors import LimnerError, UsageError

WANT = {"a.jpg": ["A dog, running.", "A café."], "b c.png": ["একটি গরু।"]}
ROWS = 'a.jpg,"A dog, running."\na.jpg,A café.\nb c.png,একটি গরু।\n'
TABS = "a.jpg\tA dog, running.\na.jpg\tA café.\nb c.png\tএকটি গরু।\n"
OBJECTS = [{"file_name": name, "text": text} for name in WANT for text in WANT[name]]
SAME = {
    "plain.csv": "file_name,caption\n" + ROWS,
    "kaggle.txt": "image,caption\n" + ROWS,
    "windows.csv": ("\ufeffImage Name,CAPTION\n" + ROWS).replace("\n", "\r\n"),
    "old-mac.csv": ("photo,description\n" + ROWS).replace("\n", "\r"),
    "title.csv": "My photos, 2024\n,\n\nFile,Alt text\n,\n" + ROWS + ",\nThe end\n",
    "offset.csv": ",,\n,photo,caption\n" + "".join(f",{row},\n" for row in ROWS.splitlines()),
    "joined.csv": "image,caption\n" + ROWS.replace("b c", "\ufeffimage,caption\nb c"),
    "unquoted.csv": "image,caption\n" + ROWS.replace('"', ""),
    "padded.csv": "image , caption\n" + ROWS.replace("pg,", "pg , "),
    "headless.csv": ROWS,
    "bangla-header.csv": "ছবি,বর্ণনা\n" + ROWS,
    "semicolons.csv": "sep=;\nfilename;text\n" + TABS.replace("\t", ";"),
    "tabs.tsv": "path\tsentence\n" + TABS,
    "flickr30k.csv": "image_name| comment_number| comment\n" + TABS.replace("\t", "| 0| "),
    "bars.txt": TABS.replace("\t", "|0|"),
    "flickr.token": TABS.replace("\t", "#0\t"),
    "bornon.txt": TABS.replace("\t", "#0    "),
    "chinese.txt": TABS.replace("\t", "#zhc#0 "),
    "spaces.txt": TABS.replace("\t", " "),
    "wide.csv": 'n,text 1,text 2,image\n1,"A dog, running.",A café.,a.jpg\n2,একটি গরু।,,b c.png',
    "lists.csv": "image,captions\n" + "".join(f'{name},"{WANT[name]}"\n' for name in WANT),
    "broken-line.csv": "image,caption\n" + ROWS.replace("dog, ", "dog,\r\n"),
    "metadata.jsonl": "\n\n".join(json.dumps(row | {"confidence": 0.5}) for row in OBJECTS),
    "lines.json": "\n".join(map(json.dumps, OBJECTS)),
    "json.txt": json.dumps(OBJECTS),
    "wrapped.json": json.dumps({"version": 1, "data": OBJECTS}),
    "banglalekha.json": json.dumps([{"filename": name, "caption": WANT[name]} for name in WANT]),
    "mapping.json": json.dumps(WANT),
    "pandas.json": json.dumps({k: dict(enumerate(row[k] for row in OBJECTS)) for k in OBJECTS[0]}),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_captions_however_they_are_saved(make, name):
    assert read_captions(make({name: SAME[name]})) == WANT


def test_ids_keep_their_type_and_their_file(make):
    coco = {
        "images": [{"id": 42, "file_name": "a.jpg"}],
        "annotations": [{"id": 7, "image_id": 42, "caption": "A dog."}],
    }
    [entry] = read_entries(make({"coco.json": json.dumps(coco)}))
    assert (entry.id, entry.file) == (42, "a.jpg")
    results = [{"image_id": 42, "caption": "A dog."}, {"image_id": "42", "caption": "A cat."}]
    assert read_captions(make({"r.json": json.dumps(results)})) == {42: ["A dog.", "A cat."]}


@pytest.mark.parametrize(
    "text",
    [
        "image_id,caption\n42.0,A dog\n73,A cat",
        "42\tA dog\n73\tA cat",
        "42#0 A dog\n73#0 A cat",
        "42;A dog\n73;A cat",
        "id|bild\n42|A dog\n73|A cat",
    ],
)
def test_lines_with_ids_are_not_taken_for_sentences(make, text):
    assert read_captions(make({"a.txt": text})) == {"42": ["A dog"], "73": ["A cat"]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", '2 dogs, running\r\n\r\n"Stop" on a sign'),
        ("a.csv", 'Caption\n2 dogs, running\n"Stop" on a sign'),
        ("a.json", json.dumps(["2 dogs, running", '"Stop" on a sign'])),
        ("a.jsonl", '{"text": "2 dogs, running"}\n{"text": "\\"Stop\\" on a sign"}'),
    ],
)
def test_sentences(make, name, text):
    found = list(read_captions(make({name: text})).values())
    assert found == [["2 dogs, running"], ['"Stop" on a sign']]


def test_sentences_that_resemble_a_table(make):
    lines = ["A sign with a logo, text, and arrows", "A dog", "A cat"]
    path = make({"a.txt": "".join(f"{line}\t\n" for line in lines)})
    assert list(read_captions(path).values()) == [[line] for line in lines]


def test_stray_quotes_swallow_no_rows(make):
    text = 'a.jpg\t"Stop" sign\nb.jpg\t"Never closed\nc.jpg\tTwelve inches, or 12"\n'
    want = {
        "a.jpg": ['"Stop" sign'],
        "b.jpg": ['"Never closed'],
        "c.jpg": ['Twelve inches, or 12"'],
    }
    assert read_captions(make({"a.txt": text})) == want


def test_choosing_the_caption_column(make):
    path = make({"ban-cap.csv": "caption_id,english_caption,bengali_caption\na.jpg#0,A cow,গরু"})
    with pytest.raises(LimnerError, match=r"english_caption, bengali_caption.*--caption-column"):
        read_captions(path)
    with pytest.raises(LimnerError, match="no such column"):
        read_captions(path, caption_column="bangla")
    for column in ("bengali_caption", "Bengali Caption", "3"):
        assert read_captions(path, caption_column=column) == {"a.jpg": ["গরু"]}


def test_limners_own_table(make):
    text = "file_name,text,confidence,lang\n'-a.jpg,'=1,0.5,en\n'-a.jpg,গরু,0.5,bn\n"
    path = make({"out.csv": text})
    with pytest.raises(LimnerError, match=r"several languages \(en, bn\)"):
        read_captions(path)
    assert read_captions(path, caption_column="en") == {"-a.jpg": ["=1"]}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_need_the_option(make, encoding):
    path = make({"a.csv": "image,caption\na.jpg,A café".encode(encoding)})
    with pytest.raises(LimnerError, match=r"a\.csv: .*--encoding"):
        read_captions(path)
    assert read_captions(path, encoding=encoding) == {"a.jpg": ["A café"]}
    with pytest.raises(UsageError, match="no such text encoding"):
        read_captions(path, encoding="klingon")


def test_every_dropped_row_is_counted(make, caplog):
    rows = ["a.jpg,A dog,1", "b.jpg,,1", "c.jpg, ,1", ",A cat,1", "d.jpg,A cow, grazing,1", "Total"]
    path = make({"a.csv": "\n".join(["Title", "image,caption,rating", *rows])})
    assert read_captions(path) == {"a.jpg": ["A dog"], "b.jpg": [], "c.jpg": []}
    for part in (
        "above the table: 1, such as line 1: Title",
        "empty captions: 2, such as line 4 (b.jpg)",
        "name no photo: 1, such as line 6",
        "(quote their captions): 1, such as line 7",
        "not rows: 1, such as line 8",
    ):
        assert part in caplog.text


def test_odd_json_values(make, caplog):
    text = r'{"a.jpg": "Old", "a.jpg": "\u001b[32mA dog\u001b[0m\u0000", "b.jpg": ["\ud83d", null]}'
    assert read_captions(make({"a.json": text})) == {"a.jpg": ["A dog"], "b.jpg": []}
    for part in ("key is repeated: 1", "not valid Unicode: 1", "empty captions: 1"):
        assert part in caplog.text


REFUSED = {
    "empty.csv": ("", "no captions"),
    "header.csv": ("image,caption\n", "no captions"),
    "names.txt": ("a.jpg\nb.jpg\n", "photos but no captions"),
    "ratings.txt": ("a.jpg\t1\t2\n", "no column holds captions"),
    "mixed.txt": ("A dog runs\n" * 300 + "a.jpg A cat\n", "line 301 has a photo's name"),
    "cut.jsonl": (
        '{"file_name": "a.jpg", "text": "x"}\n{"file_name": "b',
        "not valid JSON.*line 2",
    ),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "number.json": ("3", "neither a list nor an object"),
    "long.txt": ("a.jpg " + "x" * 10_001, "over the limit of 10,000"),
    "wide.csv": ("image,caption" + ",x" * 1000 + "\na.jpg,A dog", "over the limit of 1,000"),
    "uneven.json": ('{"images": ["a.jpg"], "captions": ["A", "B"]}', "differ in length"),
    "sheet.xlsx": ("PK", "as CSV"),
    "photo.jpg": ("", "this is a photo"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_name_the_file_and_the_cause(make, name):
    text, cause = REFUSED[name]
    with pytest.raises(LimnerError, match=f"{name}: .*{cause}"):
        read_captions(make({name: text}))


NAMES = st.from_regex(r"[a-zঅ-ঋ0-9][a-z0-9 _-]{0,6}[a-z]\.(jpg|PNG)", fullmatch=True)
CAPTIONS = st.text('ab গরু狗كلب,;|"\t\n#1', max_size=15).map(lambda text: f"A{text}")


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
@given(st.dictionaries(NAMES, st.lists(CAPTIONS, min_size=1, max_size=3), min_size=1, max_size=4))
def test_what_standard_writers_write_comes_back(make, data):
    want = {name: [" ".join(text.split()) for text in texts] for name, texts in data.items()}
    rows = [(name, text) for name, texts in data.items() for text in texts]
    files = {
        "a.jsonl": "\n".join(json.dumps({"image": name, "text": text}) for name, text in rows),
        "a.txt": "\n".join(f"{name}#0  {text}" for name in want for text in want[name]),
    }
    for number, delimiter in enumerate(",;\t|"):
        table = io.StringIO()
        csv.writer(table, delimiter=delimiter).writerows([("image", "caption"), *rows])
        files[f"{number}.csv"] = table.getvalue()
    for name, text in files.items():
        assert read_captions(make({name: text})) == want, text


PIECES = [
    *"\",;|\t\n\r #{}[]:\\'",
    "a.jpg",
    "#0",
    "image",
    "caption",
    "null",
    "1",
    '""',
    "split",
    "lang",
]


def test_damaged_files_give_captions_or_a_message(make):
    rng, outcomes = random.Random(0), set()
    for name, text in list(SAME.items()) * 25:
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(PIECES) + text[at + rng.choice([0, 0, 1, 8, 40]) :]
        try:
            captions = read_captions(make({name: text}))
            outcomes.add(all(c and c == c.strip() for texts in captions.values() for c in texts))
        except LimnerError as error:
            assert name in str(error)
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
