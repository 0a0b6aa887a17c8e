"""`limner score`: a file of predictions against references."""

import gc
import json
from pathlib import Path
from typing import Annotated

from typer import Argument

from limner.cli.options import (
    CaptionColumn,
    Encoding,
    Json,
    Lang,
    Meteor,
    Spice,
    TimeLimit,
    extra_metrics,
)


def score(
    predictions: Annotated[Path, Argument(help="One caption for each image.")],
    references: Annotated[Path, Argument(help="A caption file or a dataset's folder.")],
    lang: Lang = None,
    as_json: Json = False,
    meteor: Meteor = False,
    spice: Spice = False,
    time_limit: TimeLimit = 1800,
    caption_column: CaptionColumn = None,
    encoding: Encoding = None,
) -> None:
    """Score captions against references: BLEU, METEOR, ROUGE-L and CIDEr."""
    import limner
    from limner.metrics.scores import format_scores

    # Scoring makes many small lists and no cycles, so the collector would only rescan them.
    gc.disable()
    try:
        scores = limner.score(
            predictions,
            references,
            lang=lang,
            extra=extra_metrics(meteor, spice),
            time_limit=time_limit,
            caption_column=caption_column,
            encoding=encoding,
        )
    finally:
        gc.enable()
    print(json.dumps(scores.as_json(), indent=2) if as_json else format_scores(scores))
