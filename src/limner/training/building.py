"""The network that a run starts from: new and calibrated, or grown out of another model's."""

from itertools import compress

import numpy as np
import torch
from torch import Tensor

from limner.errors import LimnerError
from limner.inference.torch_engine import as_tensors
from limner.model.folder import Model, same_language
from limner.model.inputs import ConceptInput, FeatureInput, whole_numbers
from limner.model.network import Network
from limner.text.glossary import Glossary
from limner.text.lexicon import Lexicon
from limner.text.words import used_words
from limner.training.corpus import Corpus
from limner.training.imagined import ImaginedPhotos
from limner.training.scenery import fit_photos, fit_sentences
from limner.vision.encoder import stack
from limner.vision.sentences import text_vectors

_SAMPLE = 256


def build(
    model: Model,
    corpus: Corpus,
    imagined: ImaginedPhotos | None,
    table: np.ndarray | None,
    base: Model | None,
    device: str,
) -> Network:
    """`table` holds a language model's word embeddings."""
    settings = model.config.settings
    torch.manual_seed(settings.training.seed)
    network = Network(model)
    _calibrate_inputs(network, corpus)
    if base is not None:
        inherit(network, model, base)
    if table is not None:
        _embed(network, table, str(settings.text.embeddings))
    fit_photos(network.scenes, corpus, model, base)
    same = same_language(base, model.config.lang)
    fit_sentences(network.scenes, imagined.directions if imagined else None, same)
    if settings.inputs.anchors and settings.inputs.pooled:  # It then gets a unit vector.
        network.features["pooled"].get_buffer("mean").zero_()
        network.features["pooled"].get_buffer("scale").fill_(corpus.shapes["pooled"][0] ** 0.5)
    fill_words(network, model, base, device)
    if isinstance(network.words, ConceptInput):
        network.words.untaught.copy_(torch.tensor(_untaught(model.lexicon, corpus, same)))
    return network


def _untaught(lexicon: Lexicon, corpus: Corpus, base: Model | None) -> list[bool]:
    """For each word, whether the pointer is to say it though no caption has taught it."""
    taught = used_words(lexicon.words, (text for r in corpus.train for text in r.captions))
    if base is not None:
        taught.update(compress(base.lexicon.words, base.weights["words.untaught"] == 0))
    # Few or narrow captions: the words seen in training would be unlike those seen afterwards.
    if 2 * len(taught) < len(lexicon.words):
        return [False] * len(lexicon.words)
    spelled = (lexicon.decode(lexicon.pieces(number)) for number in range(len(lexicon.words)))
    return [
        word not in taught and spelling.strip() == word  # The tokenizer may lack a letter.
        for word, spelling in zip(lexicon.words, spelled, strict=True)
    ]


def _calibrate_inputs(network: Network, corpus: Corpus) -> None:
    if photos := [record for record in corpus.train if record.photo]:
        features = stack([corpus.features(r) for r in photos[:: len(photos) // _SAMPLE + 1]])
        sample = as_tensors(features, "cpu")
        for name, embed in network.features.items():
            assert isinstance(embed, FeatureInput)
            embed.calibrate(sample[name])


@torch.no_grad()
def _embed(network: Network, table: np.ndarray, source: str) -> None:
    """Start from a language model's embeddings, at the scale of freshly made ones."""
    if len(table) < network.size - 1:
        raise LimnerError(
            f"{source}: has {len(table):,} embeddings for {network.size - 1:,} tokens"
        )
    rows = torch.from_numpy(table[: network.size - 1])
    rows = rows - rows.mean(0)
    network.embedding.weight[: len(rows)] = rows * (network.embedding.weight.std() / rows.std())


@torch.no_grad()
def inherit(network: Network, model: Model, base: Model) -> None:
    """Copy the base's weights. In the same language its tokens keep their embeddings, and each
    new token starts as the mean of the pieces that used to spell it."""
    old = Network(base)
    own = {"embedding.weight", "bias", "banned", "word_tokens", "words.vectors.table"}
    own |= {"words.untaught"}
    if base.config.settings.inputs.anchors != model.config.settings.inputs.anchors:
        own |= {"features.pooled.mean", "features.pooled.scale"}
    shapes = {name: tensor.shape for name, tensor in network.state_dict().items()}
    state = {n: t for n, t in old.state_dict().items() if n not in own and shapes.get(n) == t.shape}
    network.load_state_dict(state, strict=False)
    table, before = network.embedding.weight, old.embedding.weight
    table[-1] = before[-1]
    if not same_language(base, model.config.lang):
        return
    table[: old.size], network.bias[: old.size] = before[:-1], old.bias
    added = [model.lexicon.decode([token]) for token in range(old.size, network.size)]
    for token, pieces in enumerate(base.lexicon.encode(added), old.size):
        if pieces:
            table[token] = before[pieces].mean(0)
        network.bias[token] = old.bias.min()


def fill_words(network: Network, model: Model, base: Model | None, device: str) -> None:
    """Give each word its text vector. The base model's stay, unless a word has a new gloss."""
    if not isinstance(network.words, ConceptInput):
        return
    settings = model.config.settings
    gloss = Glossary(settings.text.glossary)
    known: dict[str, Tensor] = {}
    if base is not None and same_language(base, model.config.lang):
        table = torch.tensor(base.weights["words.vectors.table"])
        before = Glossary(base.config.settings.text.glossary)
        pairs = zip(base.lexicon.words, table, strict=True)
        known = {word: row for word, row in pairs if before(word) == gloss(word)}
    new = [word for word in model.lexicon.words if word not in known]
    if new:
        texts = [gloss(word) or word for word in new]
        vectors = torch.from_numpy(text_vectors(settings.backbone, texts, device))
        if not known:
            network.words.centre.copy_(vectors.mean(0))
        known |= dict(zip(new, whole_numbers(vectors - network.words.centre), strict=True))
    network.words.vectors.table = torch.stack([known[word] for word in model.lexicon.words])
