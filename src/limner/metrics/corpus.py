"""Every metric on one set of captions."""

from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any

from limner import __version__
from limner.errors import UsageError
from limner.metrics.bleu import bleu
from limner.metrics.cider import CiderD
from limner.metrics.coco_tools import TIME_LIMIT, TOOLS
from limner.metrics.measure import RESAMPLES, SEED, Measure
from limner.metrics.meteor import meteor_exact
from limner.metrics.rouge import rouge_l
from limner.metrics.scores import Scores
from limner.metrics.tokens import in_another_script, scheme_for, split

_VERSIONS = {"meteor": "1.5", "spice": "1.0"}
_NO_CIDER = (
    "it weighs phrases by their rarity across images, "
    "so it needs two or more images with different references"
)


def score_captions(
    ids: Sequence[Any],
    candidates: Sequence[str],
    references: Sequence[Sequence[str]],
    *,
    lang: str | None = None,
    extra: Collection[str] = (),
    time_limit: float = TIME_LIMIT,
) -> Scores:
    """Score `candidates[i]` against `references[i]`, for at least one image.

    `extra` may name "meteor" and "spice", which run in Java for at most `time_limit` seconds.
    """
    texts = list(chain.from_iterable(references))
    scheme = scheme_for(lang, texts)
    for name in extra:
        if name not in TOOLS:
            raise UsageError(f"there is no extra metric {name!r}: choose from {', '.join(TOOLS)}")
        if scheme != "ptb":
            raise UsageError(
                f"{name.upper()} scores English only; meteor_exact is for any language"
            )
    ours = [split(text, scheme) for text in candidates]
    theirs = [[split(text, scheme) for text in image] for image in references]

    cider = CiderD(theirs)
    overlap = cider.index.overlap(range(len(ours)), ours)
    measures = bleu(overlap)
    measures["meteor_exact"] = meteor_exact(overlap, ours, theirs)
    measures["rouge_l"] = rouge_l(ours, theirs)
    if cider.defined:
        measures["cider"] = Measure.mean(cider.score_overlap(overlap))
    measures |= {name: TOOLS[name](ours, theirs, time_limit) for name in extra}

    if scheme == "ptb" and any(map(in_another_script, chain(candidates, texts))):
        scheme = "ptb+unicode"
    fewest, most = cider.index.sizes.min(), cider.index.sizes.max()
    signature = {
        "limner": __version__,
        "lang": lang or "auto",
        "tokens": scheme,
        "images": len(ids),
        "refs": most if fewest == most else f"{fewest}-{most}",
        "bootstrap": RESAMPLES,
        "seed": SEED,
        **{name: _VERSIONS[name] for name in extra},
    }
    return Scores(
        measures,
        ids,
        "|".join(f"{key}:{value}" for key, value in signature.items()),
        undefined={} if cider.defined else {"cider": _NO_CIDER},
    )
