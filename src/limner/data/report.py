"""`limner.check`: what was understood of some datasets, and what is wrong with them."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from statistics import median_low
from typing import Any

from limner.data.datasets import Dataset, StrPath, read_datasets
from limner.data.notes import Note, Notes, excerpt
from limner.data.photos import open_photo
from limner.data.records import Record
from limner.data.scripts import count_scripts
from limner.data.splits import as_paths, divide
from limner.errors import PhotoError
from limner.progress import progress_bar

_CHUNK = 256


@dataclass(frozen=True, slots=True)
class Summary:
    """One dataset as it was read. Lengths are the shortest, the median and the longest."""

    path: str
    layout: str
    photos: int
    captions: int
    splits: dict[str, int]
    words: tuple[int, int, int]
    characters: tuple[int, int, int]
    scripts: dict[str, float]
    """Each script's share of the letters."""
    example: str

    def __str__(self) -> str:
        rows = {
            "layout": self.layout,
            "photos": f"{self.photos:,}",
            "captions": f"{self.captions:,}",
            "splits": _counts(self.splits),
            "words": "{:,} to {:,}, median {:,}".format(*(self.words[i] for i in (0, 2, 1))),
            "characters": "{:,} to {:,}, median {:,}".format(
                *(self.characters[i] for i in (0, 2, 1))
            ),
            "script": ", ".join(f"{name} {share:.1%}" for name, share in self.scripts.items()),
            "example": self.example,
        }
        return "\n".join([self.path, *(f"  {name:<11}{value}" for name, value in rows.items())])


@dataclass(frozen=True, slots=True)
class Report:
    datasets: list[Summary]
    splits: dict[str, int]
    """How many photos or sentences `train` would have in each split."""
    problems: list[Note]
    remarks: list[Note]

    @property
    def ok(self) -> bool:
        return not self.problems

    def as_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}

    def __str__(self) -> str:
        parts = [*map(str, self.datasets), f"Training would use: {_counts(self.splits)}"]
        for title, notes in (("Remarks", self.remarks), ("Problems", self.problems)):
            if notes:
                parts.append("\n  ".join([title, *map(str, notes)]))
        return "\n\n".join(parts + ["No problems found."] * self.ok)


def check(
    data: StrPath | Iterable[StrPath],
    *,
    images: StrPath | None = None,
    splits: StrPath | None = None,
    caption_column: str | None = None,
    encoding: str | None = None,
) -> Report:
    """Make the checks that `train` makes, and also decode every photo.

    A dataset that cannot be used at all raises `LimnerError`.
    """
    notes = Notes()
    datasets = read_datasets(as_paths(data), notes, images, splits, caption_column, encoding)
    result = divide([_readable(dataset, notes) for dataset in datasets], notes, seed=0)
    return Report(
        [_summary(dataset) for dataset in datasets],
        {name: len(getattr(result, name)) for name in ("train", "validation", "test")},
        [note for note in notes.values() if note.fault],
        [note for note in notes.values() if not note.fault],
    )


def _readable(dataset: Dataset, notes: Notes) -> Dataset:
    def failure(record: Record) -> PhotoError | None:
        try:
            if record.photo:
                open_photo(record.photo, at_least=1)
        except PhotoError as error:
            return error
        return None

    records, kept = dataset.records, []
    if not any(record.photo for record in records):
        return dataset
    with (
        ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool,
        progress_bar(f"Decoding {dataset.path.name}", total=len(records)) as bar,
    ):
        for start in range(0, len(records), _CHUNK):
            chunk = records[start : start + _CHUNK]
            for record, error in zip(chunk, pool.map(failure, chunk), strict=True):
                if error:
                    notes.add(dataset.path, "unreadable photos", error)
                else:
                    kept.append(record)
                bar.update()
    return replace(dataset, records=kept)


def _summary(dataset: Dataset) -> Summary:
    captions = [caption for record in dataset.records for caption in record.captions]
    first = dataset.records[0]
    return Summary(
        path=str(dataset.path),
        layout=dataset.layout,
        photos=sum(record.photo is not None for record in dataset.records),
        captions=len(captions),
        splits=dict(Counter(record.split or "none" for record in dataset.records).most_common()),
        words=_spread([caption.count(" ") + 1 for caption in captions]),
        characters=_spread([len(caption) for caption in captions]),
        scripts=_scripts(captions),
        example=excerpt(f"{first.photo.relative}: {captions[0]}" if first.photo else captions[0]),
    )


def _spread(lengths: Sequence[int]) -> tuple[int, int, int]:
    return min(lengths), median_low(lengths), max(lengths)


def _scripts(captions: Sequence[str]) -> dict[str, float]:
    letters = count_scripts("".join(captions))
    return {script: count / letters.total() for script, count in letters.most_common(4)}


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())
