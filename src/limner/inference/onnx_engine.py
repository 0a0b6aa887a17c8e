"""The network on the tuned CPU path. It needs no PyTorch."""

import numpy as np

from limner.inference.engine import Arrays, Start, Step
from limner.model.folder import Model
from limner.runtime.groups import flatten, group_of
from limner.runtime.session import cached_session
from limner.runtime.storage import cache_path, forget_oldest
from limner.vision.encoder import Features

_MOST_CACHED = 20


class _Graph:
    def __init__(self, model: Model, name: str) -> None:
        def make() -> bytes:
            from limner.runtime.graphs import fill, parse_graph

            graph = parse_graph(model.graphs[name])
            fill(graph, model.weights)
            forget_oldest(path.parent, _MOST_CACHED)
            return graph.SerializeToString()

        path = cache_path("networks", model.config.checksums, name).with_suffix(".onnx")
        self._session = cached_session(path, make)
        self._inputs = [value.name for value in self._session.get_inputs()]
        self._outputs = [value.name for value in self._session.get_outputs()]

    def __call__(self, arrays: Arrays) -> Arrays:
        results = self._session.run(self._outputs, {name: arrays[name] for name in self._inputs})
        return dict(zip(self._outputs, results, strict=True))


class OnnxEngine:
    def __init__(self, model: Model) -> None:
        self._encode, self._step = _Graph(model, "encode.onnx"), _Graph(model, "step.onnx")

    def start(self, features: Features) -> Start:
        results = self._encode({name: a.astype(np.float32) for name, a in features.items()})
        return Start(*(group_of(results, group) for group in Start._fields))

    def step(self, tokens: np.ndarray, context: Arrays, state: Arrays, count: int) -> Step:
        results = self._step({"tokens": tokens} | flatten(context=context, state=state))
        trace = group_of(results, "outputs")
        scores = trace.pop("scores")
        count = min(count, scores.shape[-1])
        best = np.argpartition(scores, -count)[..., -count:]
        return Step(best, np.take_along_axis(scores, best, -1), group_of(results, "after"), trace)
