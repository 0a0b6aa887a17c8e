"""Which files a comparison is written to."""

from collections.abc import Callable
from pathlib import Path

from limner.atomic import written_aside
from limner.errors import LimnerError, UsageError
from limner.metrics.systems import Comparison
from limner.outputs.report.markup import latex, markdown
from limner.outputs.report.rating import rating_sheet
from limner.outputs.report.web import html
from limner.progress import log

FORMATS: dict[str, Callable[[Comparison], str]] = {".md": markdown, ".tex": latex, ".html": html}

_MARK = "Written by limner compare, which replaces this file when it runs again."


def report_paths(output: Path) -> list[Path]:
    """The file itself if it has a format's suffix, or else every format in that folder."""
    if output.suffix.lower() in FORMATS:
        paths = [output]
    elif output.is_file():
        raise UsageError(f"{output}: name a folder, or a file that ends in {', '.join(FORMATS)}")
    else:
        paths = [output / f"report{suffix}" for suffix in FORMATS]
    for path in paths:
        if path.exists() and _MARK.encode() not in path.read_bytes()[:200]:
            raise LimnerError(f"{path}: it exists and is not a report. Choose another --output")
    return paths


def write_report(comparison: Comparison, output: Path) -> None:
    for path in report_paths(output):
        suffix = path.suffix.lower()
        mark = f"% {_MARK}" if suffix == ".tex" else f"<!-- {_MARK} -->"
        _write(path, f"{mark}\n{FORMATS[suffix](comparison)}")


def write_rating_sheet(comparison: Comparison, path: Path, photos: int, seed: int) -> None:
    """Write the sheet at `path` and its key beside it.

    A different sheet or key is never replaced: ratings already made would be lost with it.
    """
    paths = path, path.with_suffix(".key.json")
    files = dict(zip(paths, rating_sheet(comparison, photos, seed), strict=True))
    for file, text in files.items():
        if file.exists() and file.read_bytes() != _encoded(text):
            raise LimnerError(f"{file}: it exists and differs. Choose another --rating-sheet")
    for file, text in reversed(files.items()):
        _write(file, text)


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # a file's name need not be valid Unicode


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with written_aside(path) as aside:
        aside.write_bytes(_encoded(text))
    log.info("Wrote %s", path)
