"""SigLIP's two towers. Parameters have the names that they have in the hub's file.

Everything works with or without a batch axis: the tuned CPU engine exports a single photo.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TypeVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from limner.errors import LimnerError
from limner.vision import merging
from limner.vision.settings import Backbone
from limner.vision.weights import model_file, open_tower

# A merged token counts in attention as its number of patches to this power. It keeps the pooled
# vector closer to the unmerged one than either 0 or 1 does.
_SIZE_POWER = 0.5


@dataclass(frozen=True)
class Shape:
    """A tower's entry in config.json, which leaves out whatever equals these defaults."""

    hidden_size: int = 768
    intermediate_size: int = 3072
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    layer_norm_eps: float = 1e-6
    image_size: int = 224
    patch_size: int = 16
    max_position_embeddings: int = 64

    @classmethod
    def of(cls, backbone: Backbone, tower: str) -> "Shape":
        config = json.loads(model_file(backbone.id, backbone.revision, "config.json").read_bytes())[
            f"{tower}_config"
        ]
        return cls(**{f.name: config[f.name] for f in fields(cls) if f.name in config})

    def norm(self) -> nn.LayerNorm:
        return nn.LayerNorm(self.hidden_size, self.layer_norm_eps)


class Mlp(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.fc1 = nn.Linear(shape.hidden_size, shape.intermediate_size)
        self.fc2 = nn.Linear(shape.intermediate_size, shape.hidden_size)

    def forward(self, x: Tensor) -> Tensor:
        return self.fc2(F.gelu(self.fc1(x), approximate="tanh"))


class Layer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width, self.heads = shape.hidden_size, shape.num_attention_heads
        self.layer_norm1, self.layer_norm2 = shape.norm(), shape.norm()
        names = ("q_proj", "k_proj", "v_proj", "out_proj")
        self.self_attn = nn.ModuleDict({name: nn.Linear(width, width) for name in names})
        self.mlp = Mlp(shape)

    def attend(self, x: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """x [..., n, width] after attention, with the keys and the weights [..., heads, n, n]."""
        normed = self.layer_norm1(x)
        projected = [self.self_attn[f"{name}_proj"](normed) for name in "qkv"]
        q, k, v = (p.unflatten(-1, (self.heads, -1)).transpose(-2, -3) for p in projected)
        scores = (q @ k.transpose(-1, -2)) * q.shape[-1] ** -0.5
        weights = (scores if bias is None else scores + bias[..., None, None, :]).softmax(-1)
        mixed = (weights @ v).transpose(-2, -3).flatten(-2)
        return x + self.self_attn["out_proj"](mixed), projected[1], weights

    def feed(self, x: Tensor) -> Tensor:
        return x + self.mlp(self.layer_norm2(x))


class Layers(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.num_hidden_layers))

    def forward(
        self, x: Tensor, merge: Mapping[int, int], power: float, favour: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """x [..., n, width] through every layer, merged to `merge[layer]` tokens on the way.

        A merged token counts in attention as its size to the `power`. Tokens with a large
        `favour` [n] stay as they are. Also returns where each token ended [..., n], and the
        attention bias of the last ones.
        """
        homes = torch.arange(x.shape[-2], device=x.device).expand(x.shape[:-1])
        sizes, bias = torch.ones_like(x[..., :1]), None
        for index, layer in enumerate(self.layers):
            assert isinstance(layer, Layer)
            x, keys, weights = layer.attend(x, bias)
            if merge.get(index, x.shape[-2]) < x.shape[-2]:
                with torch.autocast(x.device.type, enabled=False):
                    drawn = weights.flatten(-3, -2).float().mean(-2)
                    if favour is not None:
                        drawn = drawn.scatter_add(-1, homes, favour.expand(homes.shape))
                    members = merging.assign(keys, drawn, merge[index])
                    x, sizes = merging.pool(members, x, drawn), members @ sizes
                homes = members.argmax(-2).gather(-1, homes)
                bias = sizes.squeeze(-1).log() * power
            x = layer.feed(x)
        return x, homes, bias


class PoolingHead(nn.Module):
    """One learned query attends to the tokens."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.probe = nn.Parameter(torch.empty(1, 1, shape.hidden_size))
        self.attention = nn.MultiheadAttention(shape.hidden_size, shape.num_attention_heads)
        self.layernorm = shape.norm()
        self.mlp = Mlp(shape)

    def forward(self, x: Tensor, bias: Tensor | None) -> Tensor:
        # The query is fixed, so it goes through the key weights instead of every token doing so;
        # and the tokens are pooled before the value weights instead of after.
        heads = self.attention.num_heads
        wq, wk, wv = self.attention.in_proj_weight.view(3, heads, -1, x.shape[-1]).unbind()
        bq, _, bv = self.attention.in_proj_bias.view(3, heads, 1, -1).unbind()
        query = self.probe @ wq.transpose(-1, -2) + bq  # [heads, 1, head width]
        scores = ((query @ wk).squeeze(1) * query.shape[-1] ** -0.5) @ x.transpose(-1, -2)
        weights = (scores if bias is None else scores + bias[..., None, :]).softmax(-1)
        values = (weights @ x).unsqueeze(-2) @ wv.transpose(-1, -2) + bv
        pooled = self.attention.out_proj(values.reshape(-1, x.shape[-1]))
        return (pooled + self.mlp(self.layernorm(pooled))).reshape(*x.shape[:-2], -1)


class VisionTower(nn.Module):
    tower = "vision"

    def __init__(self, shape: Shape, backbone: Backbone) -> None:
        super().__init__()
        if backbone.size % shape.patch_size:
            raise LimnerError(f"backbone.size must be a multiple of {shape.patch_size}")
        self.backbone, self.patch = backbone, shape.patch_size
        self.native = shape.image_size // self.patch
        patches = nn.Conv2d(3, shape.hidden_size, self.patch, self.patch)
        positions = nn.Embedding(self.native**2, shape.hidden_size)
        self.embeddings = nn.ModuleDict(
            {"patch_embedding": patches, "position_embedding": positions}
        )
        self.encoder = Layers(shape)
        self.post_layernorm = shape.norm()
        self.head = PoolingHead(shape)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """uint8 [..., size, size, 3] to the pooled unit vector [..., width], the grid
        [..., tokens, width], and the token that each patch ended in [..., rows, columns]."""
        side = self.backbone.size // self.patch
        x, cells, bias = self.encoder(self._embed(pixels), dict(self.backbone.merge), _SIZE_POWER)
        x = self.post_layernorm(x)
        pooled = F.normalize(self.head(x, bias).float(), dim=-1)
        return pooled, x, cells.unflatten(-1, (side, side))

    def _embed(self, pixels: Tensor) -> Tensor:
        side = self.backbone.size // self.patch
        x = pixels.unflatten(-2, (side, self.patch)).unflatten(-4, (side, self.patch))
        x = x.transpose(-3, -4).flatten(-3).flatten(-3, -2).float()  # [..., patches, y x colour]
        mean, std = (
            x.new_tensor(v * self.patch**2) for v in (self.backbone.mean, self.backbone.std)
        )
        patches, table = self.embeddings["patch_embedding"], self.embeddings["position_embedding"]
        assert isinstance(patches, nn.Conv2d) and isinstance(table, nn.Embedding)
        assert patches.bias is not None
        kernel = patches.weight.permute(2, 3, 1, 0).flatten(0, 2)
        positions: Tensor = table.weight
        if side != self.native:
            # Bilinear resizing as one matrix, which the exported graph can hold as a constant.
            centres = (np.arange(side) + 0.5) * self.native / side - 0.5
            distances = centres.clip(0, self.native - 1)[:, None] - np.arange(self.native)
            stretch = (1 - np.abs(distances)).clip(min=0)
            positions = x.new_tensor(np.kron(stretch, stretch)) @ positions
        return (x * (1 / (255 * std)) - mean / std) @ kernel + (positions + patches.bias)


class TextTower(nn.Module):
    """All but the table of token embeddings, of whose 256,000 rows a run needs few."""

    tower = "text"

    def __init__(self, shape: Shape, backbone: Backbone) -> None:
        super().__init__()
        self.length = shape.max_position_embeddings
        positions = nn.Embedding(self.length, shape.hidden_size)
        self.embeddings = nn.ModuleDict({"position_embedding": positions})
        self.encoder = Layers(shape)
        self.final_layer_norm = shape.norm()
        self.head = nn.Linear(shape.hidden_size, shape.hidden_size)

    def forward(self, tokens: Tensor, merge: Mapping[int, int]) -> Tensor:
        """Embedded tokens [batch, length, width] to unit vectors [batch, width]."""
        x = tokens + self.embeddings.get_parameter("position_embedding.weight")
        # The output is read from the last position.
        last = (torch.arange(self.length, device=x.device) == self.length - 1) * 100.0
        x, homes, _ = self.encoder(x, merge, 1.0, last)
        x = self.final_layer_norm(x[torch.arange(len(x)), homes[:, -1]])
        return F.normalize(self.head(x).float(), dim=-1)


Tower = TypeVar("Tower", VisionTower, TextTower)


def load_tower(kind: type[Tower], backbone: Backbone) -> Tower:
    with torch.device("meta"):
        tower = kind(Shape.of(backbone, kind.tower), backbone)
    file = open_tower(backbone, f"{kind.tower}_model.")
    names = tower.state_dict()
    state = {n: torch.from_numpy(file.get_tensor(f"{kind.tower}_model.{n}")) for n in names}
    tower.load_state_dict(state, assign=True)
    return tower.float().requires_grad_(False).eval()
