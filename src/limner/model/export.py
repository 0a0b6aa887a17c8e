"""A trained network as the graphs that the tuned CPU engine runs."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from limner.model.folder import GRAPHS, Model
from limner.model.layers import Tensors
from limner.model.network import Network
from limner.runtime.export import export_graph
from limner.runtime.groups import flatten, group_of
from limner.vision.tuned import tower_graph


class _Method(nn.Module):
    """A function of named tensors as a module that has the network's weights."""

    def __init__(
        self, network: Network, call: Callable[[Tensors], Tensors], names: Sequence[str]
    ) -> None:
        super().__init__()
        self.network, self.call, self.names = network, call, names

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.call(dict(zip(self.names, tensors, strict=True))).values())


def export_graphs(model: Model) -> dict[str, bytes]:
    """Inputs and outputs are named `group.name`; `after` is the state that the next step gets."""
    network = Network(model).eval()

    def encode(features: Tensors) -> Tensors:
        sight = network.see(features)
        context = network.encode(features, sight)
        state = network.start(context, features["pooled"].shape[0])
        return flatten(sight=sight, context=context, state=state)

    def step(given: Tensors) -> Tensors:
        after, outputs = network.step(
            given["tokens"], group_of(given, "context"), group_of(given, "state")
        )
        return flatten(after=after, outputs=outputs)

    def export(call: Callable[[Tensors], Tensors], inputs: Tensors, free: dict) -> bytes:
        method = _Method(network, call, list(inputs))
        return export_graph(method, inputs, list(call(inputs)), free, prefix="network.")

    # The examples have sizes above 1 and unlike each other, or the tracer would fix them.
    photos, beams, past = (torch.export.Dim(name) for name in ("photos", "beams", "past"))
    shapes = model.config.features
    features = {name: torch.ones(2, *shapes[name]) for name in {"pooled": 0, **network.features}}
    with torch.no_grad():
        started = encode(features)
        given = {"tokens": torch.zeros(2, 3, dtype=torch.int64)}
        given |= flatten(context=group_of(started, "context"))
        state = {n: t[:, [0, 0, 0]] for n, t in group_of(started, "state").items()}
        for _ in range(5):
            state = group_of(step(given | flatten(state=state)), "after")
        free = {name: {0: photos} for name in given} | {"tokens": {0: photos, 1: beams}}
        for name, tensor in flatten(state=state).items():
            free[name] = {0: photos, 1: beams} | ({3: past} if tensor.dim() == 5 else {})
        graphs = (
            tower_graph(model.config.settings.backbone),
            export(encode, features, {name: {0: photos} for name in features}),
            export(step, given | flatten(state=state), free),
        )
    return dict(zip(GRAPHS, graphs, strict=True))
