"""The parts that the encoder and the decoder are both made of."""

import math
from typing import TypeAlias

import torch
from torch import Tensor, nn

from limner.model.settings import NetworkSettings

Tensors: TypeAlias = dict[str, Tensor]
NEVER = -1e4
"""Added to a score that must not win. Unlike minus infinity it leaves gradients finite."""


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """[...] to [..., width]."""
    rates = torch.exp(torch.arange(0, width, 2, device=positions.device) * (-math.log(1e4) / width))
    angles = positions.unsqueeze(-1).float() * rates
    return torch.cat([angles.sin(), angles.cos()], -1)


class Dropout(nn.Dropout):
    """Dropout from 64 random bits at a time: PyTorch's own takes a fifth of a step on a CPU."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.p):
            return x
        bits = torch.empty(x.numel() // 8 + 1, dtype=torch.int64, device=x.device)
        draws = bits.random_(-(2**63), None).view(torch.uint8)[: x.numel()].view(x.shape)
        dropped = min(round(self.p * 256), 255)
        return x * (draws >= dropped).to(x.dtype).mul_(256 / (256 - dropped))


class Attention(nn.Module):
    """Keys and values are made apart from the attending, so that they can be cached."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.heads, width = settings.heads, settings.width
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))

    def remember(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """[..., n, width] to keys and values [..., heads, n, head width]."""
        return self._split(self.key(x)), self._split(self.value(x))

    def forward(
        self, x: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The result for x [..., m, width], and the weights [..., heads, m, n]."""
        scores = self._split(self.query(x) * keys.shape[-1] ** -0.5) @ keys.transpose(-1, -2)
        weights = (scores if bias is None else scores + bias.to(scores.dtype)).softmax(-1)
        return self.out((weights @ values).transpose(-2, -3).flatten(-2)), weights

    def _split(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(-2, -3).contiguous()


class Residual(nn.Module):
    """The skip connection around a sublayer, normalised before it or after."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.norm, self.dropout = nn.LayerNorm(settings.width), Dropout(settings.dropout)
        self.before = settings.norm == "pre"

    def enter(self, x: Tensor) -> Tensor:
        return self.norm(x) if self.before else x

    def leave(self, x: Tensor, change: Tensor) -> Tensor:
        x = x + self.dropout(change)
        return x if self.before else self.norm(x)


class FeedForward(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.up = nn.Linear(settings.width, settings.feedforward)
        self.down = nn.Linear(settings.feedforward, settings.width)
        self.skip = Residual(settings)

    def forward(self, x: Tensor) -> Tensor:
        return self.skip.leave(x, self.down(self.up(self.skip.enter(x)).relu()))


class AdaptiveSpan(nn.Module):
    """How far back each head looks, learned through a soft edge (Sukhbaatar et al. 2019)."""

    _EDGE, _SCALE = 8, 32

    def __init__(self, heads: int) -> None:
        super().__init__()
        self.span = nn.Parameter(torch.linspace(0.05, 0.4, heads))

    def forward(self, distances: Tensor) -> Tensor:
        """The attention bias [heads, m, n] for keys that are `distances` [m, n] back."""
        spans = self.span.clamp(min=0.0)[:, None, None] * self._SCALE
        return (1 + (spans - distances) / self._EDGE).clamp(1e-9, 1.0).log()


def final_norm(settings: NetworkSettings) -> nn.Module:
    return nn.LayerNorm(settings.width) if settings.norm == "pre" else nn.Identity()
