"""A run's settings: the preset, the user's changes, and the defaults that follow the data."""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from limner.data.records import Record
from limner.errors import UsageError, blaming
from limner.metrics.tokens import looks_english
from limner.model.folder import LANGUAGE, Model, same_language
from limner.model.presets import PRESETS
from limner.model.settings import Settings
from limner.progress import log
from limner.text.cleaning import WORD
from limner.text.glossary import checked_entries, stock_glossary
from limner.text.languages import base_language
from limner.text.pretrained import pretrained_tokenizer
from limner.text.words import used_words
from limner.training.imagined import GROUP
from limner.vision.backbones import describe_backbone
from limner.vision.detectors import pin_detector

Changes = Mapping[str, Any]
_EPOCHS, _FINE_TUNING_EPOCHS = 6, 4
_LEAST_STEPS, _LEAST_FINE_TUNING_STEPS = 300, 80
_FINE_TUNING_RATE = 5e-4


def choose_settings(
    preset: str | None,
    changes: Changes | str | os.PathLike[str] | None,
    flags: Changes,
    base: Model | None,
    defaults: Settings,
) -> Settings:
    """The preset's or the base model's, then `changes` (tables or a TOML file), then `flags`."""
    source = changes if isinstance(changes, str | os.PathLike) else "settings"
    if isinstance(changes, str | os.PathLike):
        with blaming(path := Path(changes)):
            try:
                changes = tomllib.loads(path.read_text("utf-8-sig"))
            except tomllib.TOMLDecodeError as error:
                hint = "In TOML, text and names beyond A to Z go in quotes, and each name once"
                raise ValueError(f"{error}. {hint}.") from error
    tables = dict(changes or {})
    in_file = tables.pop("preset", None)
    preset = preset or in_file
    if base is not None:
        named = {*tables, *flags} - {"training", "search"}
        text = flags.get("text", tables.get("text"))
        if isinstance(text, Mapping) and list(text) == ["glossary"]:
            named.remove("text")
        if preset or named:
            raise UsageError(
                "--from keeps the model's shape: "
                "only the glossary and the training and search settings can change"
            )
        fresh = replace(defaults.training, learning_rate=_FINE_TUNING_RATE)
        settings = replace(base.config.settings, training=fresh).changed({"text": {"glossary": {}}})
        return settings.changed(tables, source).changed(flags)
    preset = preset or "default"
    if not isinstance(preset, str) or preset not in PRESETS:
        raise UsageError(f"there is no preset {preset!r}: use one of {', '.join(PRESETS)}")
    settings = replace(defaults, preset=preset).changed(PRESETS[preset])
    settings = settings.changed(tables, source).changed(flags)
    # A backbone brings its own size and preprocessing, which the user's table may then change.
    name = settings.backbone.id
    backbone = defaults.backbone if name == defaults.backbone.id else describe_backbone(name)
    chosen = {key: value for key, value in tables.get("backbone", {}).items() if key != "id"}
    settings = settings.changed({"backbone": to_builtins(backbone) | chosen}, source)
    inputs = settings.inputs
    if "detector" in flags and "objects" not in tables.get("inputs", {}):
        inputs = replace(inputs, objects=True)
    if inputs.objects and not settings.detector:
        raise UsageError("the object input needs a detector: give --detector")
    if inputs.words and not (settings.detector or settings.backbone.is_siglip):
        log.info("The word input is off, as it needs a SigLIP backbone or a detector.")
        inputs = replace(inputs, words=0)
    if not (inputs.pooled or inputs.grid or inputs.objects or inputs.words):
        raise UsageError(f"{source}: every input is switched off")
    detector = (
        pin_detector(settings.detector)
        if settings.detector and (inputs.objects or inputs.words)
        else None
    )
    return replace(settings, inputs=inputs, detector=detector)


