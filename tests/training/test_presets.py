"""The papers' models, on real architectures with untrained weights."""

import json

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers
from torchvision.models import get_model
from transformers import (
    BertConfig,
    BertModel,
    DetrConfig,
    DetrForObjectDetection,
    DetrImageProcessor,
    ResNetConfig,
)

import limner
from limner.text.pretrained import pretrained_tokenizer
from limner.vision.backbones import describe_backbone
from limner.vision.detectors import detector_labels
from limner.vision.opening import open_encoder
from limner.vision.settings import Detector

pytestmark = pytest.mark.usefixtures("own_cache")


def save_timm(name, folder):
    torch.manual_seed(0)
    model = timm.create_model(name)
    timm.models._hub.save_for_hf(model, folder, safe_serialization=True)
    return str(folder)


@pytest.fixture(scope="module")
def cnn(tmp_path_factory):
    return save_timm("test_resnet", tmp_path_factory.mktemp("cnn"))


@pytest.fixture(scope="module")
def detr(tmp_path_factory):
    folder = tmp_path_factory.mktemp("detr")
    stem = ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 8], depths=[1, 1], out_features=["stage2"]
    )
    sizes = {"d_model": 32, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32, "num_queries": 4}
    torch.manual_seed(0)
    config = DetrConfig(
        backbone_config=stem,
        encoder_layers=1,
        decoder_layers=1,
        id2label={0: "Box", 1: "wall"},
        **sizes,
    )
    DetrForObjectDetection(config).save_pretrained(folder)
    DetrImageProcessor().save_pretrained(folder)
    return str(folder)


def run(world, small, folder, preset, cnn, **tables):
    settings = small(training={"epochs": 12}, **tables) | {"backbone": {"id": cnn, "size": 64}}
    if "inputs" not in tables:
        del settings["inputs"]
    return limner.train(world, output=folder, preset=preset, settings=settings)


@pytest.mark.parametrize(
    ("preset", "network"),
    [
        ("cnn-transformer", {}),
        ("attention-rnn", {}),
        ("merge-lstm", {}),
        ("merge-lstm", {"word_encoder": "cnn"}),
        ("merge-lstm", {"image_entry": "both"}),
        ("merge-lstm", {"word_encoder": "bilstm", "image_entry": "inject"}),
    ],
)
def test_a_preset_learns(preset, network, world, small, cnn, tmp_path, caplog):
    folder = run(world, small, tmp_path, preset, cnn, network=network)
    assert limner.evaluate(world, folder).scores["bleu1"] > 80
    assert "these are training scores" in caplog.text


def test_dual_modal(world, small, cnn, detr, tmp_path):
    detector = {"id": detr, "size": 32, "threshold": 0}
    folder = run(world, small, tmp_path, "dual-modal", cnn, detector=detector)
    explanation = limner.load(folder).explain(next(world.glob("red-blue*")))
    assert (
        explanation.caption.text == "Red box on the blue wall."
    )  # The paper drops single letters.
    assert len(explanation.regions) == 4
    assert {region.label for region in explanation.regions} == set(explanation.caption.words)


@pytest.mark.parametrize("inputs", [{"grid": False, "objects": False}, {"grid": False, "words": 0}])
def test_inputs_can_be_switched_off(inputs, world, small, cnn, detr, tmp_path):
    detector = {"id": detr, "size": 32, "threshold": 0}
    captioner = limner.load(
        run(world, small, tmp_path, "dual-modal", cnn, detector=detector, inputs=inputs)
    )
    explanation = captioner.explain(next(world.glob("*.png")))
    assert explanation.caption.text.endswith("wall.")
    assert explanation.regions
    assert not explanation.words[0].attention.any()


def test_faster_rcnn(tmp_path):
    name = "fasterrcnn_mobilenet_v3_large_320_fpn"
    torch.manual_seed(0)
    save_file(get_model(name, weights_backbone=None).state_dict(), tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps({"architecture": name}))
    detector = Detector(str(tmp_path), size=128, objects=5, threshold=0)
    pixels = np.random.default_rng(0).integers(256, size=(128, 128, 3), dtype=np.uint8)
    (features,) = open_encoder(detector, "cpu").encode([pixels])
    assert features["objects"].shape == (5, 1024)
    assert (features["labels"] > 0).all()
    assert (features["boxes"][:, 2:] > features["boxes"][:, :2]).all()
    assert detector_labels(detector)[1] == "person"


@pytest.mark.parametrize(
    ("name", "grid"),
    [
        ("test_vit", (64, 64)),
        ("vgg16", (49, 512)),
        ("inception_v4", (64, 1536)),
        ("swin_tiny_patch4_window7_224", (49, 768)),
    ],
)
def test_any_timm_backbone_gives_a_grid(name, grid, tmp_path):
    backbone = describe_backbone(save_timm(name, tmp_path))
    (features,) = open_encoder(backbone, "cpu").encode(
        [np.zeros((backbone.size, backbone.size, 3), np.uint8)]
    )
    assert features["grid"].shape == grid
    (tmp_path / "model.safetensors").unlink()


def test_pretrained_tokenizer_and_embeddings_write_bangla(world, small, cnn, tmp_path):
    names = {"red": "লাল", "green": "সবুজ", "blue": "নীল", "black": "কালো"}
    pieces = ["<unk>", "▁", "▁বাক্স", "▁আছে", "র্যাব", *(f"▁{word}" for word in names.values())]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], 0))
    tokenizer.add_special_tokens(["<unk>"])
    tokenizer.normalizer = normalizers.Nmt()
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    shape = {
        "hidden_size": 12,
        "num_attention_heads": 1,
        "num_hidden_layers": 1,
        "intermediate_size": 4,
    }
    BertModel(BertConfig(vocab_size=len(pieces), **shape)).save_pretrained(tmp_path / "bert")
    tokenizer.save(str(tmp_path / "bert" / "tokenizer.json"))
    assert "র্যাব" in pretrained_tokenizer(str(tmp_path / "bert")).encode("র\u200d্যাব").tokens
    rows = [
        {"filename": p.name, "caption": [f"{names[p.name.split('-')[0]]} বাক্স আছে ।"]}
        for p in world.glob("*.png")
    ]
    (tmp_path / "captions.json").write_text(json.dumps(rows))
    settings = small() | {"backbone": {"size": 64}, "inputs": {}}
    folder = limner.train(
        tmp_path / "captions.json",
        images=world,
        output=tmp_path / "model",
        lang="bn",
        preset="cnn-transformer",
        backbone=cnn,
        embeddings=str(tmp_path / "bert"),
        settings=settings,
    )
    captioner = limner.load(folder)
    assert captioner.settings.network.embedding_width == 12
    assert next(captioner.caption(world.glob("red-*"))).text == "লাল বাক্স আছে।"
