"""A run's settings: the preset, the user's changes, and the defaults that follow the data."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from limner.errors import UsageError
from limner.model.folder import blaming
from limner.model.presets import PRESETS
from limner.model.settings import Settings

_EPOCHS = 8
_LEAST_STEPS = 300


def choose_settings(
    preset: str | None, changes: Mapping[str, Any] | str | os.PathLike[str] | None
) -> Settings:
    source: object = "settings"
    if isinstance(changes, str | os.PathLike):
        source = changes
        with blaming(Path(changes)):
            changes = tomllib.loads(Path(changes).read_text("utf-8-sig"))
    tables = dict(changes or {})
    named = tables.pop("preset", "default")
    preset = preset or str(named)
    if preset not in PRESETS:
        raise UsageError(f"there is no preset {preset!r}: use one of {', '.join(PRESETS)}")
    return Settings(preset=preset).changed(PRESETS[preset]).changed(tables, source)


def fit_to_data(settings: Settings, records: int, captions: int) -> Settings:
    """Fill in the batch size and the epochs, so that 50 photos get enough steps to learn from."""
    training = settings.training
    batch_size = training.batch_size or max(min(round(300 * records / captions), records // 100), 8)
    steps = -(-records // batch_size)
    epochs = max(_EPOCHS, -(-_LEAST_STEPS // steps)) if training.epochs is None else training.epochs
    return settings.changed({"training": {"batch_size": batch_size, "epochs": epochs}})
