"""The presets: each is a set of changes to the default settings."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
}
