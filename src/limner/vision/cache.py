"""The feature cache: what an encoder made of each content, on disk and memory-mapped.

A cache is a folder of safetensors shards, each whole or absent and never changed. So a killed run
loses one shard at most, and several runs can fill one cache with no lock.
"""

import json
import secrets
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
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
            arrays = {
                name: array.astype(np.float16 if array.dtype.kind == "f" else np.int16)
                for name, array in stack(list(shard.values())).items()
            }
            self.folder.mkdir(parents=True, exist_ok=True)
            with written_aside(self.folder / f"{secrets.token_hex(8)}.safetensors") as aside:
                aside.write_bytes(save(arrays, {"keys": json.dumps(list(shard))}))
        self.refresh()


def cache_photos(
    encoder: Encoder, photos: dict[str, Photo]
) -> tuple[FeatureCache, list[PhotoError]]:
    """Encode those of `photos`, by digest, that the cache lacks. Also returns the failures."""
    cache = FeatureCache(encoder.identity)
    missing = [key for key in photos if key not in cache]
    failures: list[PhotoError] = []

    def work(keys: Sequence[str]) -> list[Features | PhotoError]:
        return encode_photos(encoder, [photos[key] for key in keys])

    def entries() -> Iterable[tuple[str, Features]]:
        results = map_batches(work, missing, encoder.batch_size, encoder.workers)
        for result, key in zip(
            progress_bar("Encoding", results, total=len(missing)), missing, strict=True
        ):
            if isinstance(result, PhotoError):
                failures.append(result)
            else:
                yield key, result

    cache.extend(entries())
    return cache, failures
