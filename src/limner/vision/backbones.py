"""Backbones by name, and timm's models as encoders of the grid."""

import json
from pathlib import Path
from typing import Any

import timm
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from limner.errors import LimnerError
from limner.vision.settings import Backbone
from limner.vision.weights import WEIGHTS, model_file, pinned

_MOST_SIDE = 8


def describe_backbone(name: str) -> Backbone:
    """The settings for a timm name, a hub id or a folder, from the model's own configuration."""
    if not Path(name).is_dir() and "/" not in name:
        try:
            known = timm.models.get_pretrained_cfg(name)
        except RuntimeError:  # The architecture has no weights of that tag.
            known = None
        if not (known and known.hf_hub_id):
            raise LimnerError(f"{name}: not a folder, a hub id, or a timm model that has weights")
        name = known.hf_hub_id
    source, revision = pinned(name)
    config = _config(source, revision)
    if config.get("model_type") == "siglip":
        vision = config["vision_config"]
        size = vision.get("image_size", 224)
        # The default merging was measured on one model; another keeps all of its tokens.
        return Backbone(source, revision, size=size, merge=())
    if "pretrained_cfg" not in config:
        raise LimnerError(f"{name}: a backbone must be a timm or a SigLIP model")
    own = config["pretrained_cfg"]
    resample = own.get("interpolation") == "bilinear"
    return Backbone(
        source,
        revision,
        "timm",
        own["input_size"][-1],
        "bilinear" if resample else "bicubic",
        tuple(own["mean"]),
        tuple(own["std"]),
        merge=(),
    )


def _config(source: str, revision: str | None) -> dict[str, Any]:
    return json.loads(model_file(source, revision, "config.json").read_bytes())


def normalized(pixels: Tensor, mean: Any, std: Any) -> Tensor:
    """uint8 [batch, rows, columns, 3] as floats [batch, 3, rows, columns], channels last."""
    x = pixels.float() / 255
    return ((x - x.new_tensor(mean)) / x.new_tensor(std)).permute(0, 3, 1, 2)


class TimmBackbone(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        config = _config(backbone.id, backbone.revision)
        arguments = {"num_classes": config.get("num_classes")} | config.get("model_args", {})
        # timm's own loader would follow these to a pickle or a web address.
        risky = any(name.startswith(("checkpoint", "pretrained")) for name in arguments)
        if risky or config["architecture"] not in timm.list_models():
            raise LimnerError(
                f"{backbone.id}: its config.json does not describe a plain timm model"
            )
        self.backbone = backbone
        self.model: Any = timm.create_model(config["architecture"], **arguments)
        self.model.load_state_dict(load_file(model_file(backbone.id, backbone.revision, WEIGHTS)))
        self.model.to(memory_format=torch.channels_last)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The outputs of `VisionTower`, with the grid averaged down to at most 8 by 8."""
        x = self.model.forward_features(normalized(pixels, self.backbone.mean, self.backbone.std))
        if x.dim() == 3:  # A ViT: [batch, tokens, width], with any class tokens first.
            side = int(x.shape[1] ** 0.5)
            x = x[:, -side * side :].mT.unflatten(-1, (side, side))
        elif getattr(self.model, "output_fmt", "NCHW") == "NHWC":
            x = x.permute(0, 3, 1, 2)
        side = 7 if x.shape[-1] % 7 == 0 else min(x.shape[-1], _MOST_SIDE)
        grid = F.adaptive_avg_pool2d(x.float(), side).flatten(2).mT
        cells = torch.arange(side * side).view(side, side).expand(len(x), -1, -1)
        return grid.mean(1), grid, cells
