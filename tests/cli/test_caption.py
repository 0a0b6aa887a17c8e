"""The command and its Python call, end to end on the shipped English model."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import limner
from limner.data.datasets import read_dataset
from limner.errors import UsageError

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.jpg"))
COMMAND = [sys.executable, "-m", "limner", "caption"]


@pytest.fixture(scope="module")
def english():
    return limner.load("en")


@pytest.fixture
def folder(tmp_path):
    """The examples, all under the same name."""
    for number, example in enumerate(EXAMPLES):
        (tmp_path / f"photos/{number}").mkdir(parents=True)
        shutil.copy(example, tmp_path / f"photos/{number}/photo.jpg")
    return tmp_path / "photos"


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


def test_a_bad_photo_is_named_and_the_others_are_captioned(folder, texts):
    (folder / "0/ভাঙা.jpg").write_bytes(EXAMPLES[0].read_bytes()[:2000])
    env = os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    run = subprocess.run(
        [*COMMAND, "photos"], cwd=folder.parent, env=env, capture_output=True, encoding="utf-8"
    )
    assert run.stdout.splitlines() == [
        f"{Path(f'photos/{number}/photo.jpg')}\t{text}" for number, text in enumerate(texts)
    ]
    assert "ভাঙা.jpg" in run.stderr and "Traceback" not in run.stderr
    assert run.returncode == 1


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.json", "out.txt"])
def test_score_reads_every_format(tmp_path, english, texts, name):
    limner.CaptionJob(EXAMPLES, english, output=tmp_path / name).run()
    references = {example.name: [text] for example, text in zip(EXAMPLES, texts, strict=True)}
    assert limner.score(tmp_path / name, references)["rouge_l"] == pytest.approx(100)


@pytest.mark.parametrize("name", ["photos/metadata.jsonl", "elsewhere/out.csv"])
def test_train_finds_the_photos_of_a_table(folder, english, texts, name):
    limner.CaptionJob(folder, english, output=folder.parent / name).run()
    records = read_dataset(folder.parent / name)
    found = [(record.photo.path.resolve().parent.name, *record.captions) for record in records]
    assert found == [(str(number), text) for number, text in enumerate(texts)]


def test_finished_photos_are_not_read_again(folder, english):
    job = limner.CaptionJob(folder, english, output=folder / "metadata.jsonl", sidecar="txt")
    assert job.run().captioned == 3
    (folder / "0/photo.jpg").write_bytes(b"It would fail, if it were read.")
    (folder / "1/photo.txt").unlink()
    assert str(job.run()) == "1 captioned, 2 kept as they were"
    assert len(rows((folder / "metadata.jsonl").read_text())) == 3


def test_top_prefix_and_min_confidence(folder, english, capsys):
    options = {"format": "jsonl", "top": 3, "prefix": "ohwx,"}
    limner.CaptionJob(folder, english, **options).run()
    every = rows(capsys.readouterr().out)
    assert [row["file_name"] for row in every] == [f"{number}/photo.jpg" for number in range(3)]
    for row in every:
        found = {each["text"] for each in [row, *row["alternatives"]]}
        assert len(found) > 1 and all(text.startswith("ohwx, ") for text in found)

    least = min(row["confidence"] for row in every) + 0.0001
    summary = limner.CaptionJob(folder, english, min_confidence=least, **options).run()
    assert (summary.captioned, summary.unsure, summary.failed) == (2, 1, 0)
    assert all(row["confidence"] >= least for row in rows(capsys.readouterr().out))


def test_several_languages(folder, english, texts, capsys):
    other = shutil.copytree(english.folder, folder.parent / "other")
    config = json.loads((other / "config.json").read_text("utf-8"))
    (other / "config.json").write_text(json.dumps(config | {"lang": "sco"}))
    limner.CaptionJob(folder / "0", f"en,{other}", format="jsonl", sidecar="txt").run()
    first, second = rows(capsys.readouterr().out)
    assert (first["text"], first["lang"], second["lang"]) == (texts[0], "en", "sco")
    assert (folder / "0/photo.sco.txt").read_text("utf-8") == second["text"] + "\n"


@pytest.mark.parametrize(
    "options",
    [
        {"output": "out.xlsx"},
        {"output": "."},
        {"format": "coco", "model": "en,bn"},
        {"format": "coco", "top": 2},
        {"sidecar": "json"},
        {"sidecar": "txt,"},
        {"lightroom": True},
        {"model": "en,"},
    ],
)
def test_a_wrong_call_is_refused(options):
    with pytest.raises(UsageError):
        limner.CaptionJob(EXAMPLES, **options).run()


@pytest.mark.parametrize("options", [["txt", "--sidecar", "xmp"], ["txt,xmp"]])
def test_both_kinds_of_sidecar_are_written(folder, options):
    (folder / "1/photo.txt").write_text("Mine")
    limner.CaptionJob(folder / "1", sidecar="xmp").run()
    command = [*COMMAND, folder / "0", folder / "1", "--sidecar", *options]
    run = subprocess.run(command, capture_output=True, text=True)
    assert "1 captioned, 1 kept as they were (--overwrite ours|all replaces" in run.stderr
    assert (folder / "0/photo.txt").exists() and (folder / "0/photo.jpg.xmp").exists()


def test_a_threshold_cannot_empty_a_table(folder, english):
    table = folder / "c.csv"
    limner.CaptionJob(folder / "0", english, output=table).run()
    before = table.read_bytes()
    with pytest.raises(UsageError, match="could be lost"):
        limner.CaptionJob(folder, english, output=table, overwrite="ours", min_confidence=1).run()
    assert table.read_bytes() == before


def test_two_models_of_one_language_are_sent_to_compare(english):
    with pytest.raises(UsageError, match="limner compare"):
        limner.CaptionJob(EXAMPLES, ["en", english]).run()


@pytest.mark.parametrize("option", ["--format", "--sidecar", "--overwrite"])
def test_a_wrong_choice_gets_a_plain_message(option):
    run = subprocess.run([*COMMAND, EXAMPLES[0], option, "yes"], capture_output=True, text=True)
    assert run.stderr.startswith(f"limner: {option} is one of ") and run.returncode == 2


def test_a_killed_run_is_finished_by_the_next(tmp_path, english, texts):
    for number in range(30):
        shutil.copy(EXAMPLES[number % 3], tmp_path / f"{number:02}.jpg")
    options = [tmp_path, "--output", tmp_path / "out.json", "--sidecar", "xmp", "--threads", "1"]
    with subprocess.Popen([*COMMAND, *options]) as process:
        while process.poll() is None and not (tmp_path / "01.jpg.xmp").exists():
            time.sleep(0.005)
        process.kill()
    finished = len(list(tmp_path.glob("*.xmp")))
    assert len(json.loads((tmp_path / "out.json").read_text())) >= finished >= 2
    summary = limner.CaptionJob(tmp_path, english, output=options[2], sidecar="xmp").run()
    assert (summary.kept, summary.captioned) == (finished, 30 - finished)
    results = json.loads((tmp_path / "out.json").read_text())
    assert [(row["image_id"], row["caption"]) for row in results] == [*enumerate(texts * 10)]


@pytest.mark.skipif(not hasattr(os, "geteuid"), reason="folders have no modes")
def test_a_read_only_folder_does_not_stop_the_others(folder):
    command = [*COMMAND, folder, "--sidecar", "txt"]
    if os.geteuid() == 0:  # Without these, modes bind root too.
        command = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all", *command]
    (folder / "0").chmod(0o555)
    run = subprocess.run(command, capture_output=True, text=True)
    assert "read-only" in run.stderr and "2 captioned, 1 failed" in run.stderr
    assert (run.returncode, len(list(folder.rglob("*.txt")))) == (1, 2)
