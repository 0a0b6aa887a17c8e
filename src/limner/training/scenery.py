"""Fitting a network's `Scenes` to a corpus."""

import torch
import torch.nn.functional as F
from torch import Tensor

from limner.errors import UsageError
from limner.model.folder import Model, find_model, read_model, shipped_models
from limner.model.scenes import Scenes
from limner.training.corpus import Corpus

_PHOTO_SCENES, _ANCHORS = 512, 2048
_ENOUGH_PHOTOS = 200
_LEAST_MEMBERS = 3
_MOST_POINTS = 50_000
# Familiarity is full for all but this share of the training photos, and none at this much of that.
_UNUSUAL, _FOREIGN = 0.1, 0.6
_LENIENT = 1.35


def fit_photos(scenes: Scenes, corpus: Corpus, model: Model, base: Model | None) -> None:
    """The average photo, and the kinds of photo that are familiar.

    They add to the base model's. Without one and with few photos, the English model's stand in.
    """
    records = [*(record for record in corpus.train if record.photo), *corpus.unlabelled]
    if base is None and len(records) < _ENOUGH_PHOTOS and "en" in shipped_models():
        english = read_model(find_model("en"))
        base = (
            english
            if english.config.settings.backbone.id == model.config.settings.backbone.id
            else None
        )
    if base is None and not records:
        raise UsageError(
            "with this backbone, sentences need some photos beside them: give --unlabelled"
        )
    if base is not None:
        for name in ("mean", "band"):
            scenes.get_buffer(name).copy_(torch.tensor(base.weights[f"scenes.{name}"]))
        scenes.centres.table = torch.tensor(base.weights["scenes.centres.table"])
    if not records:
        # The sentences' photos differ from these in unknown ways: mark down only non-photos.
        scenes.band[1] = scenes.band[0] * _LENIENT
        return
    pooled = corpus.pooled(records)
    if base is None:
        scenes.mean.copy_(pooled.mean(0))
    directions = scenes.direction(pooled)
    directions = directions[scenes.familiarity(directions) < 1] if base else directions
    if len(directions) >= (1 if base is None else _LEAST_MEMBERS):
        scenes.centres.fill(
            torch.cat(
                [
                    scenes.centres(),
                    centres_of(directions, min(_PHOTO_SCENES, len(directions) // 32)),
                ]
            )
        )
    if base is None:
        nearest = (directions[:_MOST_POINTS] @ scenes.centres().T).amax(-1)
        usual = max(float(nearest.quantile(_UNUSUAL)), 1e-3)
        scenes.band.copy_(torch.tensor([_FOREIGN * usual, usual]))


def fit_sentences(scenes: Scenes, directions: Tensor | None, base: Model | None) -> None:
    """The anchors. Beside few new sentences, those of a base model of the same language stay."""
    if scenes.anchors is None:
        return
    few = directions is None or len(directions) < _ANCHORS
    if few and base is not None and "scenes.anchors.table" in base.weights:
        scenes.anchors.table = torch.tensor(base.weights["scenes.anchors.table"])
    if directions is not None:
        new = centres_of(directions, min(_ANCHORS, len(directions) // 8))
        scenes.anchors.fill(torch.cat([scenes.anchors(), new]))


def centres_of(points: Tensor, count: int, rounds: int = 6) -> Tensor:
    """About `count` centres of points [n, width], by spherical k-means.

    A model folder is shared, so a centre that is the average of too few points is left out.
    """
    order = torch.randperm(len(points), generator=torch.Generator().manual_seed(0))
    points = points[order[:_MOST_POINTS]]
    centres = points[: max(count, 1)]
    for _ in range(rounds):
        nearest = torch.cat([(part @ centres.T).argmax(-1) for part in points.split(4096)])
        sizes = torch.bincount(nearest, minlength=len(centres))
        sums = torch.zeros_like(centres).index_add_(0, nearest, points)
        centres = F.normalize(sums[sizes >= min(_LEAST_MEMBERS, int(sizes.max()))], dim=-1)
    return centres
