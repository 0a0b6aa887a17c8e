"""`limner explain`: a picture of where each word of a caption came from."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from limner.cli.options import BeamSize, Device, Model


def explain(
    photo: Annotated[Path, Argument(help="One photo.", show_default=False)],
    output: Annotated[Path, Option("--output", "-o", help="The picture: .png, .jpg or .webp.")],
    model: Model = "en",
    beam_size: BeamSize = 3,
    font: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="A .ttf or .otf file to write the words with."),
    ] = None,
    device: Device = "auto",
) -> None:
    """Draw where the model looked for each word of a photo's caption."""
    import limner
    from limner.data.photos import Photo
    from limner.outputs.picture import check_destination, save_explanation

    check_destination(output, photo)
    explanation = limner.load(model, device=device).explain(Photo.of(photo), beam_size=beam_size)
    save_explanation(explanation, output, font)
    print(explanation.caption.text)
