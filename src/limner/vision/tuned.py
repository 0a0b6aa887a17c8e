"""SigLIP's vision tower on the tuned CPU path: ONNX Runtime, with 8-bit matrix products."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec import to_builtins

from limner.progress import log
from limner.runtime.devices import cores
from limner.runtime.graphs import parse_graph
from limner.runtime.quantize import exact_weight_bits, quantize
from limner.runtime.session import open_session
from limner.runtime.storage import cache_path, made_once
from limner.vision.encoder import Features
from limner.vision.settings import Backbone
from limner.vision.weights import open_tower, weights_identity

OUTPUTS = ("pooled", "grid", "cells")
_TOWER = "vision_model."


class TunedEncoder:
    batch_size = 8

    def __init__(self, backbone: Backbone, graph: bytes, threads: int | None = None) -> None:
        """`graph` is the tower without weights. The first use fills it and caches the result."""
        bits = exact_weight_bits()
        weights = weights_identity(backbone.id, backbone.revision)
        self.identity = [to_builtins(backbone), weights, f"int{bits}"]
        self.size = backbone.size
        self.resample: str = backbone.resample
        self.workers = threads or cores()

        def convert(path: Path) -> None:
            model, file = parse_graph(graph), open_tower(backbone, _TOWER)
            quantize(model, lambda name: file.get_tensor(_TOWER + name), bits)
            path.write_bytes(model.SerializeToString())

        # With the graph in the key, a stranger's model cannot replace another model's encoder.
        key = (weights, bits, hashlib.sha256(graph).hexdigest())
        path = cache_path("encoders", *key).with_suffix(".onnx")
        if path.exists():
            try:
                self._session = open_session(path, fixed_shapes=True)
                return
            except Exception:  # The runtime's errors have no base class of their own.
                log.warning("%s is damaged, and is made again", path)
                path.unlink(missing_ok=True)
        self._session = open_session(made_once(path, convert), fixed_shapes=True)

    def encode(self, pixels: Sequence[np.ndarray]) -> list[Features]:
        results = (self._session.run(OUTPUTS, {"pixels": one}) for one in pixels)
        return [dict(zip(OUTPUTS, result, strict=True)) for result in results]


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