def choose_language(lang: str | None, records: Sequence[Record], base: Model | None) -> str:
    """`lang` as a tag; or else the base model's, English, or `und` for undetermined."""
    if lang is not None:
        first, *rest = lang.strip().replace("_", "-").split("-")
        tag = "-".join([first.lower(), *rest])
        if not re.match(LANGUAGE, tag):
            raise UsageError(f"--lang takes a language code such as en, bn or pt-BR, not {lang!r}")
        return tag
    sample = [record.captions[0] for record in records[:: len(records) // 500 + 1]]
    if base is not None:
        # A language is its commonest words, which a new domain has too.
        words = Counter(WORD.findall(" ".join(sample).lower()))
        common = [word for word, _ in words.most_common(20)]
        pieces = base.lexicon.encode(common)
        whole = {base.lexicon.decode(own) for own in pieces if len(own) == 1}
        known = sum(words[word] for word in common if word in whole and len(word) > 2)
        if 2 * known > sum(words[word] for word in common if len(word) > 2):
            return base.config.lang
    if sum(map(looks_english, sample)) > len(sample) / 3:
        return "en"
    if base is not None:
        raise UsageError(
            f"the captions do not look like the model's language, {base.config.lang}. "
            "Say which they are in with --lang."
        )
    log.warning("The captions are not English. Give --lang so that outputs name their language.")
    return "und"


def fit_to_data(
    settings: Settings, records: Sequence[Record], lang: str, base: Model | None
) -> Settings:
    """Fill in what was left out, so that 50 photos get enough steps and 50,000 not too many."""
    training, text = settings.training, settings.text
    photos = [record for record in records if record.photo]
    count = len(photos) + -(-(len(records) - len(photos)) // GROUP)
    captions = sum(len(record.captions) for record in records)
    batch_size = training.batch_size or max(min(round(300 * count / captions), count // 100), 8)
    steps = -(-count // batch_size)
    same = same_language(base, lang)
    tuning = same is not None
    usual, least = (
        (_FINE_TUNING_EPOCHS, _LEAST_FINE_TUNING_STEPS) if tuning else (_EPOCHS, _LEAST_STEPS)
    )
    epochs = max(usual, -(-least // steps)) if training.epochs is None else training.epochs
    embeddings = text.embeddings or text.embeddings_by_language.get(base_language(lang))
    changes: dict[str, Any] = {
        "training": {"batch_size": batch_size, "epochs": epochs},
        "text": {
            "embeddings": None if embeddings == "none" else embeddings,
            "embeddings_by_language": {},
            "glossary": _glossary(settings, records, lang, same),
        },
    }
    if source := base is None and (text.tokenizer or changes["text"]["embeddings"]):
        pretrained_tokenizer(source)  # A wrong name should fail before the photos are encoded.
    if not epochs and not tuning:
        raise UsageError("a new model needs at least one epoch")
    if len(photos) < len(records):
        if settings.detector or not (settings.backbone.is_siglip and settings.inputs.pooled):
            raise UsageError(
                "sentences without photos need SigLIP's pooled vector as an input, and no detector"
            )
        changes["inputs"] = {"anchors": True, "grid": settings.inputs.grid and bool(photos)}
    elif base is not None and settings.inputs.anchors:  # The base learned from sentences.
        changes["inputs"] = {"anchors": tuning, "grid": True}
    return settings.changed(changes)


def _glossary(
    settings: Settings, records: Sequence[Record], lang: str, base: Model | None
) -> dict[str, str]:
    """The base model's or Limner's own, with the user's entries over it."""
    if own := checked_entries(settings.text.glossary):
        used = used_words(list(own), (text for record in records for text in record.captions))
        if unused := [word for word in own if word not in used]:
            log.warning("Glossary words in no caption: %d, such as %s", len(unused), unused[0])
    if base is not None:
        return base.config.settings.text.glossary | own
    wanted = settings.training.stock_glossary and settings.backbone.is_siglip
    return (stock_glossary(lang) if wanted else {}) | own
