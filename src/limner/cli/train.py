"""`limner train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from limner.cli.options import CaptionColumn, Device, Encoding, Images, Lang, Splits


def train(
    data: Annotated[list[Path], Argument(help="Datasets, or files of sentences.")],
    output: Annotated[Path, Option("--output", "-o", help="A new folder for the model.")],
    images: Images = None,
    splits: Splits = None,
    lang: Lang = None,
    caption_column: CaptionColumn = None,
    encoding: Encoding = None,
    preset: Annotated[
        str | None,
        Option(help="default, dual-modal, cnn-transformer, attention-rnn or merge-lstm."),
    ] = None,
    settings: Annotated[Path | None, Option(help="A TOML file of changes to the preset.")] = None,
    epochs: Annotated[int | None, Option(min=0, help="By default, as the data needs.")] = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on with a run that was cut short.")
    ] = False,
    device: Device = "auto",
) -> None:
    """Train a captioner."""
    import limner

    limner.train(
        data,
        output=output,
        lang=lang,
        images=images,
        splits=splits,
        caption_column=caption_column,
        encoding=encoding,
        preset=preset,
        settings=settings,
        epochs=epochs,
        resume=resume,
        device=device,
    )
