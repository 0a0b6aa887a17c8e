import json
import shutil
from pathlib import Path

import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import limner
from limner.model import folder
from limner.training import loop

FORMAT_1 = Path(__file__).with_name("format-1")
CHECKPOINT = "checkpoint.safetensors"


def progress_of(run):
    with safe_open(run / CHECKPOINT, "np") as file:
        return json.loads(file.metadata()["progress"])


def resume_format_1(output, examples):
    settings = FORMAT_1 / "settings.toml"
    return limner.train(
        FORMAT_1 / "captions.csv", images=examples, settings=settings, output=output, resume=True
    )


def test_a_run_of_format_1_goes_on_with_the_defaults_that_it_began_with(
    examples, tmp_path, history
):
    shutil.copy(FORMAT_1 / CHECKPOINT, tmp_path)
    captioner = limner.load(resume_format_1(tmp_path, examples))
    assert history(tmp_path)[:3] == progress_of(FORMAT_1)["history"]
    assert len(history(tmp_path)) == 40
    assert captioner.settings.backbone.merge == ((1, 160), (3, 120), (5, 96), (8, 64))
    assert next(captioner.caption(examples / "cat.jpg")).text.startswith("A cat")


def test_a_newer_format_is_refused_by_name(examples, tmp_path):
    progress = json.dumps(progress_of(FORMAT_1) | {"format": 99})
    save_file(load_file(FORMAT_1 / CHECKPOINT), tmp_path / CHECKPOINT, {"progress": progress})
    with pytest.raises(limner.LimnerError, match=r"checkpoint\.safetensors.*format 99.*upgrade"):
        resume_format_1(tmp_path, examples)


def test_weights_that_do_not_fit_the_run_are_refused_by_name(examples, tmp_path):
    tensors = load_file(FORMAT_1 / CHECKPOINT)
    tensors["network.bias"] = tensors["network.bias"][:-1]
    save_file(tensors, tmp_path / CHECKPOINT, {"progress": json.dumps(progress_of(FORMAT_1))})
    with pytest.raises(limner.LimnerError, match=r"checkpoint\.safetensors: cannot be used"):
        resume_format_1(tmp_path, examples)


def test_a_run_outlives_the_shipped_model_that_it_started_from(
    trained, world, tmp_path, monkeypatch
):
    shipped = shutil.copytree(trained, tmp_path / "shipped" / "en")
    monkeypatch.setattr(folder, "_SHIPPED", shipped.parent)
    options = {"from_model": "en", "epochs": 1, "device": "cpu"}
    whole = limner.train(world, output=tmp_path / "whole", **options)
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(loop.Trainer, "step", None)
        limner.train(world, output=tmp_path / "cut", **options)
    shutil.copytree(whole, shipped, dirs_exist_ok=True)
    cut = limner.train(world, output=tmp_path / "cut", resume=True, **options)
    assert (cut / "model.safetensors").read_bytes() == (whole / "model.safetensors").read_bytes()
