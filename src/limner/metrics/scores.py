"""A set of scores with their intervals and signature, and how they are printed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from limner.metrics.measure import Measure, intervals

TITLES = {
    "bleu1": "BLEU-1",
    "bleu2": "BLEU-2",
    "bleu3": "BLEU-3",
    "bleu4": "BLEU-4",
    "meteor": "METEOR",
    "meteor_exact": "METEOR-exact",
    "rouge_l": "ROUGE-L",
    "cider": "CIDEr",
    "spice": "SPICE",
    "siglip": "SigLIP",
}


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Mapping[str, Any]):
    """Maps each metric's name to its score, x100, and "signature" to how they were computed.

    A metric that has no meaning on these images maps to None, and `undefined` says why.
    """

    measures: Mapping[str, Measure]
    ids: Sequence[Any]
    """The scored images, as the references name them and in their order."""
    signature: str
    unscored: int = 0
    """How many more images have references but no prediction."""
    undefined: Mapping[str, str] = field(default_factory=dict)

    @property
    def metrics(self) -> list[str]:
        names = [*self.measures, *self.undefined]
        return [name for name in TITLES if name in names] + [n for n in names if n not in TITLES]

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """Each score's 95% bootstrap interval. One image gives none."""
        if len(self.ids) < 2:
            return {}
        return dict(zip(self.measures, intervals(list(self.measures.values())), strict=True))

    def per_image(self, metric: str) -> np.ndarray:
        """The metric on each image alone, in the order of `ids`."""
        return self.measures[metric].per_image

    def with_metric(self, name: str, values: ArrayLike, *, signature: str = "") -> "Scores":
        """These scores and one more: the mean of `values`, given in the order of `ids`."""
        if np.shape(values) != (len(self.ids),):
            raise ValueError(f"{name} needs one value for each of the {len(self.ids)} images")
        return replace(
            self,
            measures={**self.measures, name: Measure.mean(values)},
            signature=f"{self.signature}|{name}:{signature}" if signature else self.signature,
        )

    def as_json(self) -> dict[str, Any]:
        """What `--json` prints: the mapping, then the intervals and the counts of images."""
        return {
            **self,
            "intervals": {name: list(bounds) for name, bounds in self.intervals.items()},
            "images": len(self.ids),
            "unscored": self.unscored,
            "undefined": dict(self.undefined),
        }

    def __getitem__(self, name: str) -> Any:
        if name == "signature":
            return self.signature
        return None if name in self.undefined else self.measures[name].value

    def __iter__(self) -> Iterator[str]:
        return iter([*self.metrics, "signature"])

    def __len__(self) -> int:
        return len(self.metrics) + 1

    def __repr__(self) -> str:
        return f"Scores({dict(self)})"


def format_scores(scores: Scores) -> str:
    """A table for the terminal."""
    titles = {name: TITLES.get(name, name) for name in scores.metrics}
    width = max(map(len, titles.values()))
    lines = [f"{'':{width}}   score" + ("   95% interval" if scores.intervals else "")]
    for name, title in titles.items():
        if name in scores.undefined:
            lines.append(f"{title:{width}}  not defined: {scores.undefined[name]}")
            continue
        line = f"{title:{width}} {scores[name]:7.2f}"
        if name in scores.intervals:
            line += "  {:6.1f} to {:5.1f}".format(*scores.intervals[name])
        lines.append(line)
    count = len(scores.ids)
    if scores.unscored:
        images = f"{count:,} of {count + scores.unscored:,} images (the others have no prediction)"
    else:
        images = f"{count:,} image{'s' * (count != 1)}"
    return "\n".join([*lines, "", images, scores.signature])
