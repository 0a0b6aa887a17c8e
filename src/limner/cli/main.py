"""The `limner` command: it registers the subcommands and turns errors into exit statuses."""

import io
import logging
import os
import sys
from typing import Annotated

import typer

from limner import __version__
from limner.cli import caption, check, compare, evaluate, explain, score, serve, train, words
from limner.errors import LimnerError, UsageError

app = typer.Typer(
    help="Fast offline image captions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"limner {__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


app.command()(caption.caption)
app.command()(train.train)
app.command()(evaluate.evaluate)
app.command()(score.score)
app.command()(compare.compare)
app.command()(explain.explain)
app.command()(serve.serve)
app.command()(check.check)
app.command()(words.add_words)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    log = logging.getLogger("limner")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name="limner")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (LimnerError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        log.error("limner: %s", f"{error.filename}: {error.strerror}" if named else error)  # type: ignore[union-attr]
        sys.exit(2 if isinstance(error, UsageError) else 1)
