"""Where Limner keeps what it can make again: encoder weights, graphs and training features."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from limner.atomic import written_aside


def cache_path(kind: str, *identity: object) -> Path:
    """A path in the cache whose name stands for `identity`, which JSON must be able to hold."""
    root = os.environ.get("LIMNER_CACHE")
    if not root:
        from platformdirs import user_cache_dir

        root = user_cache_dir("limner", appauthor=False)
    name = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:24]
    return Path(root, kind, name)


def made_once(path: Path, make: Callable[[Path], object]) -> Path:
    """Have `make` write the file at `path` unless it is there. Concurrent runs wait for one."""
    if not path.exists():
        from filelock import FileLock

        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                with written_aside(path) as aside:
                    make(aside)
    return path


def forget_oldest(folder: Path, kept: int) -> None:
    """Delete all but the newest graphs. Another process may be using or deleting them too."""
    with suppress(OSError):
        for path in sorted(folder.glob("*.onnx"), key=os.path.getmtime)[:-kept]:
            path.unlink()
