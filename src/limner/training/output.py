"""A run's folder: claiming it without harming what is there, and leaving a model in it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from limner.atomic import is_aside
from limner.errors import LimnerError, UsageError
from limner.model.export import export_graphs
from limner.model.folder import CONFIG, Model, write_model
from limner.model.network import Network

CHECKPOINT = "checkpoint.safetensors"
_LOCK = ".limner-lock"


def check_output(folder: Path, resume: bool) -> bool:
    """Refuse a folder that holds anything else. Returns whether the run has already finished."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder}: is a file, and the output must be a folder")
    names = {path.name for path in folder.glob("[!.]*")}
    if resume and {CONFIG, "history.json"} <= names:
        return True
    if CHECKPOINT in names and not resume:
        raise UsageError(f"{folder}: holds a run that was cut short. Go on with it with --resume.")
    if names and CHECKPOINT not in names:
        kind = "a model" if CONFIG in names else "other files"
        raise UsageError(f"{folder}: already holds {kind}. Give a new or empty folder.")
    return False


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK, timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise LimnerError(f"{folder}: another run is training into it") from error
    try:
        for path in list(folder.iterdir()):
            if is_aside(path.name):
                path.unlink()
        yield
    finally:
        lock.release()
        (folder / _LOCK).unlink(missing_ok=True)


def save_model(model: Model, network: Network, folder: Path, documents: Mapping[str, str]) -> None:
    model = replace(model, weights=network.arrays())
    if model.config.settings.exportable:
        model = replace(model, graphs=export_graphs(model))
    write_model(model, folder, documents)
