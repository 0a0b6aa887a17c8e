"""The errors whose message is meant for the user, and which the command shows without a trace."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec


class LimnerError(Exception):
    """An input or the machine is at fault. The message names the file and the cause."""


class UsageError(LimnerError):
    """The call itself is wrong: the command exits with status 2."""


class PhotoError(LimnerError):
    """One photo cannot be read. The others of its run are unaffected."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.name = name
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.name}: {self.cause}"


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Stop with the line that installs `extra` unless all of `modules` can be imported."""
    if not all(find_spec(module) for module in modules):
        raise LimnerError(
            f"{purpose} needs the '{extra}' extra. In Limner's source folder, run:\n"
            f'    pip install ".[{extra}]"'
        )


@contextmanager
def blaming(path: object) -> Iterator[None]:
    """Turn whatever a parser raises into a message that names the file."""
    try:
        yield
    except (LimnerError, OSError):
        raise
    except Exception as error:
        raise LimnerError(f"{path}: cannot be used: {error}") from error
