"""Reading a graph that came in a model folder, and filling it with weights."""

from collections.abc import Mapping

import numpy as np
import onnx
from google.protobuf.message import DecodeError

# A shared model must not loop for ever or touch files, so only plain arithmetic may be in it.
_ARITHMETIC = frozenset(
    """Abs Add And ArgMax Cast CastLike Clip Concat Constant ConstantOfShape Conv Cos CumSum Div
    Equal Erf Exp Expand Flatten Gather GatherElements GatherND Gelu Gemm Greater GreaterOrEqual
    Identity IsNaN LayerNormalization Less LessOrEqual Log LogSoftmax MatMul Max Min Mod Mul Neg
    Not Or Pad Pow Range Reciprocal ReduceL2 ReduceMax ReduceMean ReduceMin ReduceSum Relu Reshape
    ScatterElements ScatterND Shape Sigmoid Sin Slice Softmax Split Sqrt Squeeze Sub Tanh Tile TopK
    Transpose Trilu Unsqueeze Where""".split()  # noqa: SIM905
)


def parse_graph(content: bytes) -> onnx.ModelProto:
    """Raises ValueError if `content` is anything but a self-contained graph of arithmetic."""
    try:
        model = onnx.ModelProto.FromString(content)
    except DecodeError as error:
        raise ValueError("it is not an ONNX graph") from error
    graph = model.graph
    foreign = {
        node.op_type for node in graph.node if node.domain or node.op_type not in _ARITHMETIC
    }
    if foreign:
        raise ValueError(f"it has operators that no Limner graph has: {', '.join(sorted(foreign))}")
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    tensors = [*graph.initializer, *(attribute.t for attribute in attributes)]
    sparse = graph.sparse_initializer or any(a.HasField("sparse_tensor") for a in attributes)
    if model.functions or sparse or any(tensor.external_data for tensor in tensors):
        raise ValueError("it refers to data or functions outside itself")
    if not graph.node:
        raise ValueError("it is empty")
    return model


def fill(model: onnx.ModelProto, weights: Mapping[str, np.ndarray]) -> None:
    """Turn those inputs of the graph that `weights` has into constants."""
    for value in list(model.graph.input):
        if value.name in weights:
            kind = value.type.tensor_type
            weight = weights[value.name]
            if weight.shape != tuple(side.dim_value for side in kind.shape.dim):
                raise ValueError(f"{value.name} has another shape in the graph than in the weights")
            weight = weight.astype(onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type), copy=False)
            model.graph.initializer.append(onnx.numpy_helper.from_array(weight, value.name))
            model.graph.input.remove(value)
