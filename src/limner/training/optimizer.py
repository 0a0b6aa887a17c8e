"""The optimisers: Muon for the hidden matrices, which needs about half the epochs, and AdamW."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from limner.model.settings import TrainingSettings
from limner.runtime.devices import has_bfloat16


class Muon(torch.optim.Optimizer):
    """Momentum whose update is made orthogonal (Jordan et al. 2024), at AdamW's scale.

    PyTorch's own takes one matrix at a time and always in bfloat16, which most CPUs only emulate.
    """

    def __init__(self, matrices: list[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        alike: dict[torch.Size, list[tuple[Tensor, Tensor]]] = defaultdict(list)
        for matrix in group["params"]:
            if matrix.grad is not None:
                if not self.state[matrix]:
                    self.state[matrix]["momentum"] = torch.zeros_like(matrix)
                momentum = self.state[matrix]["momentum"].lerp_(matrix.grad, 0.05)
                alike[matrix.shape].append((matrix, matrix.grad.lerp_(momentum, 0.95)))
        for shape, pairs in alike.items():
            updates = _orthogonal(torch.stack([update for _, update in pairs]))
            for (matrix, _), update in zip(pairs, updates, strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.add_(update, alpha=-group["lr"] * 0.2 * max(shape) ** 0.5)


def _orthogonal(x: Tensor) -> Tensor:
    """Newton-Schulz iterations, which move the singular values of [n, rows, columns] near 1."""
    if x.shape[1] > x.shape[2]:
        return _orthogonal(x.mT.contiguous()).mT
    x = x / (torch.linalg.vector_norm(x, dim=(1, 2), keepdim=True) + 1e-12)
    x = x.bfloat16() if has_bfloat16(str(x.device)) else x
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x.float()


def make_optimizers(network: nn.Module, settings: TrainingSettings) -> list[torch.optim.Optimizer]:
    rate, decay = settings.learning_rate, settings.weight_decay
    linear = [m.weight for m in network.modules() if isinstance(m, nn.Linear)]
    hidden = [w for w in linear if min(w.shape) >= 16] if settings.optimizer == "muon" else []
    taken = set(hidden)
    rest = [p for p in network.parameters() if p not in taken and p.requires_grad]
    groups: list[dict[str, Any]] = [
        {"params": [p for p in rest if p.dim() > 1], "weight_decay": decay},
        {"params": [p for p in rest if p.dim() <= 1], "weight_decay": 0.0},
    ]
    adam = torch.optim.AdamW(groups, rate, betas=(0.9, 0.98), fused=True)
    return [adam, Muon(hidden, rate, decay)] if hidden else [adam]
