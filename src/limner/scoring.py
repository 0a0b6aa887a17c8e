"""`limner.score`: predictions against references, from files or from memory."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from limner.data.datasets import read_entries
from limner.data.listing import Entry, Listing
from limner.data.notes import Notes, excerpt
from limner.data.records import Record
from limner.errors import LimnerError, UsageError, require_extra
from limner.inference.results import Caption
from limner.metrics.coco_tools import TIME_LIMIT, TOOLS, find_tool
from limner.metrics.corpus import score_captions
from limner.metrics.matching import examples, match
from limner.metrics.scores import Scores
from limner.progress import log

Captions: TypeAlias = str | os.PathLike[str] | Mapping[Any, Any] | Iterable[Any]


def score(
    predictions: Captions,
    references: Captions,
    *,
    lang: str | None = None,
    extra: Collection[str] = (),
    time_limit: float = TIME_LIMIT,
    caption_column: str | None = None,
    encoding: str | None = None,
) -> Scores:
    """Score one caption for each image against that image's references.

    Each side is a path in any layout that Limner reads, a mapping from an id or file name to
    a caption or captions, or a list in the other side's order. `predictions` may also be
    what `Captioner.caption` returns. Images that have no prediction are left out, and counted.

    `extra` may name "meteor" and "spice", which run in Java for at most `time_limit` seconds.
    """
    if isinstance(predictions, list) and isinstance(references, list):
        by_place = all(isinstance(text, str) for text in predictions)
        if by_place and len(predictions) != len(references):
            raise UsageError(
                f"there are {len(predictions):,} predictions for {len(references):,} images"
            )
    images = read_references(references, caption_column, encoding)
    texts = read_predictions(predictions, images, caption_column, encoding)
    scores = score_captions(
        [images[image].id for image in texts],
        list(texts.values()),
        [images[image].captions for image in texts],
        lang=lang,
        extra=extra,
        time_limit=time_limit,
    )
    return replace(scores, unscored=len(images) - len(texts))


def check_extra(extra: Collection[str]) -> None:
    """Refuse a metric that `score_with_photos` could not add, before the long work of a model."""
    for name in extra:
        if name == "siglip":
            require_extra("train", "The image-text score", "torch")
        elif name in TOOLS:
            find_tool(name)
        else:
            known = ", ".join([*TOOLS, "siglip"])
            raise UsageError(f"there is no extra metric {name!r}: choose from {known}")


def score_with_photos(
    images: Sequence[Entry] | Sequence[Record],
    texts: Sequence[str],
    *,
    lang: str | None,
    extra: Collection[str],
    time_limit: float,
    device: str,
) -> Scores:
    """Score `texts[i]` for `images[i]`. With their photos at hand, `extra` may name "siglip"."""
    photos = [image.photo for image in images if image.photo]
    if "siglip" in extra and len(photos) < len(images):
        raise LimnerError("the image-text score needs every photo. Name their folder with --images")
    scores = score_captions(
        [image.id for image in images],
        texts,
        [image.captions for image in images],
        lang=lang,
        extra=[name for name in extra if name != "siglip"],
        time_limit=time_limit,
    )
    if "siglip" in extra:
        from limner.image_text import with_image_text  # `score` loads no encoder.

        return with_image_text(scores, photos, texts, device)
    return scores


def read_references(
    source: Captions, caption_column: str | None, encoding: str | None
) -> list[Entry]:
    """The images that have at least one reference."""
    entries = _entries(source, "references", caption_column, encoding)
    if images := [entry for entry in entries if entry.captions]:
        return images
    raise LimnerError("references: there are no captions")


def read_predictions(
    source: Captions, images: Sequence[Entry], caption_column: str | None, encoding: str | None
) -> dict[int, str]:
    """The caption for each of `images` that has one, by the image's index and in that order."""
    entries = _entries(source, "predictions", caption_column, encoding)
    name = source if isinstance(source, str | os.PathLike) else "predictions"
    if not entries:
        raise LimnerError(f"{name}: there are no captions")
    try:
        pairs = match(entries, images)
    except LimnerError as error:
        raise LimnerError(f"{name}: {error}") from None
    used = set(pairs.values())
    strays = [entry for number, entry in enumerate(entries) if number not in used]
    # A few line numbers equal a few ids by chance, and must not be taken for a partial overlap.
    few = 2 * len(pairs) < min(len(entries), len(images))
    if not pairs or (few and (_numbered(entries) or _numbered(images))):
        spare = [entry for number, entry in enumerate(images) if number not in pairs]
        raise LimnerError(
            f"{name}: {f'only {len(pairs):,}' if pairs else 'none'} of its {len(entries):,} "
            f"images can be found in the references. It has names such as {examples(strays)}, "
            f"and the references have {examples(spare)}"
        )
    if several := [entries[i] for i in pairs.values() if len(set(entries[i].captions)) > 1]:
        raise LimnerError(
            f"{name}: images with more than one caption: {len(several):,}, such as "
            f"{examples(several)}. Predictions have one each, and come before the references"
        )
    if strays:
        reason = "predictions left out because they have no reference"
        log.warning("%s: %s: %s, such as %s", name, reason, f"{len(strays):,}", examples(strays))
    # An empty prediction is scored as it is: leaving it out would raise the scores.
    return {image: next(iter(entries[i].captions), "") for image, i in pairs.items()}


def _numbered(entries: Sequence[Entry]) -> bool:
    """Whether the ids look like places in a list, which is what bare sentences have."""
    highest = 2 * len(entries)
    return all(not e.file and isinstance(e.id, int) and e.id <= highest for e in entries)


def _entries(
    source: Captions, role: str, caption_column: str | None, encoding: str | None
) -> list[Entry]:
    if isinstance(source, str | os.PathLike):
        entries = read_entries(source, caption_column=caption_column, encoding=encoding)
    else:
        entries = _from_memory(source, role)
    # A folder may have an image in several files, and a mapping may have both 42 and "42".
    merged: dict[tuple[str, str | None], Entry] = {}
    for entry in entries:
        if (first := merged.setdefault((str(entry.id), entry.file), entry)) is not entry:
            first.captions += entry.captions
    return list(merged.values())


def _from_memory(source: Mapping[Any, Any] | Iterable[Any], role: str) -> list[Entry]:
    listing = Listing(Path(role), Notes())
    entries = []
    for key, value in source.items() if isinstance(source, Mapping) else enumerate(source):
        if isinstance(value, Caption):
            key, value = (key if isinstance(source, Mapping) else value.photo.name), value.text
        texts = value if isinstance(value, list | tuple) else [value]
        if not all(isinstance(text, str) for text in texts):
            raise UsageError(
                f"{role}: {excerpt(key)} needs a string or a list of strings, not {excerpt(value)}"
            )
        entries.append(Entry(key))
        listing.add_captions(entries[-1], texts, key)
    listing.notes.log()
    return entries
