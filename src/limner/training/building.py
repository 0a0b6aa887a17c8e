"""The untrained model for a corpus: tokenizer, words, style, and a calibrated network."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from limner.errors import LimnerError
from limner.inference.torch_engine import as_tensors
from limner.model.folder import FORMAT, Config, Model
from limner.model.inputs import FeatureInput
from limner.model.network import Network
from limner.model.settings import Settings, TextSettings
from limner.text.cleaning import Casing, letters_only, tidy
from limner.text.lexicon import Lexicon
from limner.text.style import learn_style
from limner.text.tokenizer import learn_tokenizer
from limner.text.words import caption_words, distinct, everyday_words
from limner.training.clusters import centres_of
from limner.training.corpus import Corpus
from limner.vision.encoder import stack
from limner.vision.sentences import text_vectors

_SCENES = 512
_SAMPLE = 256


def cleaner(typed: Sequence[str], settings: TextSettings) -> Callable[[str], str]:
    if settings.cleaning == "letters":
        return lambda caption: letters_only(tidy(caption))
    casing = Casing(map(tidy, typed))
    return lambda caption: casing(tidy(caption))


def build(
    corpus: Corpus, settings: Settings, lang: str, device: str
) -> tuple[Model, Network, list[list[list[int]]]]:
    """Also returns the tokens of each caption of each training record."""
    typed = [caption for record in corpus.train for caption in record.captions]
    texts = list(map(cleaner(typed, settings.text), typed))
    tokenizer = learn_tokenizer(texts, settings.text.vocabulary, settings.text.tokens == "words")
    own = caption_words(texts, tokenizer, len(texts) * 100)
    words: list[str] = []
    if settings.inputs.words:
        everyday = everyday_words(lang) if settings.text.everyday_words else []
        words = distinct([*own[: settings.text.caption_words], *everyday])
    lexicon = Lexicon(tokenizer, words)
    encoded = lexicon.encode(texts)
    if not any(encoded):
        raise LimnerError("the training captions have no words")
    whole = set(Lexicon(tokenizer, own).word_tokens()) - {-1}
    style = learn_style(typed, [tokens for tokens in encoded if tokens], whole)
    shapes = {name: array.shape for name, array in corpus.features(corpus.train[0]).items()}
    model = Model(Config(FORMAT, lang, settings, style, shapes), lexicon)
    torch.manual_seed(settings.training.seed)
    network = Network(model)
    _calibrate(network, corpus)
    if network.words is not None:
        vectors = torch.from_numpy(text_vectors(settings.backbone, words, device))
        network.words.centre.copy_(vectors.mean(0))
        network.words.vectors.fill(vectors - network.words.centre)
    remaining = iter(encoded)
    grouped = [[next(remaining) for _ in record.captions] for record in corpus.train]
    return model, network, [[tokens for tokens in group if tokens] for group in grouped]


def _calibrate(network: Network, corpus: Corpus) -> None:
    records = corpus.train
    sample = as_tensors(
        stack([corpus.features(r) for r in records[:: len(records) // _SAMPLE + 1]]), "cpu"
    )
    for name, embed in network.features.items():
        assert isinstance(embed, FeatureInput)
        embed.calibrate(sample[name])
    pooled = torch.from_numpy(np.stack([corpus.features(r)["pooled"] for r in records])).float()
    network.scenes.mean.copy_(pooled.mean(0))
    directions = network.scenes.direction(pooled)
    network.scenes.centres.fill(centres_of(directions, min(_SCENES, len(records) // 16)))
