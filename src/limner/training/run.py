"""`limner.train`: from datasets to a model folder."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from limner.data.datasets import StrPath
from limner.data.records import digest_records
from limner.data.splits import prepare
from limner.data.walk import find_photos
from limner.errors import blaming
from limner.model.folder import FORMAT, Config, Model, same_language
from limner.model.network import Network
from limner.model.settings import Settings
from limner.outputs.curves import plot_history
from limner.progress import log
from limner.runtime.devices import choose_device
from limner.text.pretrained import pretrained_embeddings
from limner.training.building import build
from limner.training.card import model_card
from limner.training.checkpoint import Checkpoint
from limner.training.corpus import Corpus
from limner.training.imagined import ImaginedPhotos
from limner.training.loop import Trainer
from limner.training.objectives import Objectives
from limner.training.output import CHECKPOINT, check_output, claimed, save_model
from limner.training.planning import choose_language, choose_settings, fit_to_data
from limner.training.team import Team
from limner.training.wording import learn_wording
from limner.vision.opening import open_encoder

_FEW_CAPTIONS = 5000


def train(
    data: StrPath | Iterable[StrPath],
    *,
    output: StrPath,
    lang: str | None = None,
    images: StrPath | None = None,
    splits: StrPath | None = None,
    caption_column: str | None = None,
    encoding: str | None = None,
    unlabelled: StrPath | None = None,
    from_model: StrPath | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | StrPath | None = None,
    backbone: str | None = None,
    detector: str | None = None,
    embeddings: str | None = None,
    epochs: int | None = None,
    self_critical: int | None = None,
    seed: int | None = None,
    resume: bool = False,
    device: str = "auto",
) -> Path:
    """Train on datasets of captioned photos, files of sentences, or both, and return the folder.

    `settings` holds changes to the preset, as nested tables or a TOML file. The arguments from
    `backbone` to `seed` override it; `self_critical` is a number of epochs.
    """
    folder, team = Path(output), Team(choose_device(device))
    if check_output(folder, resume):
        (folder / CHECKPOINT).unlink(missing_ok=True)
        log.info("%s: this run has already finished.", folder)
        return folder
    checkpoint = Checkpoint(folder / CHECKPOINT)
    origin = checkpoint.progress.origin
    base = origin.base(from_model) if from_model else None
    flags = _given(
        backbone=_given(id=backbone) or None,
        detector=_given(id=detector) or None,
        text=_given(embeddings=embeddings) or None,
        training=_given(epochs=epochs, self_critical_epochs=self_critical, seed=seed) or None,
    )
    chosen = choose_settings(preset, settings, flags, base, origin.defaults)
    divided = prepare(
        data,
        images=images,
        splits=splits,
        caption_column=caption_column,
        encoding=encoding,
        seed=chosen.training.seed,
    )
    lang = choose_language(lang, divided.train, base)
    chosen = fit_to_data(chosen, divided.train, lang, base)
    team.gather([])  # Every process has looked at the folder before the leader writes to it.
    with claimed(folder) if team.leads else nullcontext():
        encoders = [open_encoder(part, team.device) for part in chosen.encoders]
        extra = list(find_photos(unlabelled)) if unlabelled else []
        corpus = Corpus(divided, extra, encoders, chosen, team)
        trainer = make_trainer(corpus, chosen, lang, base, team, checkpoint)
        model, network = trainer.model, trainer.network
        history = trainer.run()
        model.config = msgspec.structs.replace(
            model.config, data=digest_records([*divided.train, *divided.validation])
        )
        if team.leads:
            rows = msgspec.to_builtins(history)
            documents = {
                "README.md": model_card(
                    model.config,
                    corpus.train,
                    history,
                    Path(from_model).name if from_model else None,
                ),
                "history.json": msgspec.json.format(msgspec.json.encode(rows).decode()),
                "curves.svg": plot_history(rows),
            }
            save_model(model, network, folder, documents)
            checkpoint.path.unlink()
    team.gather([])
    log.info("The model is in %s.", folder)
    return folder


def make_trainer(
    corpus: Corpus,
    settings: Settings,
    lang: str,
    base: Model | None,
    team: Team,
    checkpoint: Checkpoint,
) -> Trainer:
    typed = [caption for record in corpus.train for caption in record.captions]
    if len(typed) < _FEW_CAPTIONS and base is None and settings.preset == "default":
        log.info("With only %d captions, --from en will most likely do better.", len(typed))
    same = same_language(base, lang)
    lexicon, style, tokens = learn_wording(typed, settings, lang, same)
    sentences = any(not record.photo for record in corpus.train)
    imagined = ImaginedPhotos(corpus, settings.training) if sentences else None
    table = None
    if settings.text.embeddings and base is None:
        table = pretrained_embeddings(settings.text.embeddings)
        settings = settings.changed({"network": {"embedding_width": table.shape[1]}})
    model = Model(Config(FORMAT, lang, settings, style, corpus.shapes), lexicon)
    progress, records = checkpoint.progress, [*corpus.train, *corpus.validation]
    if weights := checkpoint.claim(progress.origin.fingerprint(model.config, base, records)):
        log.info("Resuming in epoch %d.", len(progress.history) + 1)
        with blaming(checkpoint.path):
            network = Network(replace(model, weights=weights))
    else:
        network = build(model, corpus, imagined, table, base, team.device)
    return Trainer(model, Objectives(model, network, corpus, imagined, tokens), team, checkpoint)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
