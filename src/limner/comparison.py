"""`limner.compare`: several models or prediction files on the same images."""

import json
import os
import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from limner.data.datasets import StrPath, read_datasets
from limner.data.listing import Entry
from limner.data.names import split_called
from limner.data.notes import Notes
from limner.errors import LimnerError, PhotoError, UsageError
from limner.metrics.coco_tools import TIME_LIMIT
from limner.metrics.systems import Comparison, Run, System
from limner.model.folder import CONFIG, WEIGHTS, find_model, shipped_models
from limner.outputs.report.files import report_paths, write_rating_sheet, write_report
from limner.progress import log
from limner.scoring import (
    Captions,
    check_extra,
    read_predictions,
    read_references,
    score_with_photos,
)

_CAPTION_FILES = (".json", ".jsonl", ".csv", ".tsv", ".txt", ".parquet")
_TIMED_PHOTOS = 32


@dataclass
class _Entrant:
    """A model or a set of predictions, on its way to becoming a run of a system."""

    source: Any
    name: str | None = None
    captions: dict[int, str] = field(default_factory=dict)
    megabytes: float | None = None
    photos_per_second: float | None = None
    config: dict[str, Any] | None = None


def compare(
    systems: Iterable[StrPath | tuple[str, Captions]] | Mapping[str, Captions],
    references: Captions,
    *,
    output: StrPath | None = None,
    rating_sheet: StrPath | None = None,
    rating_photos: int = 100,
    seed: int = 0,
    images: StrPath | None = None,
    splits: StrPath | None = None,
    split: str | None = None,
    beam_size: int = 3,
    device: str = "auto",
    lang: str | None = None,
    extra: Collection[str] = (),
    time_limit: float = TIME_LIMIT,
    caption_column: str | None = None,
    encoding: str | None = None,
) -> Comparison:
    """Score each system on the images that all of them caption. The first is the baseline.

    A system is a model or predictions as `score` takes them, or a pair of a name and either.
    Pairs with one name, and models that differ only in seed, count as runs of one system.
    Models caption `split`, by default the test split. `extra` may name "meteor", "spice" and
    "siglip".

    `output` is a folder for the Markdown, LaTeX and HTML reports, or one of those files.
    `rating_sheet` is an HTML file of `rating_photos` photos, shuffled by `seed`.
    """
    entrants = _entrants(systems)
    check_extra(extra)
    if output is not None:
        report_paths(Path(output))  # to refuse before the long work
    if rating_sheet is not None and Path(rating_sheet).suffix.lower() != ".html":
        raise UsageError(f"{rating_sheet}: the rating sheet is a web page, so name it .html")
    entries = read_references(references, caption_column, encoding)
    data: dict[str, Any] = {"images": images, "splits": splits}
    data |= {"caption_column": caption_column, "encoding": encoding}
    if isinstance(references, str | os.PathLike):
        _add_photos_and_splits(entries, references, data)
    models = [entrant for entrant in entrants if _is_model(entrant.source)]
    if models and not isinstance(references, str | os.PathLike):
        raise UsageError("a model needs photos, so the references must be a dataset's path")
    wanted = _in_split(entries, split or ("test" if splits else None))

    for entrant in entrants:
        if _is_model(entrant.source):
            find_model(entrant.source)  # A wrong name shows before the long work.
        else:
            entrant.captions = read_predictions(entrant.source, entries, caption_column, encoding)
    failures: dict[str, PhotoError] = {}
    for entrant in models:
        options = data | {"split": split or "test", "device": device}
        for failure in _evaluate(entrant, references, entries, beam_size, **options):
            failures[failure.name] = failure
    langs = {entrant.config["lang"] for entrant in models if entrant.config}
    if lang is None and len(langs) == 1 and langs != {"und"}:
        [lang] = langs

    shared = _shared(entrants, wanted)
    kept = [entries[image] for image in shared]

    def run(entrant: _Entrant) -> Run:
        ours = [entrant.captions[image] for image in shared]
        scores = score_with_photos(
            kept, ours, lang=lang, extra=extra, time_limit=time_limit, device=device
        )
        return Run(ours, scores, entrant.megabytes, entrant.photos_per_second)

    rows = [System(name, list(map(run, group))) for name, group in _grouped(entrants).items()]
    comparison = Comparison(rows, kept, list(failures.values()))
    if output is not None:
        write_report(comparison, Path(output))
    if rating_sheet is not None:
        write_rating_sheet(comparison, Path(rating_sheet), rating_photos, seed)
    return comparison


def _entrants(systems: Iterable[Any] | Mapping[str, Any]) -> list[_Entrant]:
    if isinstance(systems, str | os.PathLike):
        systems = [systems]
    entrants = []
    for system in systems.items() if isinstance(systems, Mapping) else systems:
        if isinstance(system, tuple):
            entrants.append(_Entrant(system[1], system[0]))
        elif isinstance(system, str | os.PathLike):
            entrants.append(_Entrant(os.fspath(system)))
        else:
            raise UsageError("predictions in memory need names: give a mapping of name to system")
    if not entrants:
        raise UsageError("there is no system to compare")
    # An unnamed system may be shown by its path, so no other system can be called that.
    labels = Counter({entrant.name for entrant in entrants if entrant.name})
    labels.update(str(Path(entrant.source)) for entrant in entrants if not entrant.name)
    if twice := [label for label, count in labels.items() if count > 1]:
        raise UsageError(f"{twice[0]} is given twice. Give each system a name, as in NAME=PATH")
    return entrants


