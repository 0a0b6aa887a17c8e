"""Choosing where, and at what precision, a network runs."""

import os
import platform
import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from importlib.util import find_spec
from typing import Any

from limner.errors import UsageError, require_extra

_accelerator = threading.Lock()


def choose_device(device: str = "auto") -> str:
    """`cpu`, `cuda`, `cuda:N` or `mps`."""
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
        raise UsageError(f"there is no device {device!r}: use auto, cpu, cuda, cuda:N or mps")
    # Importing PyTorch takes longer than captioning a hundred photos: ask only if it may say yes.
    apple = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    hopeful = find_spec("torch") and (apple or shutil.which("nvidia-smi"))
    if device == "cpu" or (device == "auto" and not hopeful):
        return "cpu"
    require_extra("train", f"--device {device}", "torch")
    import torch

    found = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    found = (["cuda", *found] if found else []) + ["mps"] * torch.backends.mps.is_available()
    if device == "auto":
        return [*found, "cpu"][0]
    if device not in found:
        raise UsageError(f"PyTorch sees no {device} device on this machine")
    return device


def cores() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def has_bfloat16(device: str) -> bool:
    """Whether the hardware multiplies bfloat16. Emulating it is far slower than float32."""
    import torch

    if device.startswith("cuda"):
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()


def frozen_on(module: Any, device: str, mixed: bool = True) -> Any:
    """A frozen module on `device`. Its matrices are converted once, not by every autocast call."""
    import torch

    if mixed and has_bfloat16(device):
        for part in module.modules():
            if isinstance(part, torch.nn.Linear | torch.nn.Conv2d):
                part.bfloat16()
    return module.to(device).eval()


def mixed_precision(device: str, enabled: bool = True) -> AbstractContextManager[Any]:
    """bfloat16 matrix products where the hardware has them, and float32 elsewhere."""
    import torch

    kind = device.partition(":")[0]
    return torch.autocast(kind, torch.bfloat16, enabled=enabled and has_bfloat16(device))


@contextmanager
def inferring(device: str, mixed: bool) -> Iterator[None]:
    """No gradients, and one thread at a time on a GPU, whose memory has room for one batch."""
    import torch

    turn = nullcontext() if device == "cpu" else _accelerator
    with turn, torch.inference_mode(), mixed_precision(device, mixed):
        yield
