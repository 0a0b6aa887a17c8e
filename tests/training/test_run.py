import json
import logging
import os
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file

import limner
from limner.errors import UsageError
from limner.training import loop, wording

pytestmark = pytest.mark.usefixtures("own_cache")
# A recurrent decoder has no graphs to export, which would be most of these tests' time.
QUICK = {"decoder": "attention"}


class Killed(BaseException):
    pass


@pytest.mark.parametrize("steps", [3, 16, 27])
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(
    steps, world, small, tmp_path, monkeypatch
):
    options = {"settings": small(network=QUICK), "epochs": 2, "self_critical": 2, "device": "cpu"}
    whole = limner.train(world, output=tmp_path / "whole", **options)
    taken, step = iter(range(steps)), loop.Trainer.step

    def dying(*arguments):
        if next(taken, None) is None:
            raise Killed
        step(*arguments)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(loop.Trainer, "step", dying)
        patch.setattr(loop, "_SAVE_SECONDS", 0)
        limner.train(world, output=tmp_path / "cut", **options)
    with pytest.raises(UsageError, match="--resume"):
        limner.train(world, output=tmp_path / "cut", **options)
    with pytest.raises(UsageError, match="other data or settings"):
        limner.train(world, output=tmp_path / "cut", resume=True, seed=5, **options)
    cut = limner.train(world, output=tmp_path / "cut", resume=True, **options)
    assert (cut / "model.safetensors").read_bytes() == (whole / "model.safetensors").read_bytes()
    assert not (cut / "checkpoint.safetensors").exists()


def test_the_output_never_destroys_anything(trained, world, tmp_path):
    before = {file: file.read_bytes() for file in trained.iterdir()}
    with pytest.raises(UsageError, match="already holds a model"):
        limner.train(world, output=trained)
    limner.train(world, output=trained, resume=True)
    assert {file: file.read_bytes() for file in trained.iterdir()} == before
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(UsageError, match="other files"):
        limner.train(world, output=tmp_path, resume=True)


def test_the_folder_records_the_run(trained, history):
    config = json.loads((trained / "config.json").read_text())
    assert (config["lang"], config["settings"]["training"]["batch_size"]) == ("en", 8)
    assert history(trained)[-1]["loss"] < history(trained)[0]["loss"] / 5
    assert "<svg" in (trained / "curves.svg").read_text()


@pytest.mark.parametrize(("photos", "kept"), [(199, 3), (200, 2)])
def test_only_enough_validation_photos_choose_the_checkpoint(
    photos, kept, world, small, tmp_path, monkeypatch
):
    states, scores = [], iter([10.0, 30.0, 20.0])
    validate = loop.Trainer._validate

    def watched(trainer):
        trainer.objectives.corpus.validation = [None] * photos
        states.append(trainer.network.arrays())
        return validate(trainer)

    monkeypatch.setattr(loop.Trainer, "_validate", watched)
    monkeypatch.setattr(loop, "validation_cider", lambda *_: next(scores))
    folder = limner.train(world, output=tmp_path, settings=small(network=QUICK), epochs=3)
    assert np.array_equal(load_file(folder / "model.safetensors")["bias"], states[kept - 1]["bias"])


def test_self_critical_training_raises_the_reward(world, small, tmp_path, history):
    settings = small(network=QUICK, training={"self_critical_rate": 0.003})
    rows = history(
        limner.train(world, output=tmp_path, settings=settings, epochs=4, self_critical=8)
    )
    assert rows[4]["stage"] == "self-critical"
    assert rows[-1]["loss"] < rows[4]["loss"] - 0.3


def test_fine_tuning_learns_new_words(trained, world, tmp_path):
    captions = (world / "captions.csv").read_text().replace("box", "crate")
    (tmp_path / "crates.csv").write_text(captions)
    faster = {"training": {"learning_rate": 0.005}}
    folder = limner.train(
        tmp_path / "crates.csv",
        images=world,
        from_model=trained,
        output=tmp_path / "new",
        settings=faster,
    )
    (caption,) = limner.load(folder).caption(next(world.glob("red-blue*")))
    assert caption.text == "A red crate on the blue wall."
    with pytest.raises(UsageError, match="keeps the model's shape"):
        limner.train(world, from_model=trained, preset="merge-lstm", output=tmp_path / "other")


