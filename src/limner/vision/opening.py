"""Choosing the encoder that fits a backbone, a device and a precision."""

from msgspec import to_builtins

from limner.vision.encoder import Encoder
from limner.vision.settings import Backbone
from limner.vision.tuned import OUTPUTS, TunedEncoder, tower_graph
from limner.vision.weights import weights_identity


def open_backbone(
    backbone: Backbone,
    device: str,
    *,
    exact: bool = False,
    graph: bytes | None = None,
    threads: int | None = None,
) -> Encoder:
    """`exact` asks for float32 in PyTorch. `graph` is the tower's, if a model folder has it."""
    if device == "cpu" and not exact:
        return TunedEncoder(backbone, graph or tower_graph(backbone), threads)
    from limner.vision.reference import TorchEncoder
    from limner.vision.siglip import VisionTower, load_tower

    return TorchEncoder(
        load_tower(VisionTower, backbone),
        OUTPUTS,
        identity=[to_builtins(backbone), weights_identity(backbone.id, backbone.revision)],
        size=backbone.size,
        resample=backbone.resample,
        device=device,
        exact=exact,
    )
