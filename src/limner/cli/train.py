"""`limner train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from limner.cli.options import CaptionColumn, Device, Encoding, Images, Lang, NewFolder, Splits

_PRESETS = "default, dual-modal, cnn-transformer, attention-rnn or merge-lstm."


def train(
    data: Annotated[list[Path], Argument(help="Captioned photos, files of sentences, or both.")],
    output: NewFolder,
    images: Images = None,
    splits: Splits = None,
    lang: Lang = None,
    caption_column: CaptionColumn = None,
    encoding: Encoding = None,
    unlabelled: Annotated[
        Path | None,
        Option(help="Photos without captions, like those that the sentences are about."),
    ] = None,
    from_model: Annotated[str | None, Option("--from", help="A model to fine-tune.")] = None,
    preset: Annotated[str | None, Option(help=_PRESETS)] = None,
    settings: Annotated[Path | None, Option(help="A TOML file of changes to the preset.")] = None,
    backbone: Annotated[str | None, Option(help="A timm or SigLIP model.")] = None,
    detector: Annotated[str | None, Option(help="A hub detector, or a Faster R-CNN.")] = None,
    embeddings: Annotated[
        str | None,
        Option(help="A language model to take the tokenizer and embeddings from, or none."),
    ] = None,
    epochs: Annotated[int | None, Option(min=0, help="By default, as the data needs.")] = None,
    self_critical: Annotated[
        int | None, Option(min=0, help="Epochs of self-critical training on CIDEr-D to follow.")
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, help="Of the split, the weights and the order.")
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on with a run that was cut short.")
    ] = False,
    device: Device = "auto",
) -> None:
    """Train a captioner, or fine-tune one."""
    arguments = dict(locals())
    import limner

    limner.train(**arguments)