@pytest.mark.parametrize("mixed", [False, True])
def test_sentences_alone_or_beside_photos(mixed, world, small, tmp_path):
    sentences = [f"{size} {thing} আছে।" for size in ("বড়", "ছোট") for thing in ("নৌকা", "গাছ", "নদী")]
    (tmp_path / "sentences.txt").write_text("\n".join(sentences * 10), encoding="utf-8")
    data = [tmp_path / "sentences.txt", *[world] * mixed]
    folder = limner.train(
        data,
        output=tmp_path / "model",
        lang="BN",
        unlabelled=world,
        settings=small(),
        self_critical=1,
    )
    captioner = limner.load(folder)
    text = next(captioner.caption(world)).text
    assert captioner.lang == "bn"
    assert captioner.settings.inputs.grid == mixed
    assert "box" in text if mixed else text.endswith("আছে।")


@pytest.mark.parametrize("caption", ["una caja roja sobre una pared", "একটি লাল বাক্স আছে"])
def test_another_language_must_be_named(caption, trained, world, tmp_path):
    rows = "".join(f"{path.name},{caption}\n" for path in world.glob("*.png"))
    (tmp_path / "es.csv").write_text(f"file_name,caption\n{rows}", encoding="utf-8")
    with pytest.raises(UsageError, match="--lang"):
        limner.train(tmp_path / "es.csv", images=world, from_model=trained, output=tmp_path / "es")


def test_a_model_of_sentences_can_learn_another_language_from_photos(world, tmp_path, monkeypatch):
    monkeypatch.delenv("LIMNER_CACHE")  # The real encoder is already in the usual one.
    folder = limner.train(world, from_model="bn", lang="en", output=tmp_path, epochs=3)
    assert "box" in next(limner.load(folder).caption(world)).text
    assert not load_file(folder / "model.safetensors")["words.untaught"].any()


def test_everyday_words_are_untaught_if_they_can_be_spelled(world, small, tmp_path, monkeypatch):
    monkeypatch.setattr(wording, "everyday_words", lambda _: ["Box", "kettle", "zebra"])
    settings = small(network=QUICK, text={"everyday_words": True})
    folder = limner.train(world, output=tmp_path, settings=settings, epochs=1)
    words = json.loads((folder / "words.json").read_text())
    untaught = load_file(folder / "model.safetensors")["words.untaught"]
    assert "zebra" in words
    assert [word for word, mark in zip(words, untaught, strict=True) if mark] == ["kettle"]


def test_two_processes_follow_one(world, small, tmp_path, history):
    """The batch is large enough that one process, too, takes it in two parts."""
    rows = (world / "captions.csv").read_text().splitlines()
    more = [f"{row} {word}" for row in rows[1:] for word in ("today", "again")]
    (tmp_path / "long.csv").write_text("\n".join([rows[0], *more]))
    settings = small(network=QUICK, training={"batch_size": 30, "epochs": 4})
    options = {"images": str(world), "settings": settings, "device": "cpu"}
    one = limner.train(tmp_path / "long.csv", output=tmp_path / "one", **options)
    (tmp_path / "run.py").write_text(
        "import limner, os\nfrom limner.training.loop import Trainer\n"
        "step = Trainer.step\n"
        "def dying(self, *arguments):\n"
        "    if os.environ['DIE'] and len(self.progress.history) == 2: raise SystemExit(3)\n"
        "    step(self, *arguments)\n"
        "Trainer.step = dying\n"
        f"limner.train({str(tmp_path / 'long.csv')!r}, output={str(tmp_path / 'two')!r}, "
        f"resume=True, **{options!r})"
    )
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        *loopback,
        "--nproc-per-node=2",
        tmp_path / "run.py",
    ]
    places = os.environ | {
        "LIMNER_CACHE": str(tmp_path / "cache"),
        "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0",
    }
    assert subprocess.run(command, env=places | {"DIE": "1"}, capture_output=True).returncode
    assert (tmp_path / "two" / "checkpoint.safetensors").exists()
    subprocess.run(command, env=places | {"DIE": ""}, check=True)
    losses = [[row["loss"] for row in history(folder)] for folder in (one, tmp_path / "two")]
    assert losses[1] == pytest.approx(losses[0], rel=2e-3)
    assert sorted(p.name for p in (tmp_path / "two").iterdir()) == sorted(
        p.name for p in one.iterdir()
    )


