"""Which records go in which step, and captions as rows of tensors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

IGNORED = -100
# Batches are cut from pools of this many, sorted by length, so that little of a row is padding.
_POOL = 12


def plan_epoch(
    groups: Sequence[Sequence[int]], lengths: Sequence[int], batch_size: int, seed: Sequence[int]
) -> list[list[int]]:
    """Batches of record numbers. Records of different `groups` never share a batch."""
    random = np.random.default_rng(seed)
    batches = []
    for group in groups:
        order = random.permutation(group).tolist()
        for start in range(0, len(order), _POOL * batch_size):
            pool = sorted(order[start : start + _POOL * batch_size], key=lengths.__getitem__)
            batches += [part.tolist() for part in np.array_split(pool, -(-len(pool) // batch_size))]
    return [batches[index] for index in random.permutation(len(batches))]


class Rows(NamedTuple):
    """Each is [photos, length]. A row holds one photo's captions end to end."""

    tokens: Tensor
    positions: Tensor
    targets: Tensor
    captions: Tensor
    """The number of the caption that the token belongs to, within its photo."""


def pack(photos: Sequence[Sequence[Sequence[int]]], end: int, device: torch.device) -> Rows:
    length = max(sum(len(caption) + 1 for caption in captions) for captions in photos)
    # Rounded up, as PyTorch's CPU kernels are compiled and kept for each shape that they meet.
    rows = np.zeros((4, len(photos), -(-length // 4) * 4), np.int64)
    rows[2] = IGNORED
    for photo, captions in enumerate(photos):
        start = 0
        for number, caption in enumerate(captions):
            count = len(caption) + 1
            columns = ([end, *caption], range(count), [*caption, end], [number] * count)
            rows[:, photo, start : start + count] = columns
            start += count
    return Rows(*torch.from_numpy(rows).to(device))
