"""All that a run needs to go on as if it had never stopped, in one safetensors file."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import nn

from limner.atomic import written_aside
from limner.errors import UsageError, blaming
from limner.model.layers import Tensors
from limner.runtime.groups import flatten, group_of


class Epoch(msgspec.Struct):
    epoch: int
    stage: str
    loss: float
    cider: float | None
    seconds: float
    captions: int


class Tally(msgspec.Struct):
    """Sums over the steps of an epoch so far."""

    steps: int = 0
    loss: float = 0.0
    tokens: int = 0
    captions: int = 0
    seconds: float = 0.0


class Progress(msgspec.Struct):
    fingerprint: str
    """Of the data and the settings."""
    format: int = 1
    history: list[Epoch] = []
    """The finished epochs."""
    tally: Tally = msgspec.field(default_factory=Tally)
    best_cider: float = 0.0


def save_checkpoint(
    path: Path,
    progress: Progress,
    network: nn.Module,
    best: Tensors,
    optimizers: Sequence[torch.optim.Optimizer],
) -> None:
    tensors = flatten(network=network.state_dict(), best=best)
    for number, optimizer in enumerate(optimizers):
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer{number}.{index}.{name}": t for name, t in state.items()}
    with written_aside(path) as aside:
        aside.write_bytes(save(tensors, {"progress": msgspec.json.encode(progress).decode()}))


def load_checkpoint(
    path: Path, fingerprint: str, network: nn.Module, optimizers: Sequence[torch.optim.Optimizer]
) -> tuple[Progress, Tensors]:
    """Restore the network and the optimisers. Returns the progress and the best weights."""
    with blaming(path), safe_open(path, "pt") as file:
        progress = msgspec.json.decode(file.metadata()["progress"], type=Progress)
        if progress.fingerprint != fingerprint:
            raise UsageError(
                f"{path.parent}: this run began with other data or settings. "
                "Resume it with the same command, or train into another folder."
            )
        tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        network.load_state_dict(group_of(tensors, "network"))
        for number, optimizer in enumerate(optimizers):
            own = group_of(tensors, f"optimizer{number}")
            indices = {name.partition(".")[0] for name in own}
            state = {int(index): group_of(own, index) for index in indices}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return progress, group_of(tensors, "best")
