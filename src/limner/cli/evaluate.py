"""`limner evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from limner.cli.options import (
    BeamSize,
    CaptionColumn,
    Device,
    Encoding,
    Images,
    Json,
    Meteor,
    Model,
    Siglip,
    Spice,
    Splits,
    TimeLimit,
    extra_metrics,
)


def evaluate(
    data: Annotated[Path, Argument(help="A dataset of captioned photos.")],
    model: Model = "en",
    images: Images = None,
    splits: Splits = None,
    split: Annotated[str, Option(help="train, validation or test.")] = "test",
    beam_size: BeamSize = 3,
    as_json: Json = False,
    meteor: Meteor = False,
    spice: Spice = False,
    siglip: Siglip = False,
    time_limit: TimeLimit = 1800,
    caption_column: CaptionColumn = None,
    encoding: Encoding = None,
    device: Device = "auto",
    engine: Annotated[str, Option(help="tuned, or float32 for the PyTorch reference.")] = "tuned",
) -> None:
    """Caption a dataset's photos with a model, and score the captions."""
    import limner
    from limner.metrics.scores import format_scores

    evaluation = limner.evaluate(
        data,
        limner.load(model, device=device, engine=engine),
        images=images,
        splits=splits,
        split=split,
        caption_column=caption_column,
        encoding=encoding,
        beam_size=beam_size,
        device=device,
        extra=extra_metrics(meteor, spice, siglip),
        time_limit=time_limit,
    )
    scores = evaluation.scores
    print(json.dumps(scores.as_json(), indent=2) if as_json else format_scores(scores))
    if evaluation.failures:
        raise Exit(1)
