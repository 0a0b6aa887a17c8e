"""`limner.add_words`: teaching a model words without training it."""

from collections.abc import Iterable
from pathlib import Path

import torch
from msgspec.structs import replace

from limner.data.datasets import StrPath
from limner.errors import UsageError
from limner.model.folder import Model, find_model, read_model
from limner.model.network import Network
from limner.model.scenes import Scenes
from limner.progress import log
from limner.text.glossary import checked_entries
from limner.text.lexicon import Lexicon
from limner.text.normalize import normalize
from limner.text.tokenizer import extend_tokenizer
from limner.text.words import distinct
from limner.training.building import fill_words, inherit
from limner.training.output import check_output, claimed, save_model


def add_words(model: StrPath, words: Iterable[str], *, output: StrPath) -> Path:
    """Save a copy of `model` that can also see `words` in a photo, and copy them into a caption.

    `WORD=ENGLISH` adds the word to the model's glossary too.
    """
    source, folder = find_model(model), Path(output)
    check_output(folder, resume=False)
    base = read_model(source)
    settings = base.config.settings
    if settings.detector or not (settings.inputs.words and settings.inputs.pointer):
        raise UsageError(
            f"{model}: only a model with SigLIP's word input and the pointer can take words"
        )
    parts = [
        normalize(one).partition("=") for one in ([words] if isinstance(words, str) else words)
    ]
    given = [word.strip() for word, _, _ in parts if word]
    glosses = checked_entries({word: gloss.strip() for word, _, gloss in parts if gloss})
    settings = settings.changed({"text": {"glossary": settings.text.glossary | glosses}})
    every = distinct([*base.lexicon.words, *given])
    lexicon = Lexicon(extend_tokenizer(base.lexicon.tokenizer, given, None), every)
    grown = Model(replace(base.config, settings=settings), lexicon)
    network = Network(grown)
    # Tables of the base's sizes, which `inherit` then fills.
    network.scenes = Scenes(len(network.scenes.mean), base.weights, settings.inputs.anchors)
    inherit(network, grown, base)
    fill_words(network, grown, base, "cpu")
    untaught = network.get_buffer("words.untaught").fill_(1)
    untaught[: len(base.lexicon.words)] = torch.tensor(base.weights["words.untaught"])
    documents = [source / name for name in ("README.md", "history.json", "curves.svg")]
    with claimed(folder):
        save_model(
            grown, network, folder, {p.name: p.read_text("utf-8") for p in documents if p.is_file()}
        )
    added = every[len(base.lexicon.words) :]
    if known := [word for word in given if word not in added and word.casefold() not in glosses]:
        log.info("Known already, and left as they were: %s", ", ".join(known))
    log.info("Words added: %d. The model is in %s.", len(added), folder)
    return folder
