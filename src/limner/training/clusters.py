"""Clusters of unit vectors."""

import torch
import torch.nn.functional as F
from torch import Tensor

_LEAST_MEMBERS = 3
_MOST_POINTS = 50_000


def centres_of(points: Tensor, count: int, rounds: int = 6) -> Tensor:
    """About `count` centres of points [n, width], by spherical k-means.

    A model folder is shared, so a centre that is the average of too few points is left out.
    """
    order = torch.randperm(len(points), generator=torch.Generator().manual_seed(0))
    points = points[order[:_MOST_POINTS]]
    centres = points[: max(count, 1)]
    for _ in range(rounds):
        nearest = torch.cat([(part @ centres.T).argmax(-1) for part in points.split(4096)])
        sizes = torch.bincount(nearest, minlength=len(centres))
        sums = torch.zeros_like(centres).index_add_(0, nearest, points)
        centres = F.normalize(sums[sizes >= min(_LEAST_MEMBERS, int(sizes.max()))], dim=-1)
    return centres
