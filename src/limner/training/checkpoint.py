"""All that a run needs to go on as if it had never stopped, in one safetensors file."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import nn

from limner.atomic import written_aside
from limner.errors import UsageError, blaming
from limner.model.folder import check_format, current_weights
from limner.model.layers import Tensors
from limner.runtime.groups import flatten, group_of
from limner.training.origin import Origin

FORMAT = 2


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
    fingerprint: str = ""
    """Of the data and the settings."""
    format: int = FORMAT
    history: list[Epoch] = []
    """The finished epochs."""
    tally: Tally = msgspec.field(default_factory=Tally)
    best_cider: float = 0.0
    origin: Origin = msgspec.field(default_factory=Origin)


class Checkpoint:
    def __init__(self, path: Path) -> None:
        """Reads the file if there is one. If not, this is a run that has yet to begin."""
        self.path, self.progress = path, Progress()
        self._stored: dict[str, np.ndarray] = {}
        if not path.exists():
            return
        with blaming(path), safe_open(path, "np") as file:
            raw = msgspec.json.decode(file.metadata()["progress"])
            check_format(raw, FORMAT)
            self.progress = msgspec.convert(raw, Progress)
            self._stored = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if self.progress.format == 1:
            self.progress.format, self.progress.origin = FORMAT, Origin.of_format_1()

    def claim(self, fingerprint: str) -> dict[str, np.ndarray]:
        """Make sure that it is this run's. Returns the network's weights, if it has begun."""
        if self._stored and self.progress.fingerprint != fingerprint:
            raise UsageError(
                f"{self.path.parent}: this run began with other data or settings. "
                "Resume it with the same command, or train into another folder."
            )
        self.progress.fingerprint = fingerprint
        return current_weights(group_of(self._stored, "network"))

    def restore(self, optimizers: Sequence[torch.optim.Optimizer]) -> Tensors:
        """Give the optimisers their state. Returns the best weights so far."""
        stored, self._stored = self._stored, {}
        for number, optimizer in enumerate(optimizers):
            own = _tensors(group_of(stored, f"optimizer{number}"))
            indices = {name.partition(".")[0] for name in own}
            state = {int(index): group_of(own, index) for index in indices}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        return _tensors(current_weights(group_of(stored, "best")))

    def save(
        self, network: nn.Module, best: Tensors, optimizers: Sequence[torch.optim.Optimizer]
    ) -> None:
        tensors = flatten(network=network.state_dict(), best=best)
        for number, optimizer in enumerate(optimizers):
            for index, state in optimizer.state_dict()["state"].items():
                tensors |= {f"optimizer{number}.{index}.{name}": t for name, t in state.items()}
        progress = msgspec.json.encode(self.progress).decode()
        with written_aside(self.path) as aside:
            aside.write_bytes(save(tensors, {"progress": progress}))


def _tensors(arrays: dict[str, np.ndarray]) -> Tensors:
    return {name: torch.tensor(array) for name, array in arrays.items()}
