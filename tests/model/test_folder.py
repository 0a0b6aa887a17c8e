import hashlib
import json
import shutil
from pathlib import Path

import onnx
import pytest

import limner


@pytest.fixture
def copy(trained, tmp_path):
    return Path(shutil.copytree(trained, tmp_path / "moved"))


def change_config(folder, change):
    config = json.loads((folder / "config.json").read_text())
    change(config)
    (folder / "config.json").write_text(json.dumps(config))


def test_a_moved_folder_works(copy, world):
    assert next(limner.load(copy).caption(world)).text.endswith("wall.")


@pytest.mark.parametrize("engine", ["tuned", "float32"])
def test_a_folder_of_format_1_opens(engine, examples):
    captioner = limner.load(Path(__file__).with_name("format-1"), engine=engine)
    texts = [caption.text for caption in captioner.caption(examples)]
    assert texts == ["An astronaut beside a flag.", "A cat looks up.", "A cup of coffee."]


def test_a_newer_format_is_refused_by_name(copy):
    change_config(copy, lambda config: config.update(format=99, unknown=1))
    with pytest.raises(limner.LimnerError, match=r"format 99.*upgrade"):
        limner.load(copy)


@pytest.mark.parametrize(
    "name", ["config.json", "model.safetensors", "tokenizer.json", "step.onnx"]
)
def test_a_damaged_or_missing_file_is_named(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-20])
    with pytest.raises(limner.LimnerError, match=name):
        limner.load(copy)
    (copy / name).unlink()
    with pytest.raises(limner.LimnerError, match=name):
        limner.load(copy)


def test_another_models_tokenizer_is_noticed(copy):
    shutil.copy(limner.load("en").folder / "tokenizer.json", copy)
    with pytest.raises(limner.LimnerError, match=r"tokenizer\.json.*does not belong"):
        limner.load(copy)


def loop(graph):
    graph.node[0].op_type = "Loop"


def outside(graph):
    graph.initializer[0].external_data.add(key="location", value="elsewhere")


@pytest.mark.parametrize(("change", "message"), [(loop, "Loop"), (outside, "outside itself")])
def test_a_graph_may_only_do_arithmetic(copy, change, message):
    model = onnx.load(copy / "step.onnx")
    change(model.graph)
    content = model.SerializeToString()
    (copy / "step.onnx").write_bytes(content)
    checksum = {"step.onnx": hashlib.sha256(content).hexdigest()}
    change_config(copy, lambda config: config["checksums"].update(checksum))
    with pytest.raises(limner.LimnerError, match=message):
        limner.load(copy, device="cpu")


def test_an_unknown_model_lists_the_shipped_ones():
    with pytest.raises(limner.LimnerError, match=r"xx: not a shipped model \(.*en"):
        limner.load("xx")


def test_a_folder_holds_no_sentence_and_its_graphs_no_path(trained):
    for file in trained.iterdir():
        assert b"box on the" not in file.read_bytes()
    for file in trained.glob("*.onnx"):
        assert b".py" not in file.read_bytes()
