"""Joining a Ray cluster, or starting an instance that talks to nothing but itself."""

import logging
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from limner.errors import LimnerError, UsageError, require_extra

_NO_REPORTS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_DATA_USAGE_DISABLED": "1"}
_LOCAL = {
    # Despite its name, on every system: listen on loopback, and do not look for this machine's
    # address by routing towards a public DNS server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Under `uv run`, Ray would copy the working folder and install it again for the workers.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # Other users of the machine can reach loopback, and Ray runs what it is sent.
    "RAY_AUTH_MODE": "token",
}
_QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Be on Ray for the block. A connection that the caller has already made is used and kept."""
    require_extra("ray", "--ray", "ray", "pyarrow")
    if "://" in address:
        raise UsageError(f"--ray {address}: give HOST:PORT or auto, on a node of the cluster")
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield
        return
    with ExitStack() as stack:
        local = _LOCAL | {"RAY_AUTH_TOKEN": secrets.token_hex(32)} if address == "local" else {}
        stack.enter_context(patch.dict(os.environ, _NO_REPORTS | local))
        # Ray Data makes Ray's core print a false alarm about actors' arguments in every job.
        os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
        import ray  # It reads the environment as it is imported.

        try:
            if local:
                _start_local(stack)
            else:
                stack.callback(ray.shutdown)
                ray.init(address, **_QUIET)
        except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            raise LimnerError(f"--ray {address}: {error}") from error
        yield


def _start_local(stack: ExitStack) -> None:
    import ray
    from ray._private import node, ray_constants

    # Ray's logs and spilled photos go with this folder. Its sockets need a short path.
    short = "/tmp" if os.name == "posix" else None
    folder = TemporaryDirectory(prefix="limner-ray-", dir=short, ignore_cleanup_errors=True)
    stack.enter_context(folder)
    stack.callback(ray.shutdown)
    stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
    # Even with the dashboard and usage reports off, Ray starts a server that asks the metadata
    # addresses of three clouds where it is. No option stops that, and Ray Data does not need it.
    with patch.object(node.Node, "start_api_server"):
        ray.init(
            "local",
            include_dashboard=False,
            resources={"TPU": 0},  # Looking for TPUs can ask Google's metadata server.
            _temp_dir=folder.name,
            **_QUIET,
        )
