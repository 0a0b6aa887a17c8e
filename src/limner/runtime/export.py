"""A PyTorch module as an ONNX graph without weights.

The weights become inputs of the graph under their names in the module's state, so a graph is
small, and the safetensors that PyTorch reads fill it too. The network is thus defined only once.
"""

import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from onnxscript import ir, optimizer
from torch import nn

OPSET = 20


def export_graph(
    module: nn.Module,
    inputs: Mapping[str, torch.Tensor],
    outputs: Sequence[str],
    dynamic: Mapping[str, Mapping[int, Any]] | None = None,
    prefix: str = "",
) -> bytes:
    """Trace `module(*inputs.values())`. `prefix` is cut from the names of the weights."""
    for chatty in ("torch.onnx", "onnx_ir", "onnxscript"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_shapes=(tuple(dynamic.get(name) for name in inputs),) if dynamic else None,
            opset_version=OPSET,
            dynamo=True,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    graph = program.model.graph
    for name in module.state_dict():
        if name in graph.initializers:
            weight = graph.initializers.pop(name)
            weight.const_value = None
            if weight.uses():
                weight.name = name.removeprefix(prefix)
                graph.inputs.append(weight)
    optimizer.optimize(program.model)
    # The exporter's notes hold stack traces, and so the paths of the machine that ran it.
    graph.metadata_props.clear()
    for node in graph:
        node.metadata_props.clear()
        for value in (*node.inputs, *node.outputs):
            if value is not None:
                value.metadata_props.clear()
    for value in graph.inputs:
        value.metadata_props.clear()
    return ir.to_proto(program.model).SerializeToString()
