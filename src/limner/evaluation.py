"""`limner.evaluate`: a model's captions for a dataset's photos, scored."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from limner.data.datasets import StrPath, read_dataset
from limner.data.names import split_called
from limner.data.photos import Photo
from limner.data.records import Record, digest_records
from limner.errors import LimnerError, PhotoError, UsageError
from limner.inference.captioner import Captioner, load
from limner.inference.results import Caption
from limner.inference.writer import check_search
from limner.metrics.coco_tools import TIME_LIMIT
from limner.metrics.scores import Scores
from limner.progress import log, progress_bar
from limner.runtime.parallel import map_batches
from limner.scoring import check_extra, score_with_photos
from limner.vision.cache import PhotoFeatures

_BATCH = 32


@dataclass(frozen=True)
class Evaluation:
    scores: Scores
    captions: list[Caption]
    records: list[Record]
    """The record of each caption."""
    failures: list[PhotoError]
    """The photos that could not be read, and so are not scored."""


def evaluate(
    data: StrPath,
    model: StrPath | Captioner = "en",
    *,
    images: StrPath | None = None,
    splits: StrPath | None = None,
    split: str = "test",
    caption_column: str | None = None,
    encoding: str | None = None,
    beam_size: int = 3,
    device: str = "auto",
    extra: Collection[str] = (),
    time_limit: float = TIME_LIMIT,
) -> Evaluation:
    """Caption one split of a dataset, or all of one that has no splits, and score the captions.

    Features go through the training cache, so a second model costs no encoder time. `extra` may
    name "meteor", "spice" and "siglip".
    """
    check_search(beam_size, 1)
    check_extra(extra)
    records = read_dataset(
        data, images=images, splits=splits, caption_column=caption_column, encoding=encoding
    )
    records = _of_split([record for record in records if record.photo], split, data)
    captioner = model if isinstance(model, Captioner) else load(model, device=device)
    features = PhotoFeatures(captioner.encoders, [r.photo for r in records if r.photo])
    for failure in features.failures:
        log.warning("Left out: %s", failure)
    records = [record for record in records if record.photo and record.photo in features]
    if not records:
        raise LimnerError(f"{data}: none of the photos can be read")
    if digest_records(records) == captioner.writer.config.data:
        log.warning(
            "%s: the model was trained on these photos, so these are training scores.", data
        )
    photos = [record.photo for record in records if record.photo]

    def work(batch: list[Photo]) -> list[Caption]:
        drafts = captioner.writer.draft([features[photo] for photo in batch], beam_size)
        return [captioner.writer.caption(*pair) for pair in zip(drafts, batch, strict=True)]

    results = map_batches(work, photos, _BATCH, captioner.workers)
    captions = list(progress_bar("Captioning", results, total=len(photos)))
    texts = [caption.text for caption in captions]
    lang = None if captioner.lang == "und" else captioner.lang
    scores = score_with_photos(
        records, texts, lang=lang, extra=extra, time_limit=time_limit, device=device
    )
    if scores["bleu1"] < 1:
        log.warning(
            "Hardly a word matches. Are the references in the model's language, %s?", captioner.lang
        )
    return Evaluation(scores, captions, records, features.failures)


def _of_split(records: Sequence[Record], split: str, data: StrPath) -> list[Record]:
    wanted = split_called(split)
    if wanted is None:
        raise UsageError(f"there is no split {split!r}: use train, validation or test")
    if not records:
        raise LimnerError(f"{data}: has no photos to caption")
    found = {record.split for record in records if record.split}
    if not found:
        log.info("%s has no splits, so all of its photos are scored.", data)
        return list(records)
    if wanted not in found:
        raise UsageError(
            f"{data}: has no {wanted} split. Give --split {' or '.join(sorted(found))}."
        )
    return [record for record in records if record.split == wanted]
