"""Merging a vision transformer's tokens, so that its later layers have fewer to work on.

A token is worth keeping if it draws much attention and no token that draws more is like it. Every
other token joins the kept one whose attention keys are most like its own.
"""

import torch
import torch.nn.functional as F
from torch import Tensor


def assign(keys: Tensor, attention: Tensor, count: int) -> Tensor:
    """keys [..., n, width] and attention drawn [..., n] to 0 or 1 by group [..., count, n]."""
    keys = F.normalize(keys.float(), dim=-1)
    likeness = keys @ keys.transpose(-1, -2)
    outranked = attention.unsqueeze(-2) > attention.unsqueeze(-1)
    novelty = 1 - torch.where(outranked, likeness, -1.0).amax(-1)
    kept = (novelty * attention).topk(count).indices.unsqueeze(-1)  # [..., count, 1]
    tokens = torch.arange(keys.shape[-2], device=keys.device)
    # A kept token stays its own even among identical ones, as in a blank sky.
    is_kept = (kept == tokens).float()
    home = (is_kept @ likeness + is_kept).argmax(-2, keepdim=True)
    return (home == tokens[:count, None]).float()


def pool(members: Tensor, x: Tensor, attention: Tensor) -> Tensor:
    """The mean of each group's tokens, weighted by the attention that they draw."""
    weights = members * (attention.unsqueeze(-2) + 1e-9)
    return (weights / weights.sum(-1, keepdim=True)) @ x
