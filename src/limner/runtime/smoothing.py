"""Evening out channels before quantising (after SmoothQuant).

A few channels of each layer norm's output are ten times the size of the rest, and would take most
of the 8 bits. Dividing them in the norm and multiplying them in the weights changes no result.
"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import onnx

from limner.runtime.quantize import Reader, is_linear, quantize
from limner.runtime.session import open_session


def smoothed(
    model: onnx.ModelProto, read: Reader, bits: int, samples: Iterable[np.ndarray]
) -> Reader:
    """`read`, with the evened weights. The channels' sizes are measured on `samples`."""
    names = {value.name for value in model.graph.input[1:]}
    users = defaultdict(list)
    for node in model.graph.node:
        for name in node.input:
            users[name].append(node)
    norms = {
        node.output[0]: node
        for node in model.graph.node
        if node.op_type == "LayerNormalization"
        and users[node.output[0]]
        and all(is_linear(user, names) for user in users[node.output[0]])
    }
    factors: dict[str, np.ndarray] = {}
    for (output, norm), peak in zip(
        norms.items(), _peaks(model, read, bits, list(norms), samples), strict=True
    ):
        weights = [user.input[1] for user in users[output]]
        columns = np.max([np.abs(read(name)).max(0) for name in weights], 0)
        factor = np.sqrt(_floored(peak) / _floored(columns))
        factors |= dict.fromkeys(weights, factor) | dict.fromkeys(norm.input[1:], 1 / factor)
    return lambda name: read(name) * factors.get(name, np.float32(1))


def _peaks(
    model: onnx.ModelProto,
    read: Reader,
    bits: int,
    outputs: list[str],
    samples: Iterable[np.ndarray],
) -> list[np.ndarray]:
    """Each channel's largest size. A plainly quantised copy tells it in little memory."""
    rough = onnx.ModelProto.FromString(model.SerializeToString())
    quantize(rough, read, bits)
    rough.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
    data, content = rough.graph.input[0].name, rough.SerializeToString()
    del rough
    session = open_session(content)
    runs = [[np.abs(x).max(0) for x in session.run(outputs, {data: one})] for one in samples]
    return [np.max(column, 0) for column in zip(*runs, strict=True)]


def _floored(sizes: np.ndarray) -> np.ndarray:
    """A channel that happened to be quiet must not be blown up."""
    return sizes.astype(np.float32).clip(min=float(np.median(sizes)) / 4 + 1e-9)
