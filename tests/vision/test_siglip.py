import numpy as np
import pytest
import torch
from PIL import Image
from transformers import SiglipModel

from limner.vision import merging, tuned
from limner.vision.backbones import describe_backbone
from limner.vision.opening import open_encoder
from limner.vision.sentences import embed_texts
from limner.vision.settings import Backbone
from limner.vision.siglip import VisionTower, load_tower
from limner.vision.tuned import TunedEncoder, tower_graph


def test_both_towers_agree_with_transformers(tiny_siglip):
    backbone = describe_backbone(str(tiny_siglip))
    pixels = torch.randint(256, (2, 32, 32, 3), dtype=torch.uint8, generator=torch.manual_seed(0))
    tokens = torch.tensor([[6, 2, 7] + [0] * 13])
    with torch.no_grad():
        theirs = SiglipModel.from_pretrained(tiny_siglip)(
            tokens, pixels.permute(0, 3, 1, 2) / 127.5 - 1
        )
    pooled, grid, _ = load_tower(VisionTower, backbone)(pixels)
    assert torch.allclose(pooled, theirs.image_embeds, atol=1e-4)
    assert torch.allclose(grid, theirs.vision_model_output.last_hidden_state, atol=1e-4)
    ((_, text),) = embed_texts(backbone, ["A red box"])
    assert text["pooled"] @ theirs.text_embeds[0].numpy() > 0.999


def test_merging_loses_no_token_even_among_identical_ones():
    members = merging.assign(torch.ones(9, 4), torch.full((9,), 1 / 9), 4)
    assert members.sum(0).tolist() == [1] * 9
    assert members.sum(1).min() >= 1


@pytest.mark.parametrize("bits", [7, 8])
def test_the_real_encoder_survives_quantising(bits, examples, monkeypatch):
    usable = min(bits, tuned.exact_weight_bits())
    monkeypatch.setattr(tuned, "exact_weight_bits", lambda: usable)
    pixels = [np.array(Image.open(p).resize((224, 224))) for p in sorted(examples.glob("*.jpg"))]
    fast = TunedEncoder(Backbone(), tower_graph(Backbone())).encode(pixels)
    exact = open_encoder(Backbone(), "cpu", exact=True).encode(pixels)
    assert min(a["pooled"] @ b["pooled"] for a, b in zip(fast, exact, strict=True)) > 0.95


def test_a_converted_encoder_that_was_cut_short_is_made_again(tiny_siglip, own_cache):
    backbone = describe_backbone(str(tiny_siglip))
    graph, pixels = tower_graph(backbone), [np.zeros((32, 32, 3), np.uint8)]
    before = TunedEncoder(backbone, graph).encode(pixels)
    for path in own_cache.glob("encoders/*.onnx"):
        path.write_bytes(path.read_bytes()[:1000])
    assert np.array_equal(
        TunedEncoder(backbone, graph).encode(pixels)[0]["grid"], before[0]["grid"]
    )
