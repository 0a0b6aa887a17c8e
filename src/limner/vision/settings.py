"""What identifies a frozen encoder. Equal settings give equal features."""

from dataclasses import dataclass

SIGLIP = "google/siglip2-base-patch16-224"
SIGLIP_REVISION = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"


@dataclass(frozen=True)
class Backbone:
    """The encoder of the grid: a SigLIP model, or any timm model."""

    id: str = SIGLIP
    """A hub id or a folder."""
    revision: str | None = SIGLIP_REVISION
    family: str = "siglip"
    """`siglip` or `timm`."""
    size: int = 224
    """The photo is squashed to a square of this side."""
    resample: str = "bilinear"
    mean: tuple[float, ...] = (0.5, 0.5, 0.5)
    std: tuple[float, ...] = (0.5, 0.5, 0.5)
    merge: tuple[tuple[int, ...], ...] = ((1, 160), (3, 120), (5, 96), (8, 64))
    """SigLIP only: (layer, tokens) pairs. That layer, counted from 0, merges down to that many."""
