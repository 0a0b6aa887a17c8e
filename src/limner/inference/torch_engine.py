"""The network in PyTorch: the float32 reference, the engine of GPUs, and of training."""

import numpy as np
import torch

from limner.inference.engine import Arrays, Start, Step
from limner.model.layers import Tensors
from limner.model.network import Network
from limner.runtime.devices import inferring
from limner.vision.encoder import Features


def as_tensors(features: Features, device: str) -> Tensors:
    tensors = {name: torch.from_numpy(array).to(device) for name, array in features.items()}
    return {name: t.float() if t.is_floating_point() else t.long() for name, t in tensors.items()}


class TorchEngine:
    def __init__(self, network: Network, device: str, *, exact: bool) -> None:
        self._network, self._device, self._mixed = network.to(device), device, not exact

    def start(self, features: Features) -> Start:
        with inferring(self._device, self._mixed):
            tensors = as_tensors(features, self._device)
            sight = self._network.see(tensors)
            context = self._network.encode(tensors, sight)
            state = self._network.start(context, len(sight["familiar"]))
            return Start({name: t.cpu().numpy() for name, t in sight.items()}, context, state)

    def step(self, tokens: np.ndarray, context: Arrays, state: Arrays, count: int) -> Step:
        with inferring(self._device, self._mixed):
            given = torch.from_numpy(tokens).to(self._device)
            state, outputs = self._network.step(given, context, state)
            scores = outputs.pop("scores")
            best = scores.topk(min(count, scores.shape[-1]))
            trace = {name: tensor.cpu().numpy() for name, tensor in outputs.items()}
            return Step(best.indices.cpu().numpy(), best.values.cpu().numpy(), state, trace)
