"""What every frozen encoder is to the rest of Limner."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, Protocol, TypeAlias

import numpy as np

from limner.data.photos import Photo, read_pixels
from limner.errors import PhotoError

Features: TypeAlias = dict[str, np.ndarray]
"""Arrays by name, for one photo or with a batch axis in front. An encoder's shapes are fixed.

- `pooled` [width]: the whole photo.
- `grid` [tokens, width], and `cells` [rows, columns]: the token that covers each part of it.
- `objects` [n, width], `boxes` [n, 4] and `labels` [n]: detections, with label -1 for none.
- `contrast` []: the widest range of a colour, to 255. It is no encoder's, and is not cached.
"""


class Encoder(Protocol):
    identity: Any
    """Everything that the features depend on besides the photo, in types that JSON holds."""
    size: int
    resample: str
    batch_size: int
    workers: int
    """How many threads should call `encode` at once."""

    def encode(self, pixels: Sequence[np.ndarray]) -> list[Features]:
        """Each of `pixels` is uint8 [size, size, 3]."""
        ...


def encode_photos(encoder: Encoder, photos: Sequence[Photo]) -> list[Features | PhotoError]:
    read: list[np.ndarray | PhotoError] = []
    for photo in photos:
        try:
            read.append(read_pixels(photo, encoder.size, encoder.resample))
        except PhotoError as error:
            read.append(error)
    pixels = [item for item in read if not isinstance(item, PhotoError)]
    features = iter(encoder.encode(pixels) if pixels else [])
    return [
        item if isinstance(item, PhotoError) else next(features) | {"contrast": _contrast(item)}
        for item in read
    ]


def _contrast(pixels: np.ndarray) -> np.ndarray:
    return np.array(max(np.ptp(pixels[..., colour]) for colour in range(3)))


def join(parts: Iterable[Sequence[Features | PhotoError]]) -> list[Features | PhotoError]:
    """Several encoders' results for the same photos, as one result a photo."""
    return [reduce(_both, row) for row in zip(*parts, strict=True)]


def _both(first: Features | PhotoError, second: Features | PhotoError) -> Features | PhotoError:
    if isinstance(first, PhotoError):
        return first
    return second if isinstance(second, PhotoError) else first | second


def stack(features: Sequence[Features]) -> Features:
    """A batch, at the precision of the cache: so cached and fresh features give one caption."""
    return {
        name: np.array(
            [one[name] for one in features], np.float16 if first.dtype.kind == "f" else np.int16
        )
        for name, first in features[0].items()
    }
