"""The feature cache: what an encoder made of each content, on disk and memory-mapped.

A cache is a folder of safetensors shards, each whole or absent and never changed. So a killed run
loses one shard at most, and several runs can fill one cache with no lock.
"""

import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from limner.atomic import written_aside
from limner.data.photos import Photo
from limner.errors import PhotoError
from limner.progress import log, progress_bar
from limner.runtime.parallel import map_batches
from limner.runtime.storage import cache_path
from limner.vision.encoder import Encoder, Features, encode_photos, stack

_SHARD_ROWS = 512


class FeatureCache:
    def __init__(self, identity: Any) -> None:
        self.folder = cache_path("features", identity)
        self._rows: dict[str, tuple[Features, int]] = {}
        self._opened: set[Path] = set()
        self.refresh()

    def __contains__(self, key: str) -> bool:
        return key in self._rows

    def __getitem__(self, key: str) -> Features:
        shard, row = self._rows[key]
        return {name: array[row : row + 1][0] for name, array in shard.items()}

    def refresh(self) -> None:
        """Take in the shards that were written since the last look, by any process."""
        for path in sorted(set(self.folder.glob("*.safetensors")) - self._opened):
            try:
                file = safe_open(path, "np")
            except SafetensorError:
                log.warning("%s is damaged; its features are computed again", path)
                path.unlink(missing_ok=True)
                continue
            self._opened.add(path)
            shard = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118
            for row, key in enumerate(json.loads(file.metadata()["keys"])):
                self._rows.setdefault(key, (shard, row))

    def extend(self, entries: Iterable[tuple[str, Features]]) -> None:
        entries = iter(entries)
        while shard := dict(islice(entries, _SHARD_ROWS)):
            arrays = stack(list(shard.values()))
            self.folder.mkdir(parents=True, exist_ok=True)
            with written_aside(self.folder / f"{secrets.token_hex(8)}.safetensors") as aside:
                aside.write_bytes(save(arrays, {"keys": json.dumps(list(shard))}))
        self.refresh()


class PhotoFeatures:
    """Photos' features from all of `encoders`. Making it encodes whatever the cache lacks."""

    def __init__(self, encoders: Sequence[Encoder], photos: Iterable[Photo]) -> None:
        self.failures: list[PhotoError] = []
        self._photos = list(photos)
        self._keys: dict[int, str] = {}  # by identity, as comparing photos may compare pixels
        for photo in self._photos:
            try:
                self._keys[id(photo)] = photo.digest()
            except PhotoError as error:
                self.failures.append(error)
        self._caches: list[FeatureCache] = []
        for encoder in encoders:
            cache = FeatureCache(encoder.identity)
            usable = {self._keys[id(photo)]: photo for photo in self._photos if photo in self}
            missing = {key: photo for key, photo in usable.items() if key not in cache}
            cache.extend(self._encode(encoder, missing))
            self._caches.append(cache)

    def __contains__(self, photo: Photo) -> bool:
        return id(photo) in self._keys and all(
            self._keys[id(photo)] in cache for cache in self._caches
        )

    def __getitem__(self, photo: Photo) -> Features:
        return {
            name: a for cache in self._caches for name, a in cache[self._keys[id(photo)]].items()
        }

    def _encode(self, encoder: Encoder, photos: dict[str, Photo]) -> Iterator[tuple[str, Features]]:
        work = partial(encode_photos, encoder)
        results = map_batches(work, photos.values(), encoder.batch_size, encoder.workers)
        for result, key in zip(
            progress_bar("Encoding", results, total=len(photos)), photos, strict=True
        ):
            if isinstance(result, PhotoError):
                self.failures.append(result)
            else:
                del result["contrast"]
                yield key, result
