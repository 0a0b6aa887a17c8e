"""`limner check`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from limner.cli.options import CaptionColumn, Encoding, Images, Json, Splits


def check(
    data: Annotated[list[Path], typer.Argument(help="Caption files or dataset folders.")],
    images: Images = None,
    splits: Splits = None,
    caption_column: CaptionColumn = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Show what is understood of a dataset, and what is wrong with it."""
    import limner

    report = limner.check(
        data, images=images, splits=splits, caption_column=caption_column, encoding=encoding
    )
    print(json.dumps(report.as_dict(), ensure_ascii=False) if as_json else report)
    if not report.ok:
        raise typer.Exit(1)
