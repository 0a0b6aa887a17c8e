"""The joint encoder over all of a photo's tokens, and the decoder that writes from it."""

import torch
from torch import Tensor, nn

from limner.model.layers import (
    NEVER,
    AdaptiveSpan,
    Attention,
    Dropout,
    FeedForward,
    Residual,
    Tensors,
    final_norm,
    sinusoids,
)
from limner.model.settings import NetworkSettings


class EncoderLayer(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.attention, self.skip = Attention(settings), Residual(settings)
        self.feed = FeedForward(settings)

    def forward(self, x: Tensor) -> Tensor:
        inside = self.skip.enter(x)
        change, _ = self.attention(inside, *self.attention.remember(inside))
        return self.feed(self.skip.leave(x, change))


class Encoder(nn.Module):
    """The inputs are concatenated, so one attention relates tokens within and across them."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.layers = nn.ModuleList(EncoderLayer(settings) for _ in range(settings.encoder_layers))
        self.norm = final_norm(settings)

    def forward(self, x: Tensor) -> Tensor:
        """[photos, n, width] to the same."""
        for layer in self.layers:
            x = layer(x)
        return self.norm(x)


class DecoderLayer(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.own, self.own_skip = Attention(settings), Residual(settings)
        self.cross, self.cross_skip = Attention(settings), Residual(settings)
        self.span = AdaptiveSpan(settings.heads) if settings.adaptive_span else None
        self.feed = FeedForward(settings)

    def forward(
        self, x: Tensor, memory: list[Tensor], past: list[Tensor], bias: Tensor | None
    ) -> tuple[Tensor, list[Tensor], Tensor]:
        inside = self.own_skip.enter(x)
        own = list(self.own.remember(inside))
        if past:
            own = [torch.cat(pair, -2) for pair in zip(past, own, strict=True)]
        if self.span is not None:
            steps = torch.arange(own[0].shape[-2], device=x.device)
            fading = self.span(steps[-x.shape[2] :, None] - steps)
            bias = fading if bias is None else bias + fading
        x = self.own_skip.leave(x, self.own(inside, *own, bias)[0])
        # All the beams, or captions, of a photo attend to one copy of its memory.
        change, weights = self.cross(self.cross_skip.enter(x).flatten(1, 2), *memory)
        return self.feed(self.cross_skip.leave(x, change.view_as(x))), own, weights


class TransformerDecoder(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.width = settings.width
        self.layers = nn.ModuleList(DecoderLayer(settings) for _ in range(settings.decoder_layers))
        self.dropout, self.norm = Dropout(settings.dropout), final_norm(settings)

    def read(self, memory: Tensor) -> Tensors:
        """What every step needs of memory [photos, n, width]."""
        context = {}
        for index, layer in enumerate(self.layers):
            assert isinstance(layer, DecoderLayer)
            context[f"keys{index}"], context[f"values{index}"] = layer.cross.remember(memory)
        return context

    def start(self, context: Tensors) -> Tensors:
        """The state before the first token. Every state tensor is [photos, beams, ...]."""
        empty = context["keys0"][:, None, :, :0]
        kinds = ("past_keys", "past_values")
        return {f"{kind}{i}": empty.clone() for i in range(len(self.layers)) for kind in kinds}

    def forward(
        self, x: Tensor, positions: Tensor, context: Tensors, state: Tensors | None = None
    ) -> tuple[Tensor, Tensors, Tensor]:
        """x [photos, beams, length, width] to the same, with the new state and the attention
        to memory [photos, beams * length, n].

        With a state the length is 1. Without one, a row holds whole captions end to end, each
        starting where `positions` [photos, beams, length] is 0.
        """
        x = self.dropout(x + sinusoids(positions, self.width))
        bias = None
        if state is None:
            steps = torch.arange(x.shape[2], device=x.device)
            back = steps[:, None] - steps
            bias = torch.where((back >= 0) & (back <= positions[:, :, None, :, None]), 0.0, NEVER)
        after: Tensors = {}
        looks = []
        for index, layer in enumerate(self.layers):
            names = [f"past_keys{index}", f"past_values{index}"]
            memory = [context[f"keys{index}"], context[f"values{index}"]]
            x, own, weights = layer(x, memory, [state[n] for n in names] if state else [], bias)
            after |= dict(zip(names, own, strict=True))
            looks.append(weights.detach())
        return self.norm(x), after, torch.cat(looks, 1).mean(1)
