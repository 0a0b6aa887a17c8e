"""`limner.score`: predictions against references."""

from collections.abc import Mapping
from typing import Any

from limner.metrics.corpus import score_captions
from limner.metrics.scores import Scores


def score(
    predictions: Mapping[Any, Any], references: Mapping[Any, Any], *, lang: str | None = None
) -> Scores:
    """Score one caption for each image against that image's references."""
    ids = [key for key in references if key in predictions]
    ours = [predictions[key] for key in ids]
    ours = [text if isinstance(text, str) else text[0] for text in ours]
    return score_captions(ids, ours, [references[key] for key in ids], lang=lang)
