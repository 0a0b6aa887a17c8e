"""What a model learned from, as the centres of clusters in the image-text space."""

from collections.abc import Mapping

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from limner.model.inputs import Directions

# The weights of the softmax's standard scores, and of a photo's own direction beside the result.
_SHARPNESS, _OWN = 4.0, 2.0


class Scenes(nn.Module):
    """`centres` are of photos: a photo that is far from all of them is unfamiliar. `anchors` are
    of sentences, in a model that learned from sentences without photos."""

    mean: Tensor
    band: Tensor

    def __init__(self, width: int, weights: Mapping[str, np.ndarray], anchored: bool) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))  # of photos' pooled vectors
        # Familiarity rises from 0 to 1 between these cosines to the nearest centre.
        self.register_buffer("band", torch.tensor([0.0, 1.0]))
        self.centres = Directions(len(weights.get("scenes.centres.table", ())), width)
        self.anchors = None
        if anchored:
            self.anchors = Directions(len(weights.get("scenes.anchors.table", ())), width)

    def direction(self, pooled: Tensor) -> Tensor:
        """What sets a photo apart from the average one, as a unit vector."""
        return F.normalize(pooled - self.mean, dim=-1)

    def familiarity(self, direction: Tensor) -> Tensor:
        nearest = (direction @ self.centres().T).amax(-1)
        return ((nearest - self.band[0]) / (self.band[1] - self.band[0])).clamp(0.02, 1.0)

    def anchored(self, direction: Tensor) -> Tensor:
        """The direction, drawn towards the sentences that are most like it (after DeCap)."""
        if self.anchors is None:
            return direction
        anchors = self.anchors()
        scores = direction @ anchors.T
        weights = (F.layer_norm(scores, scores.shape[-1:]) * _SHARPNESS).softmax(-1)
        return F.normalize(F.normalize(weights @ anchors, dim=-1) + _OWN * direction, dim=-1)
