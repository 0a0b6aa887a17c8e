"""The papers' baselines, as decoders with the interface of `TransformerDecoder`."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from limner.model.layers import Dropout, Tensors
from limner.model.settings import NetworkSettings


def _apart(x: Tensor, positions: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
    """Rows of captions end to end [photos, 1, length, width] as [photos, captions, steps, width],
    with the index that puts them back. Each padding token is a caption of one step."""
    steps = positions[:, 0]
    # Padding goes to one spare caption, as its outputs are ignored.
    real = (steps > 0) | (F.pad(steps[:, 1:], (0, 1)) > 0)
    numbers = ((steps == 0) & real).cumsum(1) - 1
    count = int(numbers.max()) + 1
    index = (
        torch.arange(len(x), device=x.device)[:, None],
        numbers.masked_fill(~real, count),
        steps,
    )
    spread = x.new_zeros(len(x), count + 1, int(steps.max()) + 1, x.shape[-1])
    spread[index] = x[:, 0]
    return spread[:, :count], (index[0], numbers.clamp(min=0), steps)


class AttentionDecoder(nn.Module):
    """A GRU that looks at the memory before each word, with additive attention."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        width = settings.width
        self.first, self.cell = nn.Linear(width, width), nn.GRUCell(2 * width, width)
        self.key, self.query = nn.Linear(width, width // 4), nn.Linear(2 * width, width // 4)
        self.energy, self.out = nn.Linear(width // 4, 1), nn.Linear(2 * width, width)
        self.dropout, self.norm = Dropout(settings.dropout), nn.LayerNorm(width)

    def read(self, memory: Tensor) -> Tensors:
        return {"memory": memory, "keys": self.key(memory)}

    def start(self, context: Tensors) -> Tensors:
        return {"hidden": self.first(context["memory"].mean(1, keepdim=True)).tanh()}

    def forward(
        self, x: Tensor, positions: Tensor, context: Tensors, state: Tensors | None = None
    ) -> tuple[Tensor, Tensors, Tensor]:
        index = None
        if state is None:
            x, index = _apart(x, positions)
        hidden = (state or self.start(context))["hidden"].expand(-1, x.shape[1], -1)
        outputs = []
        for word in self.dropout(x).unbind(2):
            query = self.query(torch.cat([word, hidden], -1))
            energy = self.energy((context["keys"][:, None] + query[:, :, None]).tanh())
            weights = energy.squeeze(-1).softmax(-1)
            seen = weights @ context["memory"]
            given = torch.cat([word, seen], -1).flatten(0, 1)
            hidden = self.cell(given, hidden.flatten(0, 1)).view_as(word)
            outputs.append(torch.cat([hidden, seen], -1))
        y = torch.stack(outputs, 2)
        y = self.norm(self.out(self.dropout(y if index is None else y[index].unsqueeze(1))))
        return y, {"hidden": hidden}, weights.detach()


class MergeDecoder(nn.Module):
    """The words so far are encoded apart from the photo, and the two are added.

    The photo can also, or instead, be injected into the word encoder at every step. A search
    encodes the whole prefix at each step, which the two-way LSTM needs in any case.
    """

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        width, self.kind, self.entry = settings.width, settings.word_encoder, settings.image_entry
        if self.kind == "cnn":
            self.convolution = nn.Conv1d(width, width, 3)
            self.latest = nn.Linear(width, width)
        else:
            directions = 2 if self.kind == "bilstm" else 1
            self.lstms = nn.ModuleList(
                nn.LSTM(width, width, batch_first=True) for _ in range(directions)
            )
        self.dense, self.out = nn.Linear(width, width), nn.Linear(width, width)
        self.dropout, self.norm = Dropout(settings.dropout), nn.LayerNorm(width)

    def read(self, memory: Tensor) -> Tensors:
        return {"memory": memory}

    def start(self, context: Tensors) -> Tensors:
        return {"prefix": context["memory"][:, None, :0]}

    def forward(
        self, x: Tensor, positions: Tensor, context: Tensors, state: Tensors | None = None
    ) -> tuple[Tensor, Tensors, Tensor]:
        memory = context["memory"]
        photo = memory.mean(1)[:, None, None]
        if state is None:
            prefix, index = _apart(x, positions)
        else:
            prefix = torch.cat([state["prefix"], x], 2)
        words = self.dropout(prefix) + (0 if self.entry == "merge" else photo)
        y = self._encode(words.flatten(0, 1), last=state is not None).unflatten(0, words.shape[:2])
        y = y if state is not None else y[index].unsqueeze(1)
        y = self.dense(self.dropout(y) + (0 if self.entry == "inject" else photo)).relu()
        even = memory.new_full((*x.shape[:2], memory.shape[1]), 1 / memory.shape[1])
        return self.norm(self.out(y)), {"prefix": prefix}, even

    def _encode(self, words: Tensor, last: bool) -> Tensor:
        """[captions, steps, width] to a summary of each prefix, or of the `last` one alone."""
        ends = range(words.shape[1] - 1 if last else 0, words.shape[1])
        if self.kind == "cnn":
            local = self.convolution(F.pad(words.mT, (2, 0))).mT.relu()
            return (local.cummax(1).values + self.latest(local))[:, ends[0] :]
        y = self.lstms[0](words)[0][:, ends[0] :]
        if self.kind == "bilstm":  # Backwards from each prefix's end, never from the caption's.
            y = y + torch.stack(
                [self.lstms[1](words[:, : end + 1].flip(1))[0][:, -1] for end in ends], 1
            )
        return y
