import json
import subprocess
import sys

from PIL import Image

import limner


def run(*arguments):
    command = [sys.executable, "-m", "limner", "check", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def dataset(folder, rows):
    for name, shade in {"a": 0, "b": 100, "c": 200, "copy": 100}.items():
        Image.new("L", (8, 8), shade).save(folder / f"{name}.png")
    (folder / "cut.png").write_bytes((folder / "a.png").read_bytes()[:45])
    path = folder / "captions.csv"
    path.write_text("\n".join(["image,caption,split", *rows]), "utf-8")
    return path


def test_a_clean_dataset(tmp_path):
    path = dataset(
        tmp_path, ["a.png,একটি গরু,train", "a.png,মাঠে একটি গরু আছে,train", "b.png,গরু,test"]
    )
    result = run(path, "--json")
    assert (result.returncode, result.stderr) == (0, "")
    report = json.loads(result.stdout)
    [summary] = report["datasets"]
    assert (summary["photos"], summary["captions"], summary["words"]) == (2, 3, [1, 2, 4])
    assert summary["scripts"] == {"Bengali": 1.0}
    assert report["splits"] == {"train": 1, "validation": 0, "test": 1}
    assert "No problems found" in str(limner.check(path))


def test_every_problem_is_shown(tmp_path):
    rows = [f"{name}.png,A dog,train" for name in ("a", "copy", "cut", "gone")]
    result = run(dataset(tmp_path, [*rows, "b.png,A cat,test", "c.png,,train"]))
    assert result.returncode == 1
    assert "Training would use: train 1, validation 0, test 1" in result.stdout
    problems = result.stdout.partition("Problems")[2].strip().splitlines()
    expected = {
        "empty": "c.png",
        "missing": "gone.png",
        "unreadable": "cut.png",
        "also in test": "copy.png",
    }
    for line, (cause, name) in zip(problems, expected.items(), strict=True):
        assert cause in line
        assert name in line


def test_an_unusable_dataset_gets_a_message(tmp_path):
    result = run(tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith(f"limner: {tmp_path}: no captions found")
