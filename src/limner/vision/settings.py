"""What identifies a frozen encoder. Equal settings give equal features."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

SIGLIP = "google/siglip2-base-patch16-224"
SIGLIP_REVISION = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"

Count = Annotated[int, Meta(ge=1)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of settings, checked when it is read from JSON or TOML."""


class Backbone(Section, frozen=True):
    """The encoder of the grid: a SigLIP model, or any timm model."""

    id: str = SIGLIP
    """A hub id or a folder."""
    revision: str | None = SIGLIP_REVISION
    family: Literal["siglip", "timm"] = "siglip"
    size: Annotated[int, Meta(ge=16, le=2048)] = 224
    """The photo is squashed to a square of this side."""
    resample: Literal["bilinear", "bicubic"] = "bilinear"
    mean: tuple[float, float, float] = (0.5, 0.5, 0.5)
    std: tuple[float, float, float] = (0.5, 0.5, 0.5)
    merge: tuple[tuple[int, Count], ...] = ((2, 168), (4, 144), (6, 120), (9, 64))
    """SigLIP only: (layer, tokens) pairs. That layer, counted from 0, merges down to that many."""

    @property
    def is_siglip(self) -> bool:
        """Whether it has a tuned CPU path, and shares its space with a text tower."""
        return self.family == "siglip"


class Detector(Section, frozen=True):
    """The encoder of the objects: a DETR-like model, or one of torchvision's Faster R-CNNs."""

    id: str = "facebook/detr-resnet-50"
    """A hub id, a folder, or a torchvision name such as `fasterrcnn_resnet50_fpn`."""
    revision: str | None = None
    size: Annotated[int, Meta(ge=32, le=2048)] = 320
    objects: Annotated[int, Meta(ge=1, le=100)] = 10
    """At most this many, the surest first."""
    threshold: Annotated[float, Meta(ge=0, le=1)] = 0.7
