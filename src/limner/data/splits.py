"""Datasets made ready for training: checked, split, and with no held-out photo in training."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from limner.data.datasets import Dataset, StrPath, read_datasets
from limner.data.listing import HELD_OUT
from limner.data.names import split_called, split_in_path
from limner.data.notes import Notes
from limner.data.photos import digest_of
from limner.data.records import Record, Split
from limner.errors import LimnerError, PhotoError, UsageError
from limner.progress import progress_bar

VALIDATION_SHARE = 0.05
MOST_VALIDATION = 1000
LEAST_VALIDATION = 20


@dataclass(frozen=True, slots=True)
class Splits:
    train: list[Record]
    validation: list[Record]
    test: list[Record]


def prepare(
    paths: StrPath | Iterable[StrPath],
    *,
    images: StrPath | None = None,
    splits: StrPath | None = None,
    caption_column: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
) -> Splits:
    """Read, check and split the datasets. Photos are hashed but not decoded.

    Records keep their datasets' order, which is the quick order in which to read their photos.
    """
    notes = Notes()
    datasets = read_datasets(as_paths(paths), notes, images, splits, caption_column, encoding)
    result = divide(datasets, notes, seed)
    notes.log()
    if not result.train:
        raise LimnerError(
            f"{', '.join(str(dataset.path) for dataset in datasets)}: nothing is left to train on "
            f"({len(result.validation):,} in validation, {len(result.test):,} in test)"
        )
    return result


def as_paths(paths: StrPath | Iterable[StrPath]) -> list[StrPath]:
    found = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not found:
        raise UsageError("no dataset was given")
    return found


def divide(datasets: Sequence[Dataset], notes: Notes, seed: int) -> Splits:
    groups = [_labelled(dataset, notes, among_others=len(datasets) > 1) for dataset in datasets]
    groups = [
        _hashed(group, dataset, notes) for group, dataset in zip(groups, datasets, strict=True)
    ]
    held: dict[str, Split | None] = {}
    for record in (record for group in groups for record in group):
        key = _identity(record)
        held[key] = max(held.get(key), record.split, key=HELD_OUT.__getitem__)

    # In `train.csv validation.csv`, the second is the first's validation split.
    present = [{record.split for record in group} for group in groups]
    supplied = any("validation" in found and "train" not in found for found in present)
    drawn: set[str] = set()
    for group, found in zip(groups, present, strict=True):
        if not supplied and "validation" not in found:
            drawn |= _draw({key for key in map(_identity, group) if held[key] == "train"}, seed)

    result = Splits([], [], [])
    for dataset, group in zip(datasets, groups, strict=True):
        for record in group:
            key = _identity(record)
            if key in drawn:
                result.validation.append(replace(record, split="validation"))
            elif held[key] == record.split:
                getattr(result, str(record.split)).append(record)
            else:
                kind = "photos" if record.photo else "sentences"
                reason = f"{kind} left out of {record.split} because they are also in {held[key]}"
                notes.add(dataset.path, reason, _shown(record))
    return result


def _labelled(dataset: Dataset, notes: Notes, among_others: bool) -> list[Record]:
    """The records that have a split, or all of them if the dataset is not divided."""
    found = {record.split for record in dataset.records}
    default: Split | None = None
    if found == {None} and among_others:
        path = dataset.path.resolve()
        default = split_called(path.name) if path.is_dir() else split_in_path(path.name)
        if default in ("validation", "test"):
            notes.add(
                dataset.path, f"datasets held out as {default} by name", path.name, fault=False
            )
    if "train" not in found:  # Only the held-out photos are listed.
        default = default or "train"
    records = []
    for record in dataset.records:
        if record.split or default:
            records.append(record if record.split else replace(record, split=default))
        else:
            notes.add(dataset.path, "photos in no split, left out", _shown(record), fault=False)
    return records


def _hashed(records: list[Record], dataset: Dataset, notes: Notes) -> list[Record]:
    kept = []
    for record in progress_bar(f"Checking {dataset.path.name}", records):
        photo = record.photo
        try:
            if photo and not photo.known_digest:
                record = replace(record, photo=replace(photo, known_digest=photo.digest()))
            kept.append(record)
        except PhotoError as error:
            notes.add(dataset.path, "unreadable photos", error)
    return kept


def _identity(record: Record) -> str:
    return record.photo.digest() if record.photo else record.captions[0]


def _shown(record: Record) -> str:
    return record.photo.name if record.photo else record.captions[0]


def _draw(keys: set[str], seed: int) -> set[str]:
    """By hash, so that the order of rows, the layout and the photos' names do not matter."""
    count = min(round(len(keys) * VALIDATION_SHARE), MOST_VALIDATION)
    if count < LEAST_VALIDATION:
        return set()
    return set(sorted(keys, key=lambda key: digest_of(f"{seed} {key}".encode()))[:count])
