"""What every dataset layout is read into."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from limner.data.photos import Photo, digest_of

Split = Literal["train", "validation", "test"]


@dataclass(frozen=True, slots=True)
class Record:
    """One photo with all of its captions, or one bare sentence, which has no photo."""

    photo: Photo | None
    captions: tuple[str, ...]
    split: Split | None = None
    id: str | int = ""
    """The dataset's own id for the photo where it has one, else the file name that it gives."""
    source: int = 0
    """Which of the datasets given to `prepare` the record comes from."""


def digest_records(records: Iterable[Record]) -> str:
    """A hash of the photos and captions, whatever their order, names and splits."""
    rows = sorted((r.photo.digest() if r.photo else "", r.captions) for r in records)
    return digest_of(json.dumps(rows).encode())
