"""Rewriting a graph's linear layers to 8-bit integer arithmetic.

Weights have a scale for each output channel, and activations get theirs as they arrive. The
graph must take one photo at a time, so that no scale depends on another photo.

One scale for a whole activation is enough except after a GELU, where a few tokens reach a
thousand times the size of the rest and would round all the others to zero. There, each token is
divided by its own peak first.
"""

from collections.abc import Callable, Container
from typing import TypeAlias

import numpy as np
import onnx
from onnx.helper import make_node

from limner.runtime.graphs import fill

Reader: TypeAlias = Callable[[str], np.ndarray]
_GELU_FLOOR = 0.17  # GELU's least value is -0.17, so no token's range is smaller than this.


def quantize(model: onnx.ModelProto, read: Reader, bits: int) -> None:
    """Fill `model`, whose first input is data and the rest weights, from `read(name)`."""
    graph = model.graph
    names = {value.name for value in graph.input[1:]}
    after_gelu = {node.output[0] for node in graph.node if node.op_type == "Gelu"}

    def constant(name: str, value: np.ndarray) -> str:
        graph.initializer.append(onnx.numpy_helper.from_array(value, name))
        return name

    floor = constant("gelu_floor", np.array(_GELU_FLOOR, np.float32))
    last_axis = constant("last_axis", np.array([-1], np.int64))
    nodes = []
    for node in graph.node:
        if not is_linear(node, names):
            nodes.append(node)
            continue
        (x, name, bias), (y,) = node.input, node.output
        weight = read(name).astype(np.float32, copy=False)  # [outputs, inputs]
        scale = np.abs(weight).max(axis=1).clip(min=1e-12) / (2 ** (bits - 1) - 1)
        whole = np.rint(weight / scale[:, None]).astype(np.int8).T
        packed = [constant(f"{y}.weight", whole), constant(f"{y}.scale", scale)]
        if x in after_gelu:
            nodes += [
                make_node("ReduceMax", [x, last_axis], [f"{y}.max"]),
                make_node("Max", [f"{y}.max", floor], [f"{y}.peak"]),
                make_node("Reciprocal", [f"{y}.peak"], [f"{y}.shrink"]),
                make_node("Mul", [x, f"{y}.shrink"], [f"{y}.unit"]),
                _product([f"{y}.unit", *packed], f"{y}.small"),
                make_node("Mul", [f"{y}.small", f"{y}.peak"], [f"{y}.full"]),
                make_node("Add", [f"{y}.full", bias], [y]),
            ]
        else:
            nodes.append(_product([x, *packed, "", bias], y))
    rewritten = onnx.GraphProto(node=nodes)
    graph.ClearField("node")
    graph.node.extend(rewritten.node)
    used = {name for node in graph.node for name in node.input}
    for value in [value for value in graph.input if value.name not in used]:
        graph.input.remove(value)
    fill(model, {name: read(name) for name in sorted(names & used)})
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))


def is_linear(node: onnx.NodeProto, weights: Container[str]) -> bool:
    transposed = any(a.name == "transB" and a.i for a in node.attribute)
    return node.op_type == "Gemm" and transposed and node.input[1] in weights


def _product(inputs: list[str], output: str) -> onnx.NodeProto:
    return make_node("DynamicQuantizeMatMul", inputs, [output], domain="com.microsoft")


def probe_graph() -> bytes:
    """A product of the largest 8-bit numbers. It returns ones [64, 64] for ones, if it is exact."""
    weight = onnx.numpy_helper.from_array(np.full((64, 64), 127, np.int8), "weight")
    scale = onnx.numpy_helper.from_array(np.full(64, 1 / 127 / 64, np.float32), "scale")
    x, y = (onnx.helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, (64, 64)) for n in "xy")
    graph = onnx.helper.make_graph(
        [_product(["x", "weight", "scale"], "y")], "probe", [x], [y], [weight, scale]
    )
    opsets = [onnx.helper.make_opsetid("", 20), onnx.helper.make_opsetid("com.microsoft", 1)]
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()
