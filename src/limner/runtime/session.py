"""ONNX Runtime sessions. This is the only module that imports the runtime."""

import os
from collections.abc import Callable
from pathlib import Path

# The official builds upload usage events unless this is set before they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

from limner.progress import log
from limner.runtime.storage import made_once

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


def cached_session(
    path: Path, make: Callable[[], bytes], *, fixed_shapes: bool = False
) -> onnxruntime.InferenceSession:
    """A session of the model that `make` gives, which is kept at `path`.

    A warm start thus needs no `onnx` package, whose import takes longer than all the rest.
    """
    if path.exists():
        try:
            return open_session(path, fixed_shapes=fixed_shapes)
        except Exception:  # The runtime's errors have no base class of their own.
            log.warning("%s is damaged, and is made again", path)
            path.unlink(missing_ok=True)
    made_once(path, lambda aside: aside.write_bytes(make()))
    return open_session(path, fixed_shapes=fixed_shapes)
