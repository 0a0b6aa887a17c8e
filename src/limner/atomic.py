"""Files that are whole or absent, whenever the process is killed or the disk fills."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_START, _END = ".limner-", ".part"


@contextmanager
def written_aside(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`, and rename it to `path` if the block succeeds.

    The block may make a file there, or a folder if `path` does not exist yet.
    """
    aside = path.with_name(_START + secrets.token_hex(6) + _END)
    try:
        yield aside
        for file in aside.iterdir() if aside.is_dir() else [aside]:
            with file.open("rb+") as written:
                os.fsync(written.fileno())
        aside.replace(path)
    except OSError as error:
        if error.errno and (error.filename is None or aside.name in str(error.filename)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        if aside.is_dir():
            shutil.rmtree(aside, ignore_errors=True)
        elif aside.exists():
            aside.unlink()


def is_aside(name: str) -> bool:
    """Whether `written_aside` gave this name: a killed process leaves such files behind."""
    return name.startswith(_START) and name.endswith(_END)
