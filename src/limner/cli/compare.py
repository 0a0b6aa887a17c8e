"""`limner compare`: several models or prediction files, one report."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from limner.cli.options import (
    BeamSize,
    CaptionColumn,
    Device,
    Encoding,
    Images,
    Lang,
    Meteor,
    Siglip,
    Spice,
    Splits,
    TimeLimit,
    extra_metrics,
)


def compare(
    systems: Annotated[
        list[str],
        Argument(
            help="Models or prediction files, the baseline first. NAME=PATH names one, and "
            "those with the same name are runs of one system."
        ),
    ],
    references: Annotated[
        Path, Option("--references", "--data", "-r", help="A caption file or a dataset's folder.")
    ],
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A folder for all reports, or one .md, .tex or .html file."),
    ] = None,
    rating_sheet: Annotated[
        Path | None, Option(help="An .html file for blind ratings. Its key is written beside it.")
    ] = None,
    rating_photos: Annotated[int, Option(min=1, help="How many photos the sheet has.")] = 100,
    seed: Annotated[int, Option(help="Chooses and shuffles the sheet's photos.")] = 0,
    images: Images = None,
    splits: Splits = None,
    split: Annotated[
        str | None, Option(help="The split to compare on. Models caption test by default.")
    ] = None,
    beam_size: BeamSize = 3,
    lang: Lang = None,
    meteor: Meteor = False,
    spice: Spice = False,
    siglip: Siglip = False,
    time_limit: TimeLimit = 1800,
    caption_column: CaptionColumn = None,
    encoding: Encoding = None,
    device: Device = "auto",
) -> None:
    """Compare models or prediction files: scores, significance and a gallery."""
    import limner
    from limner.outputs.report.markup import markdown

    comparison = limner.compare(
        list(map(_named, systems)),
        references,
        output=output,
        rating_sheet=rating_sheet,
        rating_photos=rating_photos,
        seed=seed,
        images=images,
        splits=splits,
        split=split,
        beam_size=beam_size,
        device=device,
        lang=lang,
        extra=extra_metrics(meteor, spice, siglip),
        time_limit=time_limit,
        caption_column=caption_column,
        encoding=encoding,
    )
    print(markdown(comparison), end="")
    if comparison.failures:
        raise Exit(1)


def _named(system: str) -> str | tuple[str, str]:
    name, _, source = system.partition("=")
    return (name, source) if name and source and not os.path.lexists(system) else system
