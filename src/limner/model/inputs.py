"""A photo's features, and the words seen in it, as the encoder's tokens."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from limner.model.layers import Dropout, Tensors

# A word is reported as seen above this standard score, and this share of the best word's.
_SURE, _NEAR_BEST = 5.5, 0.95
# An untaught word's logit is raised by up to the first, as its score goes between the other two.
_FAVOUR, _FAINT, _CLEAR = 3.0, 5.0, 6.5
_OUT_OF_SIGHT = 8.0


class FeatureInput(nn.Module):
    """Features [..., in] as tokens [..., width]."""

    mean: Tensor
    scale: Tensor

    def __init__(self, features: int, width: int, dropout: float) -> None:
        super().__init__()
        # A few channels of a vision transformer are many times the size of the rest.
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        self.dropout = Dropout(dropout)
        self.project, self.norm = nn.Linear(features, width), nn.LayerNorm(width)

    def calibrate(self, sample: Tensor) -> None:
        sample = sample.flatten(0, -2).float()
        spread = sample.std(0, correction=0)
        self.mean.copy_(sample.mean(0))
        self.scale.copy_(1 / spread.clamp(min=float(spread.mean()) / 4 + 1e-3))

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.project(self.dropout((x - self.mean) * self.scale)).float())


def whole_numbers(vectors: Tensor) -> Tensor:
    """Directions [n, width] at a byte a channel. Their lengths are lost."""
    return (vectors * 127 / vectors.abs().amax(-1, keepdim=True).clamp(min=1e-9)).round().char()


class Directions(nn.Module):
    """A stored table of unit vectors in the image-text space."""

    table: Tensor

    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.register_buffer("table", torch.zeros(count, width, dtype=torch.int8))

    def fill(self, vectors: Tensor) -> None:
        self.table = whole_numbers(vectors).to(self.table.device)

    def forward(self) -> Tensor:
        return F.normalize(self.table.float(), dim=-1)


class ConceptInput(nn.Module):
    """The words whose text vectors are nearest to the photo's.

    A word comes in by its vector, not by an embedding of its own, so the table can hold words
    that no training caption has.
    """

    centre: Tensor
    untaught: Tensor

    def __init__(self, words: int, features: int, width: int, dropout: float) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(features))  # taken from every text vector
        self.register_buffer("untaught", torch.zeros(words))  # 1 if no training caption had it
        self.vectors = Directions(words, features)
        self.dropout = Dropout(dropout)
        self.meaning, self.strength = nn.Linear(features, width), nn.Linear(1, width)

    def see(self, direction: Tensor, count: int, learning: bool) -> Tensors:
        """The best `words` [photos, count], their standard `scores` among all the words, and
        whether they are `sure` enough to report. The others only guide the decoder.

        A network that is `learning` sees no untaught word. As no caption bears one out, it would
        learn never to say them.
        """
        scores = direction @ self.vectors().T
        scores = F.layer_norm(scores, scores.shape[-1:])
        best = (scores - _OUT_OF_SIGHT * self.untaught if learning else scores).topk(count)
        sure = best.values > (best.values[:, :1] * _NEAR_BEST).clamp(min=_SURE)
        return {"words": best.indices, "scores": best.values, "sure": sure}

    def favour(self, words: Tensor, scores: Tensor) -> Tensor:
        """What to add to the copy scores [photos, count]. Left alone, a decoder prefers a vague
        word that it knows to an untaught one, however clearly that is seen."""
        return _FAVOUR * self.untaught[words] * ((scores - _FAINT) / (_CLEAR - _FAINT)).clamp(0, 1)

    def forward(self, words: Tensor, scores: Tensor) -> Tensor:
        vectors = self.vectors.table[words].float()
        meaning = self.meaning(self.dropout(F.layer_norm(vectors, vectors.shape[-1:])))
        return meaning + self.strength(scores.unsqueeze(-1) - 4)


class LabelInput(nn.Module):
    """The detector's labels as the words seen. The last word is empty, and fills spare places."""

    def __init__(self, words: int, width: int) -> None:
        super().__init__()
        self.meaning, self.strength = nn.Embedding(words, width), nn.Linear(1, width)

    def see(self, labels: Tensor, count: int) -> Tensors:
        """As `ConceptInput.see`, with each label once and its number of objects as its score."""
        nothing = self.meaning.num_embeddings - 1
        found = labels.unsqueeze(-1) == torch.arange(nothing + 1, device=labels.device)
        ranks = torch.arange(labels.shape[1], 0, -1, device=labels.device)[:, None]
        best = (found * ranks).amax(1).topk(count)
        words = best.indices.masked_fill(best.values == 0, nothing)
        return {
            "words": words,
            "scores": found.sum(1).gather(1, words).float(),
            "sure": best.values > 0,
        }

    def forward(self, words: Tensor, scores: Tensor) -> Tensor:
        return self.meaning(words) + self.strength(scores.log1p().unsqueeze(-1))
