"""What Ray's workers do: read photos into chunks, and caption the chunks.

A row of the dataset is one pickled object in the column `item`. Rows never leave the job. Both
stages are deterministic and write nothing, so Ray can run either again when a worker dies.
"""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import limner
from limner.data.photos import Photo
from limner.data.shards import read_shard
from limner.errors import PhotoError
from limner.inference.results import Caption

CHUNK = 16
"""Photos in one task: few enough to spread a small job, and to be cheap to repeat."""

Row = dict[str, Any]
Result = tuple[Caption, ...] | PhotoError


@dataclass(frozen=True)
class Shard:
    path: Path
    """Absolute, since workers have working folders of their own."""
    name: str
    relative: str
    finished: set[str]
    """The names inside it to pass over."""

    def __iter__(self) -> Iterator[Photo | PhotoError]:
        try:
            for photo in read_shard(self.path, self.relative):
                inner = photo.name.removeprefix(f"{self.path}/")
                if inner not in self.finished:
                    yield replace(photo, name=f"{self.name}/{inner}")
        except PhotoError as error:
            yield PhotoError(self.name, error.cause)


def pack(item: object) -> Row:
    return {"item": pickle.dumps(item)}


def unpack(row: Row) -> Any:
    return pickle.loads(row["item"])


def read_chunks(row: Row) -> Iterator[Row]:
    """From a shard, or a list of photos."""
    photos = iter(unpack(row))
    while chunk := list(islice(photos, CHUNK)):
        yield pack(chunk)


class CaptionChunks:
    """An actor. It loads the models once."""

    def __init__(self, models: Sequence[str], loading: Row, options: Row) -> None:
        self._captioners = [limner.load(model, **loading) for model in models]
        self._options = options

    def __call__(self, row: Row) -> Row:
        chunk = unpack(row)
        results: list[Result] = [item for item in chunk if isinstance(item, PhotoError)]
        photos = [item for item in chunk if isinstance(item, Photo)]
        for captions in limner.caption_together(
            self._captioners, photos, on_error=results.append, **self._options
        ):
            photo = replace(captions[0].photo, content=None)  # Its bytes need not travel back.
            results.append(tuple(replace(caption, photo=photo) for caption in captions))
        return pack(results)