def test_an_unreadable_photo_is_named_and_left_out(world, small, tmp_path, caplog):
    (tmp_path / "broken.png").write_bytes(b"\x89PNG")
    (tmp_path / "broken.txt").write_text("A broken photo.")
    with caplog.at_level(logging.WARNING, "limner"):
        limner.train(
            [world, tmp_path], output=tmp_path / "model", settings=small(network=QUICK), epochs=1
        )
    assert "broken.png" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[network]\nwidht = 3", "widht"),
        ("[network]\nwidth = 30", "multiple of heads"),
        ("[training]\nepochs = -1", r"training\.epochs"),
        ('preset = "big"', "no preset 'big'"),
        ("[inputs]\nobjects = true", "needs a detector"),
        ("[inputs]\ngrid = false\npooled = false\nwords = 0", "every input"),
        ("width =", r"settings\.toml"),
    ],
)
def test_bad_settings_are_explained(text, message, world, tmp_path):
    (tmp_path / "settings.toml").write_text(text)
    with pytest.raises(limner.LimnerError, match=message):
        limner.train(world, output=tmp_path / "model", settings=tmp_path / "settings.toml")
    assert not (tmp_path / "model").exists()


def test_added_words_can_be_seen(trained, world, tmp_path):
    grown = limner.load(
        limner.add_words(trained, ["Crate", "crate", "żubr"], output=tmp_path / "grown")
    )
    lexicon = grown.writer.lexicon
    assert lexicon.words[-2:] == ["Crate", "żubr"]
    assert lexicon.decode([lexicon.size], [len(lexicon.words) - 1]) == "żubr"
    assert next(grown.caption(world)).text.endswith("wall.")
    untaught = load_file(grown.folder / "model.safetensors")["words.untaught"]
    assert untaught.tolist() == [0] * (len(lexicon.words) - 2) + [1, 1]


def test_a_glossary_gives_words_their_vectors_and_stays_with_the_model(world, small, tmp_path):
    settings = small(network=QUICK, text={"glossary": {"wall": "crate", "the": ""}})
    first = limner.train(world, output=tmp_path / "first", settings=settings, epochs=1)
    more = {"text": {"glossary": {"Box": "red"}}}
    second = limner.train(
        world, output=tmp_path / "second", from_model=first, settings=more, epochs=1
    )
    grown = limner.load(limner.add_words(second, ["Kiste = crate"], output=tmp_path / "grown"))
    words = grown.writer.lexicon.words
    table = load_file(grown.folder / "model.safetensors")["words.vectors.table"]
    assert "the" not in words
    assert np.array_equal(table[words.index("wall")], table[words.index("Kiste")])
    assert grown.settings.text.glossary == {
        "wall": "crate",
        "the": "",
        "box": "red",
        "kiste": "crate",
    }
    # A known word takes a new gloss, and training keeps synonyms that were added.
    again = limner.add_words(grown.folder, ["red=crate"], output=tmp_path / "again")
    last = limner.load(limner.train(world, output=tmp_path / "last", from_model=again, epochs=1))
    table = load_file(last.folder / "model.safetensors")["words.vectors.table"]
    assert last.writer.lexicon.words == words
    assert np.array_equal(table[words.index("red")], table[words.index("Kiste")])
