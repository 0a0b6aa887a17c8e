"""ONNX Runtime sessions. This is the only module that imports the runtime."""

import os
from pathlib import Path

# The official builds upload usage events unless this is set before they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()


def open_session(
    model: bytes | Path, *, fixed_shapes: bool = False
) -> onnxruntime.InferenceSession:
    """A session that runs on the thread that calls it.

    Limner gives each core its own photos: that needs no barrier between operators, and is faster
    than splitting each small matrix product between cores.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # Failures are raised; the log would only repeat them.
    # The runtime keeps a memory plan for every new shape, which grows without bound.
    options.enable_mem_pattern = fixed_shapes
    return onnxruntime.InferenceSession(
        model, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )
