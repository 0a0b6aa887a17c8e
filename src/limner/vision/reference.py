"""A frozen encoder in PyTorch: the float32 reference on a CPU, and mixed precision on a GPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from limner.runtime.devices import cores, frozen_on, has_bfloat16, inferring
from limner.vision.encoder import Features


class TorchEncoder:
    def __init__(
        self,
        module: nn.Module,
        outputs: Sequence[str],
        *,
        identity: list[Any],
        size: int,
        resample: str,
        device: str,
        exact: bool,
    ) -> None:
        """`module` takes uint8 [batch, size, size, 3] and returns the tensors of `outputs`."""
        self._module, self._outputs, self._device = (
            frozen_on(module, device, not exact),
            outputs,
            device,
        )
        self._mixed = not exact and has_bfloat16(device)
        self.identity = [*identity, "bfloat16" if self._mixed else "float32"]
        self.size, self.resample = size, resample
        # On a CPU PyTorch has the cores; on a GPU they are free to decode photos.
        self.batch_size, self.workers = (8, 1) if device == "cpu" else (64, min(cores(), 16))

    def encode(self, pixels: Sequence[np.ndarray]) -> list[Features]:
        if self._device == "cpu" and len(pixels) > 1:
            # Alone, a photo stays in the CPU's cache, and its batch cannot change its rounding.
            return [features for one in pixels for features in self.encode([one])]
        batch = torch.from_numpy(np.stack(pixels))
        with inferring(self._device, self._mixed):
            tensors = self._module(batch.to(self._device))
            arrays = [(t.float() if t.is_floating_point() else t).cpu().numpy() for t in tensors]
        return [dict(zip(self._outputs, row, strict=True)) for row in zip(*arrays, strict=True)]
