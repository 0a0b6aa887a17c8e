import json
import re
import shutil
import statistics
import subprocess
import sys

import pytest
from PIL import Image

import limner
from limner.errors import LimnerError, UsageError
from limner.model.folder import find_model

NOUNS = [
    "dog",
    "cat",
    "bus",
    "kite",
    "boat",
    "horse",
    "cake",
    "train",
    "bird",
    "chair",
    "cow",
    "car",
]
REFERENCES = {f"{noun}.png": [f"a {noun} near {noun}s", f"one {noun}"] for noun in NOUNS}


def right_on(count):
    """Predictions that are right for the first `count` photos."""
    return {
        name: texts[0] if number < count else "a thing"
        for number, (name, texts) in enumerate(REFERENCES.items())
    }


@pytest.fixture
def dataset(tmp_path):
    (folder := tmp_path / "set").mkdir()
    for number, name in enumerate(REFERENCES):
        Image.new("RGB", (32, 24), (20 * number, 0, 0)).save(folder / name)
    (folder / "captions.json").write_text(json.dumps(REFERENCES))
    return folder


def test_scores_and_significance():
    systems = {"base": right_on(2), "good": right_on(12), "near": right_on(3), "same": right_on(2)}
    comparison = limner.compare(systems, REFERENCES)
    for system in comparison.systems:
        alone = limner.score(systems[system.name], REFERENCES)
        assert system.mean("cider") == pytest.approx(alone["cider"])
        assert system.intervals == alone.intervals
    # Ten images differ, all one way: 2 of 1,024 swaps are as large. Holm triples that.
    assert comparison.p_values["good"]["cider"] == pytest.approx(3 * 2 / 1024, abs=0.003)
    assert comparison.p_values["near"]["cider"] == comparison.p_values["same"]["cider"] == 1


def test_runs_with_one_name_give_a_mean_and_a_deviation(tmp_path):
    runs = [right_on(count) for count in (9, 10, 12)]
    systems = [("base", right_on(0)), ("base", right_on(1)), *(("ours", run) for run in runs)]
    comparison = limner.compare(systems, REFERENCES, output=tmp_path / "table.md")
    values = [limner.score(run, REFERENCES)["bleu4"] for run in runs]
    mean, deviation = statistics.mean(values), statistics.stdev(values)
    assert f"**{mean:.1f} ± {deviation:.1f}**" in (tmp_path / "table.md").read_text("utf-8")
    low, high = comparison.systems[1].intervals["bleu4"]
    assert low < mean < high
    assert comparison.p_values["ours"]["bleu4"] < 0.01


def test_systems_are_scored_on_the_images_they_share(caplog):
    part = dict(list(right_on(12).items())[:5])
    whole, partial = limner.compare({"whole": right_on(5), "part": part}, REFERENCES).systems
    assert whole.mean("cider") == partial.mean("cider")
    assert "5 images that all have (whole has 12, part has 5)" in caplog.text
    with pytest.raises(LimnerError, match="no image in common"):
        limner.compare({"one": {"dog.png": "a"}, "other": {"cat.png": "a"}}, REFERENCES)


@pytest.mark.parametrize("systems", [["en", ("en", "a.json")], ["a.json", "./a.json"]])
def test_two_systems_cannot_have_one_name(systems):
    with pytest.raises(UsageError, match="given twice"):
        limner.compare(systems, REFERENCES)


def test_extra_metrics_are_checked_before_any_work(tmp_path, monkeypatch):
    absent = tmp_path / "absent.csv"
    with pytest.raises(UsageError, match="choose from meteor, spice, siglip"):
        limner.compare(["en"], absent, extra=["clip"])
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(LimnerError, match="METEOR needs"):
        limner.evaluate(absent, extra=["meteor"])


def test_the_siglip_score_needs_the_photos():
    with pytest.raises(LimnerError, match="needs every photo"):
        limner.compare({"run": right_on(1)}, REFERENCES, extra=["siglip"])


def test_a_split_narrows_prediction_files(dataset):
    (dataset / "test.txt").write_text("dog.png\ncat.png\n")
    (dataset / "train.txt").write_text("\n".join(list(REFERENCES)[2:]))
    comparison = limner.compare({"all": right_on(12)}, dataset, split="test")
    assert [image.id for image in comparison.images] == ["dog.png", "cat.png"]


