"""`limner.train`: from datasets to a model folder."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from limner.data.datasets import StrPath
from limner.data.splits import Splits, prepare
from limner.errors import LimnerError, UsageError, require_extra
from limner.model.folder import CONFIG, LANGUAGE, write_model
from limner.model.settings import Settings
from limner.outputs.curves import plot_history
from limner.progress import log
from limner.runtime.devices import choose_device
from limner.training.planning import choose_settings, fit_to_data

CHECKPOINT = "checkpoint.safetensors"


def train(
    data: StrPath | Iterable[StrPath],
    *,
    output: StrPath,
    lang: str | None = None,
    images: StrPath | None = None,
    splits: StrPath | None = None,
    caption_column: str | None = None,
    encoding: str | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | StrPath | None = None,
    epochs: int | None = None,
    resume: bool = False,
    device: str = "auto",
) -> Path:
    chosen = choose_settings(preset, settings)
    if epochs is not None:
        chosen = chosen.changed({"training": {"epochs": epochs}})
    folder = Path(output)
    divided = prepare(
        data,
        images=images,
        splits=splits,
        caption_column=caption_column,
        encoding=encoding,
        seed=chosen.training.seed,
    )
    folder.mkdir(parents=True, exist_ok=True)
    _run(divided, chosen, lang or "en", choose_device(device), folder)
    return folder


def _run(splits: Splits, settings: Settings, lang: str, device: str, folder: Path) -> None:
    from limner.model.export import export_graphs
    from limner.training.building import build
    from limner.training.card import model_card
    from limner.training.corpus import Corpus
    from limner.training.loop import Trainer
    from limner.training.objectives import Objectives

    corpus = Corpus(splits, settings, device)
    settings = fit_to_data(settings, len(corpus.train), sum(len(r.captions) for r in corpus.train))
    model, network, tokens = build(corpus, settings, lang, device)
    history = Trainer(
        model, Objectives(model, network, corpus, tokens), device, folder / CHECKPOINT
    ).run("")
    model.weights = network.arrays()
    model.graphs = export_graphs(model)
    rows = msgspec.to_builtins(history)
    documents = {
        "README.md": model_card(model.config, corpus.train, history),
        "history.json": msgspec.json.format(msgspec.json.encode(rows).decode()),
        "curves.svg": plot_history(rows),
    }
    write_model(model, folder, documents)
    (folder / CHECKPOINT).unlink()
