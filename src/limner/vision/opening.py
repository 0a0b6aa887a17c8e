"""Choosing the encoders that fit a model's settings, a device and a precision."""

from typing import Any
from weakref import WeakValueDictionary

from msgspec import to_builtins

from limner.errors import blaming, require_extra
from limner.vision.encoder import Encoder
from limner.vision.settings import Backbone, Detector
from limner.vision.tuned import OUTPUTS, TunedEncoder, tower_graph
from limner.vision.weights import weights_identity

# Models that have the same encoder share one copy of it, for as long as any of them lives.
_open: WeakValueDictionary[Any, Encoder] = WeakValueDictionary()


def open_encoder(
    settings: Backbone | Detector,
    device: str,
    *,
    exact: bool = False,
    graph: bytes | None = None,
    threads: int | None = None,
) -> Encoder:
    """`exact` asks for float32 in PyTorch. `graph` is the tower's, if a model folder has it."""
    siglip = settings if isinstance(settings, Backbone) and settings.is_siglip else None
    tuned = siglip if device == "cpu" and not exact else None
    key = (settings, device, exact, threads, tuned and graph)
    if (encoder := _open.get(key)) is None:
        if tuned:
            encoder = TunedEncoder(tuned, graph or tower_graph(tuned), threads)
        else:
            libraries = ["torch"] if siglip else ["torch", "timm", "transformers"]
            require_extra("train", f"Running {settings.id} in PyTorch", *libraries)
            with blaming(settings.id):
                encoder = _in_pytorch(settings, device, exact)
        _open[key] = encoder
    return encoder


def _in_pytorch(settings: Backbone | Detector, device: str, exact: bool) -> Encoder:
    from limner.vision.reference import TorchEncoder

    module: Any
    outputs, resample = OUTPUTS, "bilinear"
    if isinstance(settings, Detector):
        from limner.vision import detectors

        module, outputs = detectors.load_detector(settings), detectors.OUTPUTS
        exact |= isinstance(module, detectors.FasterRcnn)  # Its box arithmetic needs float32.
    elif not settings.is_siglip:
        from limner.vision.backbones import TimmBackbone

        module, resample = TimmBackbone(settings), settings.resample
    else:
        from limner.vision.siglip import VisionTower, load_tower

        module, resample = load_tower(VisionTower, settings), settings.resample
    identity = [to_builtins(settings), weights_identity(settings.id, settings.revision)]
    return TorchEncoder(
        module,
        outputs,
        identity=identity,
        size=settings.size,
        resample=resample,
        device=device,
        exact=exact,
    )
