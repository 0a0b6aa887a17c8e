"""What a model learned from, as the centres of clusters. A photo far from all is unfamiliar."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from limner.model.inputs import Directions


class Scenes(nn.Module):
    mean: Tensor
    band: Tensor

    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))  # of photos' pooled vectors
        # Familiarity rises from 0 to 1 between these cosines to the nearest centre.
        self.register_buffer("band", torch.tensor([0.0, 1.0]))
        self.centres = Directions(count, width)

    def direction(self, pooled: Tensor) -> Tensor:
        """What sets a photo apart from the average one, as a unit vector."""
        return F.normalize(pooled - self.mean, dim=-1)

    def familiarity(self, direction: Tensor) -> Tensor:
        nearest = (direction @ self.centres().T).amax(-1)
        return ((nearest - self.band[0]) / (self.band[1] - self.band[0])).clamp(0.02, 1.0)