def test_names_and_captions_stay_text_in_every_format(dataset, tmp_path):
    name = r"<i>a|b</i> 5% \x_"
    systems = {name: right_on(12), "other": right_on(11) | {"car.png": "<script>x</script>"}}
    limner.compare(systems, dataset, output=tmp_path / "out", rating_sheet=tmp_path / "rate.html")
    md, tex, html = (
        (tmp_path / "out" / f"report.{suffix}").read_text("utf-8")
        for suffix in ("md", "tex", "html")
    )
    assert r"| \<i>a\|b\</i> 5% \\x\_ |" in md
    assert r"$<$i$>$a$|$b$<$/i$>$ 5\% \textbackslash{}x\_ &" in tex
    assert tex.isascii()
    assert "<i>" not in html and "<script" not in html
    assert "<script>x" not in (tmp_path / "rate.html").read_text("utf-8")
    assert html.count('src="data:image/jpeg') == html.count("src=") == 12
    assert "car.png" in html.partition("Worst cases")[2].partition("<h2>")[0]


def test_a_report_replaces_a_report_and_nothing_else(tmp_path):
    for count in (1, 12):
        limner.compare({f"run{count}": right_on(count)}, REFERENCES, output=tmp_path)
    assert "run12" in (tmp_path / "report.tex").read_text()
    (paper := tmp_path / "paper.tex").write_text("my paper")
    with pytest.raises(LimnerError, match="not a report"):
        limner.compare({"run": right_on(1)}, REFERENCES, output=paper)
    assert paper.read_text() == "my paper"


def test_the_rating_sheet_is_blind_and_its_key_unblinds_it(dataset, tmp_path):
    styled = {name: f"{text.capitalize()}." for name, text in right_on(12).items()}
    systems = {"alpha": right_on(2), "omega": styled}
    limner.compare(systems, dataset, rating_sheet=tmp_path / "rate.html")
    sheet = (tmp_path / "rate.html").read_text("utf-8")
    key = json.loads((tmp_path / "rate.key.json").read_text())
    assert not re.search(r"alpha|omega|\.png", re.sub('src="[^"]*"', "", sheet))

    shown = {item: text for text, item in re.findall(r'<li><p.*?>(.*?)</p>.*?name="(c\d+)"', sheet)}
    assert (len(key), len(shown)) == (24, 22)  # the systems agree on two photos
    for row in key:
        assert shown[row["item"]] == systems[row["system"]][row["image"]].lower().rstrip(".")
    assert [row["image"] for row in key[::2]] != list(REFERENCES)
    assert {row["system"] for row in key[::2]} == {"alpha", "omega"}

    limner.compare(systems, dataset, rating_sheet=tmp_path / "rate.html")
    with pytest.raises(LimnerError, match="exists and differs"):
        limner.compare(systems, dataset, rating_sheet=tmp_path / "rate.html", seed=1)
    with pytest.raises(LimnerError, match="needs the photos"):
        limner.compare(systems, REFERENCES, rating_sheet=tmp_path / "other.html")


def test_models_that_differ_only_in_seed_share_a_row(dataset, tmp_path):
    (dataset / "test.txt").write_text("dog.png\ncat.png\nbus.png\n")
    (dataset / "train.txt").write_text("\n".join(list(REFERENCES)[3:]))
    (dataset / "bus.png").write_bytes(b"cut short")
    changes = {
        "run-seed1": {"seed": 1},
        "run-seed2": {"seed": 2},
        "long": {"seed": 3, "epochs": 99},
    }
    for name, change in changes.items():
        path = shutil.copytree(find_model("en"), tmp_path / name) / "config.json"
        config = json.loads(path.read_bytes())
        config["settings"]["training"] |= change
        path.write_text(json.dumps(config))

    systems = [("file", right_on(12)), *(tmp_path / name for name in changes)]
    comparison = limner.compare(systems, dataset, output=tmp_path / "table.md")
    rows = [(system.name, len(system.runs)) for system in comparison.systems]
    assert rows == [("file", 1), ("run", 2), ("long", 1)]
    assert [image.id for image in comparison.images] == ["dog.png", "cat.png"]
    assert [failure.name for failure in comparison.failures] == [str(dataset / "bus.png")]
    run = comparison.systems[2].runs[0]
    assert dict(run.scores) == dict(limner.evaluate(dataset, "en").scores)
    assert run.photos_per_second > 0
    assert f" {run.megabytes:.1f} |" in (tmp_path / "table.md").read_text("utf-8")


def test_the_command(dataset, tmp_path):
    for count, folder in enumerate("abc"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "out.json").write_text(json.dumps(right_on(count)))
    systems = ["a/out.json", "b/out.json", "mine=c/out.json"]
    command = [sys.executable, "-m", "limner", "compare", *systems, "--references", dataset]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True)
    names = re.findall(r"^\| (\S+)", done.stdout, re.MULTILINE)
    assert names[2:5] == ["a/out.json", "b/out.json", "mine"]
