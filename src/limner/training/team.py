"""The processes of a run: one, or all those that `torchrun` or `accelerate launch` started."""

import atexit
import logging
import os
from collections.abc import Sequence
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from limner.progress import log

Item = TypeVar("Item")


class Team:
    def __init__(self, device: str) -> None:
        self.size, self.rank, self.device = int(os.environ.get("WORLD_SIZE", 1)), 0, device
        if self.size > 1:
            if device == "cuda":
                self.device = f"cuda:{os.environ['LOCAL_RANK']}"
                torch.cuda.set_device(self.device)
            if not dist.is_initialized():
                dist.init_process_group("nccl" if device.startswith("cuda") else "gloo")
                # Left to the interpreter's exit, the group's threads may abort the process.
                atexit.register(dist.destroy_process_group)
            self.rank = dist.get_rank()
        self.leads = self.rank == 0
        """The leader alone speaks and writes the run's files."""
        if not self.leads:
            log.setLevel(logging.ERROR)

    def share(self, items: Sequence[Item]) -> Sequence[Item]:
        """This process's part. The parts in the order of the ranks make up the whole."""
        return items[
            len(items) * self.rank // self.size : len(items) * (self.rank + 1) // self.size
        ]

    def gather(self, items: list[Item]) -> list[Item]:
        """Every process's items, in the order of the ranks. It waits for all."""
        if self.size == 1:
            return items
        parts: list[Any] = [None] * self.size
        dist.all_gather_object(parts, items)
        return [item for part in parts for item in part]

    def add_up(self, tensors: Sequence[Tensor]) -> None:
        """Replace each tensor by its sum over the processes."""
        if self.size > 1:
            flat = torch.cat([tensor.flatten() for tensor in tensors])
            dist.all_reduce(flat)
            for tensor, part in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
                tensor.copy_(part.view_as(tensor))
