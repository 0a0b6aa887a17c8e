"""SigLIP's vision tower on the tuned CPU path: ONNX Runtime, with 8-bit matrix products."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from msgspec import to_builtins

from limner.runtime.devices import cores
from limner.runtime.session import cached_session
from limner.runtime.storage import cache_path, made_once
from limner.vision.encoder import Features
from limner.vision.settings import Backbone
from limner.vision.weights import open_tower, weights_identity

OUTPUTS = ("pooled", "grid", "cells")
_TOWER = "vision_model."
_CONVERSION = 1
"""In the keys of the cache. It goes up when a change to the conversion changes the features."""


class TunedEncoder:
    batch_size = 8

    def __init__(self, backbone: Backbone, graph: bytes, threads: int | None = None) -> None:
        """`graph` is the tower without weights. The first use fills it and caches the result."""
        bits = exact_weight_bits()
        weights = weights_identity(backbone.id, backbone.revision)
        self.identity = [to_builtins(backbone), weights, _CONVERSION, f"int{bits}"]
        self.size = backbone.size
        self.resample: str = backbone.resample
        self.workers = threads or cores()

        def convert() -> bytes:
            from limner.runtime.graphs import parse_graph
            from limner.runtime.quantize import quantize
            from limner.runtime.smoothing import smoothed

            def read(name: str) -> np.ndarray:
                # Opened each time, or the pages of the whole float32 file would stay in memory.
                return open_tower(backbone, _TOWER).get_tensor(_TOWER + name)

            model = parse_graph(graph)
            quantize(model, smoothed(model, read, bits, _patterns(backbone.size)), bits)
            return model.SerializeToString()

        # With the graph in the key, a stranger's model cannot replace another model's encoder.
        path = cache_path("encoders", _CONVERSION, weights, bits, hashlib.sha256(graph).hexdigest())
        self._session = cached_session(path.with_suffix(".onnx"), convert, fixed_shapes=True)

    def encode(self, pixels: Sequence[np.ndarray]) -> list[Features]:
        results = (self._session.run(OUTPUTS, {"pixels": one}) for one in pixels)
        return [dict(zip(OUTPUTS, result, strict=True)) for result in results]


def _patterns(size: int) -> Iterator[np.ndarray]:
    """Blocks of random colour at several scales. They find the large channels as photos would."""
    random = np.random.RandomState(0)  # NumPy keeps this generator's stream fixed.
    for _ in range(4):
        picture = np.zeros((size, size, 3))
        for blocks in (1, 2, 7, 14, 32, 112):
            block = np.arange(size) * blocks // size
            colours = random.uniform(-1, 1, (blocks, blocks, 3)) * random.uniform() ** 2
            picture += colours[block][:, block]
        yield (127.5 + 85 * picture).clip(0, 255).astype(np.uint8)


def exact_weight_bits() -> int:
    """8, or 7 on a CPU whose 8-bit products saturate (x86 without VNNI). Found by trying one."""

    def make() -> bytes:
        from limner.runtime.quantize import probe_graph

        return probe_graph()

    session = cached_session(cache_path("graphs", "probe").with_suffix(".onnx"), make)
    (result,) = session.run(None, {"x": np.ones((64, 64), np.float32)})
    return 8 if np.allclose(result, 1, rtol=0.01) else 7


def tower_graph(backbone: Backbone) -> bytes:
    """The tower's graph for one photo, without weights. Exporting is slow, so it is cached."""
    import torch

    from limner.runtime import export
    from limner.vision import merging, siglip

    def write(path: Path) -> None:
        pixels = torch.zeros(backbone.size, backbone.size, 3, dtype=torch.uint8)
        tower = siglip.load_tower(siglip.VisionTower, backbone)
        path.write_bytes(export.export_graph(tower, {"pixels": pixels}, OUTPUTS))

    source = [Path(str(module.__file__)).read_text("utf-8") for module in (export, merging, siglip)]
    key = (to_builtins(backbone), weights_identity(backbone.id, backbone.revision), source)
    return made_once(cache_path("graphs", *key).with_suffix(".onnx"), write).read_bytes()
