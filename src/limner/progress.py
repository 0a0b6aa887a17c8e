"""Progress and messages. Both go to stderr, so that stdout holds results alone."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

log = logging.getLogger("limner")


def progress_bar(
    description: str, items: Iterable[Any] | None = None, *, unit: str = "photo", **options: Any
) -> tqdm:
    """A bar with the time left. Short jobs show none, and a log file gets a line now and then."""
    live = sys.stderr.isatty()
    return tqdm(
        items,
        desc=description,
        unit=unit,
        delay=1 if live else 5,
        mininterval=0.2 if live else 20,
        maxinterval=60,
        disable=not log.isEnabledFor(logging.WARNING),
        dynamic_ncols=True,
        **options,
    )
