"""A small world that a real model learns in seconds: photos of one colour on another."""

import csv
import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

COLOURS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220), "black": (0, 0, 0)}


def paint(thing, wall, seed):
    random = np.random.default_rng(seed)
    pixels = np.full((32, 32, 3), COLOURS[wall]) + random.integers(0, 20, (32, 32, 3))
    pixels[8:24, 8:24] = COLOURS[thing]
    return Image.fromarray(pixels.astype(np.uint8))


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """A dataset of 60 photos, with `captions.csv`."""
    folder = tmp_path_factory.mktemp("world")
    rows = [("file_name", "caption")]
    pairs = list(itertools.permutations(COLOURS, 2)) * 5
    for seed, (thing, wall) in enumerate(pairs):
        name = f"{thing}-{wall}-{seed}.png"
        paint(thing, wall, seed).save(folder / name)
        rows += [
            (name, f"A {thing} box on the {wall} wall."),
            (name, f"a {thing} box on the {wall} wall ."),
        ]
    with (folder / "captions.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder


@pytest.fixture(scope="session")
def tiny_siglip(tmp_path_factory):
    """A SigLIP of random weights, saved by transformers as the hub's is."""
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import SiglipConfig, SiglipModel

    folder = tmp_path_factory.mktemp("siglip")
    tower = {
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
    }
    torch.manual_seed(0)
    text = tower | {
        "vocab_size": 64,
        "max_position_embeddings": 16,
        "bos_token_id": 1,
        "eos_token_id": 1,
    }
    config = SiglipConfig(
        text_config=text, vision_config=tower | {"image_size": 32, "patch_size": 8}
    )
    SiglipModel(config).save_pretrained(folder)
    words = ["<pad>", "<unk>", *COLOURS, "a", "box", "on", "the", "wall", "crate"]
    tokenizer = Tokenizer(models.WordLevel({w: i for i, w in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


@pytest.fixture(scope="session")
def small(tiny_siglip):
    """Settings for a model that suits the world. Keywords change single tables."""

    def make(**changes):
        tables = {
            "backbone": {"id": str(tiny_siglip), "merge": [[0, 12]]},
            "inputs": {"words": 3},
            "network": {
                "width": 32,
                "heads": 2,
                "feedforward": 64,
                "decoder_layers": 1,
                "dropout": 0.05,
            },
            "text": {"everyday_words": False},
            "training": {"epochs": 20, "learning_rate": 0.01, "grid_dropout": 0.1},
        }
        return {name: tables.get(name, {}) | changes.get(name, {}) for name in tables | changes}

    return make


@pytest.fixture(scope="session")
def tiny_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def own_cache(tiny_cache, monkeypatch):
    """Keeps the features of test photos out of the user's cache."""
    monkeypatch.setenv("LIMNER_CACHE", str(tiny_cache))
    return tiny_cache


@pytest.fixture(scope="session")
def trained_folder(world, small, tiny_cache, tmp_path_factory):
    import limner

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LIMNER_CACHE", str(tiny_cache))
        return limner.train(
            world, output=tmp_path_factory.mktemp("trained"), settings=small(), device="cpu"
        )


@pytest.fixture
def trained(trained_folder, own_cache):
    return trained_folder


@pytest.fixture(scope="session")
def history():
    return lambda folder: json.loads((folder / "history.json").read_text())


@pytest.fixture(scope="session")
def texts(examples):
    """What the shipped English model says of each example photo, in name order."""
    import limner

    return [caption.text for caption in limner.load("en").caption(sorted(examples.glob("*.jpg")))]
