"""The options that several commands share, so that each is named and explained once."""

from pathlib import Path
from typing import Annotated

from typer import Option

Images = Annotated[
    Path | None,
    Option("--images", help="The folder of photos, if it is not beside the caption file."),
]
Splits = Annotated[
    Path | None,
    Option("--splits", help="A folder of split files (*train*.txt, *dev*.txt, *test*.txt)."),
]
CaptionColumn = Annotated[
    str | None,
    Option("--caption-column", help="The column or key that holds the captions."),
]
Encoding = Annotated[
    str | None,
    Option("--encoding", help="The encoding of caption files that are not UTF-8, such as cp1252."),
]
Lang = Annotated[
    str | None,
    Option("--lang", help="The captions' language code, such as en, bn or zh."),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Device = Annotated[str, Option("--device", help="auto, cpu, cuda or mps.")]
BeamSize = Annotated[
    int,
    Option("--beam-size", min=1, help="How many captions the search keeps. 1 is greedy."),
]
Model = Annotated[str, Option("--model", "-m", help="en, bn, a model folder or a hub id.")]
NewFolder = Annotated[Path, Option("--output", "-o", help="A new folder for the model.")]
Meteor = Annotated[
    bool, Option("--meteor", help="Add METEOR 1.5. Needs English, Java and the coco extra.")
]
Spice = Annotated[
    bool, Option("--spice", help="Add SPICE. Needs the same, and Stanford CoreNLP's models.")
]
Siglip = Annotated[
    bool, Option("--siglip", help="Add SigLIP 2's score, from the photos and no references.")
]
TimeLimit = Annotated[
    float, Option("--time-limit", min=0, help="Seconds that METEOR 1.5 or SPICE may take.")
]


def extra_metrics(meteor: bool, spice: bool, siglip: bool = False) -> list[str]:
    """The flags as the Python API's `extra`."""
    return ["spice"] * spice + ["meteor"] * meteor + ["siglip"] * siglip