def _is_model(source: object) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    if source in shipped_models():
        return True
    path = Path(source)
    if path.is_dir():
        return (path / CONFIG).exists()
    return not path.exists() and path.suffix.lower() not in _CAPTION_FILES


def _add_photos_and_splits(entries: Sequence[Entry], path: StrPath, data: dict[str, Any]) -> None:
    try:
        [dataset] = read_datasets([path], Notes(), **data)
    except LimnerError:
        if data["images"] or data["splits"]:
            raise
        return  # Prediction files can be compared without their photos.
    records = {str(record.id): record for record in dataset.records}
    for entry in entries:
        if record := records.get(str(entry.id)):
            entry.photo, entry.split = record.photo, record.split


def _in_split(entries: Sequence[Entry], split: str | None) -> list[int]:
    if split is None:
        return list(range(len(entries)))
    name = split_called(split)
    if chosen := [image for image, entry in enumerate(entries) if name and entry.split == name]:
        return chosen
    raise LimnerError(f"the references have no {split!r} split")


def _evaluate(
    entrant: _Entrant, path: Any, entries: Sequence[Entry], beam_size: int, **options: Any
) -> list[PhotoError]:
    """Fill in a model's captions, size and speed. Returns the photos that could not be read."""
    # Prediction files are compared without loading ONNX Runtime.
    from limner.evaluation import evaluate
    from limner.inference.captioner import load

    log.info("Captioning with %s", entrant.source)
    captioner = load(entrant.source, device=options["device"])
    evaluation = evaluate(path, captioner, beam_size=beam_size, **options)
    place = {entry.photo.name: image for image, entry in enumerate(entries) if entry.photo}
    entrant.captions = {place[caption.photo.name]: caption.text for caption in evaluation.captions}
    entrant.megabytes = (captioner.folder / WEIGHTS).stat().st_size / 1e6
    entrant.config = json.loads((captioner.folder / CONFIG).read_bytes())

    # An evaluation reads cached features, so its time says nothing about the encoders.
    photos = [caption.photo for caption in evaluation.captions[:_TIMED_PHOTOS]]
    list(captioner.caption(photos[:1], beam_size=beam_size))
    start = time.perf_counter()
    list(captioner.caption(photos, beam_size=beam_size))
    entrant.photos_per_second = len(photos) / (time.perf_counter() - start)
    return evaluation.failures


def _shared(entrants: Sequence[_Entrant], wanted: Sequence[int]) -> list[int]:
    """The images that all systems caption: scores on different images cannot be compared."""
    have = [[image in entrant.captions for entrant in entrants] for image in wanted]
    shared = [image for image, row in zip(wanted, have, strict=True) if all(row)]
    counts = ", ".join(
        f"{entrant.name or entrant.source} has {sum(column):,}"
        for entrant, column in zip(entrants, zip(*have, strict=True), strict=True)
    )
    if not shared:
        raise LimnerError(f"the systems have no image in common ({counts})")
    if len(shared) < sum(map(any, have)):
        log.warning("Comparing on the %s images that all have (%s)", f"{len(shared):,}", counts)
    return shared


def _grouped(entrants: Sequence[_Entrant]) -> dict[str, list[_Entrant]]:
    """The entrants by system, under names that tell the systems apart."""
    groups: list[list[_Entrant]] = []
    for entrant in entrants:
        home = next((g for g in groups if all(_one_system(entrant, other) for other in g)), None)
        if home is None:
            groups.append([entrant])
        else:
            home.append(entrant)
            if not entrant.name:
                log.info("%s counts as %s with another seed", entrant.source, home[0].source)
    names = [group[0].name or _short_name(group) for group in groups]
    return {
        name if group[0].name or names.count(name) == 1 else f"{Path(group[0].source)}": group
        for name, group in zip(names, groups, strict=True)
    }


def _one_system(first: _Entrant, second: _Entrant) -> bool:
    if first.name or second.name:
        return first.name == second.name
    if not (first.config and second.config):
        return False
    (recipe, seed), (other_recipe, other_seed) = _recipe(first.config), _recipe(second.config)
    return recipe == other_recipe and seed != other_seed


def _recipe(config: dict[str, Any]) -> tuple[object, object]:
    """What decides a model apart from its seed, and the seed."""
    training = dict(config["settings"]["training"])
    seed = training.pop("seed")
    return (config["lang"], config.get("data"), config["settings"] | {"training": training}), seed


def _short_name(group: Sequence[_Entrant]) -> str:
    paths = [Path(entrant.source).absolute() for entrant in group]
    names = [path.stem if path.is_file() else path.name for path in paths]
    if len(set(names)) == 1:
        return names[0]
    common = os.path.commonprefix(names)  # noqa: RUF071
    return common.rstrip("0123456789-_ .").removesuffix("seed").rstrip("-_ .") or names[0]
