"""A score that needs no references: how near a caption is to its photo in SigLIP 2's space."""

from collections.abc import Sequence

import numpy as np

from limner.data.photos import Photo, Source
from limner.errors import UsageError, require_extra
from limner.metrics.scores import Scores
from limner.runtime.devices import choose_device
from limner.text.cleaning import tidy
from limner.vision.cache import PhotoFeatures
from limner.vision.opening import open_encoder
from limner.vision.settings import Backbone

_WHOLE = Backbone(merge=())


def image_text_scores(
    photos: Sequence[Source], texts: Sequence[str], *, device: str = "auto"
) -> np.ndarray:
    """For each photo and its text, 100 times their cosine, or 0 if that is negative."""
    require_extra("train", "The image-text score", "torch")
    from limner.vision.sentences import embed_texts

    if len(photos) != len(texts):
        raise UsageError(f"there are {len(texts):,} texts for {len(photos):,} photos")
    device, found = choose_device(device), [Photo.of(photo) for photo in photos]
    features = PhotoFeatures([open_encoder(_WHOLE, device)], found)
    if features.failures:
        raise features.failures[0]
    vectors = dict(embed_texts(_WHOLE, sorted(set(map(tidy, texts))), device, merge={}))
    pairs = zip(found, map(tidy, texts), strict=True)
    cosines = [features[photo]["pooled"] @ vectors[text]["pooled"] for photo, text in pairs]
    return 100 * np.array(cosines, np.float64).clip(min=0)


def with_image_text(
    scores: Scores, photos: Sequence[Photo], texts: Sequence[str], device: str
) -> Scores:
    signature = f"{_WHOLE.id.partition('/')[2]}@{str(_WHOLE.revision)[:7]}"
    return scores.with_metric(
        "siglip", image_text_scores(photos, texts, device=device), signature=signature
    )
