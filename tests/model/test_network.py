import pytest
import torch

from limner.model.folder import FORMAT, Config, Model
from limner.model.network import Network
from limner.model.settings import Settings
from limner.text.lexicon import Lexicon
from limner.text.style import learn_style
from limner.text.tokenizer import learn_tokenizer
from limner.training.batches import pack

SHAPES = {"pooled": (8,), "grid": (4, 8), "objects": (3, 6), "boxes": (3, 4)}


def network_of(**tables):
    tables["network"] = {"width": 16, "heads": 2, "feedforward": 16} | tables.get("network", {})
    tables["inputs"] = {"words": 3} | tables.get("inputs", {})
    lexicon = Lexicon(
        learn_tokenizer(["a red box on a wall"] * 2, 50), ["red", "box", "red box", "bed"]
    )
    config = Config(
        FORMAT, "en", Settings().changed(tables), learn_style(["a"], [[1]], set()), SHAPES
    )
    torch.manual_seed(0)
    network = Network(Model(config, lexicon)).eval()
    network.scenes.centres.fill(torch.randn(2, 8))
    if "detector" not in tables:
        network.words.vectors.fill(torch.randn(4, 8))
    features = {name: torch.randn(1, *shape) for name, shape in SHAPES.items()}
    return network, features | {"labels": torch.tensor([[1, 1, -1]])}


@pytest.mark.parametrize(
    "tables",
    [
        {},
        {"network": {"norm": "post", "adaptive_span": True}, "inputs": {"positions": True}},
        {"detector": {}, "inputs": {"objects": True, "grid": False}},
        {"network": {"embedding_width": 6}, "inputs": {"pointer": False}},
        {"network": {"decoder": "attention"}},
        {"network": {"decoder": "merge"}},
        {"network": {"decoder": "merge", "word_encoder": "cnn", "image_entry": "both"}},
        {"network": {"decoder": "merge", "word_encoder": "bilstm", "image_entry": "inject"}},
    ],
)
def test_stepping_with_the_cache_equals_training_on_packed_captions(tables):
    """So no caption sees its own future, or the caption beside it."""
    network, features = network_of(**tables)
    context = network.encode(features, network.see(features))
    captions = [[3, 4, 5, 2, 6], [7, 3]]
    rows = pack([captions], 0, torch.device("cpu"))
    whole = network(rows.tokens, rows.positions, context).log_softmax(-1)[0]
    stepped = []
    for caption in captions:
        state = network.start(context, 1)
        for token in [0, *caption]:
            state, outputs = network.step(torch.tensor([[token]]), context, state)
            stepped.append(outputs["scores"][0, 0])
    assert torch.allclose(torch.stack(stepped).exp(), whole[: len(stepped)].exp(), atol=1e-5)


def test_a_hidden_word_can_only_be_copied():
    network, features = network_of()
    sight = network.see(features)
    context = network.encode(features, sight, torch.ones(1, 3, dtype=torch.bool))
    chances = network.step(torch.tensor([[0]]), context, network.start(context, 1))[1][
        "scores"
    ].exp()
    known = network.word_tokens[sight["words"][0]]
    assert chances[0, 0, known[known >= 0]].sum() == 0
    assert chances[0, 0, network.size :].min() > 0


def test_each_detected_label_is_seen_once():
    network, features = network_of(detector={})
    sight = network.see(features)
    assert sight["words"][sight["sure"]].tolist() == [1]
    assert sight["scores"][0, 0] == 2


def test_the_span_is_learned():
    network, features = network_of(network={"adaptive_span": True})
    rows = pack([[list(range(1, 12))]], 0, torch.device("cpu"))
    logits = network(rows.tokens, rows.positions, network.encode(features, network.see(features)))
    logits[..., 1].sum().backward()
    assert network.decoder.layers[0].span.span.grad.abs().sum() > 0


def test_an_untaught_word_is_out_of_sight_in_training_and_favoured_when_clearly_seen():
    network, features = network_of()
    sight = network.see(features)
    sight["scores"][0, 0] = 7

    def chance():
        context = network.encode(features, sight, torch.ones(1, 3, dtype=torch.bool))
        scores = network.step(torch.tensor([[0]]), context, network.start(context, 1))[1]["scores"]
        return scores[0, 0, network.size].exp()

    taught, best = chance(), sight["words"][0, 0]
    network.words.untaught[best] = 1
    assert chance() > 5 * taught
    assert best in network.see(features)["words"]
    assert best not in network.see(features, learning=True)["words"]


@pytest.mark.parametrize(("training", "blind"), [(True, True), (False, False)])
def test_token_dropout_hides_the_caption_in_training_only(training, blind):
    network, features = network_of(network={"dropout": 0}, training={"token_dropout": 0.999999})
    context = network.train(training).encode(features, network.see(features))
    rows = (pack([[caption]], 0, torch.device("cpu")) for caption in ([3, 4, 5], [6, 7, 2]))
    one, other = (network(row.tokens, row.positions, context) for row in rows)
    assert torch.equal(one, other) == blind
