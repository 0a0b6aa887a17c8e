"""The two objectives: cross-entropy on the captions, and self-critical training."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from limner.inference.torch_engine import as_tensors
from limner.model.folder import Model
from limner.model.layers import NEVER, Tensors
from limner.model.network import Network
from limner.training.batches import IGNORED, Rows, pack
from limner.training.corpus import Corpus
from limner.training.imagined import ImaginedPhotos
from limner.training.reward import Reward
from limner.vision.encoder import stack

_SAMPLES = 5
_GRIDLESS = 0.3


class Loss(NamedTuple):
    total: Tensor
    """Summed over the batch."""
    tokens: int
    shown: float
    """Summed over the tokens: what the progress bar and the history report."""
    captions: int


class Objectives:
    def __init__(
        self,
        model: Model,
        network: Network,
        corpus: Corpus,
        imagined: ImaginedPhotos | None,
        tokens: Sequence[list[int]],
    ) -> None:
        """`tokens` has those of every caption of every training record, in order."""
        self.config, self.lexicon = model.config, model.lexicon
        self.network, self.corpus, self.imagined = network, corpus, imagined
        self.settings = model.config.settings.training
        remaining = iter(tokens)
        own = [[t for t in islice(remaining, len(r.captions)) if t] for r in corpus.train]
        self._groups = [
            imagined.group(number) if imagined and not record.photo else [number]
            for number, record in enumerate(corpus.train)
        ]
        self.tokens = [[t for number in group for t in own[number]] for group in self._groups]

    def cross_entropy(self, batch: Sequence[int]) -> Loss:
        features = self._features(batch)
        sight = self.network.see(features, learning=True)
        hidden = None
        if self.network.pointer is not None and self.settings.word_hiding:
            hidden = torch.rand_like(sight["scores"]) < self.settings.word_hiding
        context = self.network.encode(features, sight, hidden)
        captions = [self.tokens[index] for index in batch]
        if self.network.pointer is not None:
            pointed = (context["word_tokens"] >= self.lexicon.size).tolist()
            captions = [
                self.lexicon.point(own, [(k, word) for k, word in enumerate(seen) if slots[k]])
                for own, seen, slots in zip(captions, sight["words"].tolist(), pointed, strict=True)
            ]
        rows, costs = self._costs(captions, context)
        total = costs.sum()
        return Loss(
            total, int((rows.targets != IGNORED).sum()), total.item(), sum(map(len, captions))
        )

    def self_critical(self, batch: Sequence[int]) -> Loss:
        """Each photo's samples are pushed up or down by how far they beat their mean."""
        features = self._features(batch)
        sight = self.network.see(features, learning=True)
        context = self.network.train().encode(features, sight)
        self.network.eval()  # Samples and gradients must come from one and the same decoder.
        for module in self.network.modules():
            if isinstance(module, torch.nn.LSTM):  # It has no dropout, and cuDNN needs this.
                module.train()
        samples = self._sample(context, len(batch))
        seen = sight["words"].tolist() if "words" in sight else [[]] * len(batch)
        texts = [
            self.lexicon.decode(s, words)
            for own, words in zip(samples, seen, strict=True)
            for s in own
        ]
        images = [index for index in batch for _ in range(_SAMPLES)]
        rewards = torch.from_numpy(self._reward(images, texts)).float().view(len(batch), _SAMPLES)
        rows, costs = self._costs(samples, context, self.settings.self_critical_temperature)
        advantage = (rewards - rewards.mean(1, keepdim=True)).to(costs.device)
        total = (costs * advantage.gather(1, rows.captions)).sum()
        count = int((rows.targets != IGNORED).sum())
        return Loss(total, count, -rewards.mean().item() * count, len(texts))

    @cached_property
    def _reward(self) -> Reward:
        records = self.corpus.train
        references = [[t for n in group for t in records[n].captions] for group in self._groups]
        return Reward(references, self.config.lang, self.settings)

    @torch.no_grad()
    def _sample(self, context: Tensors, photos: int) -> list[list[list[int]]]:
        end, device = self.lexicon.end, self.network.bias.device
        state = {n: t[:, [0] * _SAMPLES] for n, t in self.network.start(context, photos).items()}
        drawn = torch.full((photos, _SAMPLES, self.config.style.longest + 1), end, device=device)
        tokens, rows = drawn[:, :, 0].clone(), torch.arange(photos, device=device)
        ended = torch.zeros_like(tokens, dtype=torch.bool)
        for position in range(self.config.style.longest):
            state, outputs = self.network.step(tokens, context, state)
            # Inverting the cumulative sum needs one random number a row, not one a token.
            sums = (outputs["scores"] / self.settings.self_critical_temperature).exp().cumsum(-1)
            tokens = torch.searchsorted(sums, torch.rand_like(sums[..., :1]) * sums[..., -1:])[
                ..., 0
            ]
            drawn[rows, :, position] = tokens
            ended |= tokens == end
            going = ~ended.all(1)
            if not going.any():
                break
            if going.float().mean() < 0.75:
                rows, tokens, ended = rows[going], tokens[going], ended[going]
                context, state = ({n: t[going] for n, t in d.items()} for d in (context, state))
        return [[sample[: sample.index(end)] for sample in own] for own in drawn.tolist()]

    def _features(self, batch: Sequence[int]) -> Tensors:
        records, device = [self.corpus.train[index] for index in batch], self.network.bias.device
        if self.imagined and not records[0].photo:
            return {"pooled": self.network.scenes.mean + self.imagined.draw(batch).to(device)}
        features = as_tensors(stack([self.corpus.features(r) for r in records]), str(device))
        # Sentences have no grid, so what they teach reaches photos only if photos can do without.
        if self.imagined and torch.rand(()) < _GRIDLESS:
            del features["grid"]
        elif "grid" in self.network.features and self.settings.grid_dropout:
            grid = features["grid"]
            kept = max(round(grid.shape[1] * (1 - self.settings.grid_dropout)), 1)
            order = torch.rand(grid.shape[:2], device=grid.device).topk(kept).indices
            features["grid"] = grid[torch.arange(len(grid))[:, None], order]
            features["places"] = order
        return features

    def _costs(
        self, captions: Sequence[Sequence[Sequence[int]]], context: Tensors, temperature: float = 1
    ) -> tuple[Rows, Tensor]:
        """The negative log probability of every token [photos, length]; 0 for padding."""
        rows = pack(captions, self.lexicon.end, self.network.bias.device)
        logits = self.network(rows.tokens, rows.positions, context)
        if temperature != 1:
            logits = logits / temperature
        # The softmax sums in float32 by itself; autocast would first copy all the logits to it.
        with torch.autocast(logits.device.type, enabled=False):
            costs = F.cross_entropy(logits.flatten(0, 1), rows.targets.flatten(), reduction="none")
        # A hidden word may also be the first piece of a longer one, which then cannot be said.
        return rows, costs.float().masked_fill(costs > -NEVER / 2, 0).view_as(rows.targets)
