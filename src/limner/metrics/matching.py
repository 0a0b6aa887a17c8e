"""Which reference image each prediction is about, when the two name their images differently."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence

from limner.data.formats import has_photo_suffix
from limner.data.listing import Entry
from limner.data.notes import excerpt
from limner.errors import LimnerError

# A bare number, or a COCO file name: these end in the id, padded to twelve digits.
_NUMBER = re.compile(r"[0-9]+|.*_[0-9]{12}")
_PADDED = re.compile(r"(?:^|\D)\d{12}\.\w+$")

Key = tuple[str, ...]
"""The parts of a path, last first. An empty key matches nothing."""


def match(predictions: Sequence[Entry], references: Sequence[Entry]) -> dict[int, int]:
    """For each reference that has a prediction, the prediction's index.

    A file names all its images alike, so the one way of reading names that pairs the most
    images is used for all. Trying each way in turn would pair the leftovers by accident.
    """
    named = any(entry.file for entry in references)
    ways: list[tuple[Callable[[Entry], Key], Callable[[Entry], Key]]] = [
        (_path, _path),
        (lambda entry: () if named and entry.file else _parts(entry.id), lambda e: _parts(e.id)),
        (lambda entry: _loose(_path(entry)),) * 2,
        (
            lambda entry: _loose(_path(entry)) if _PADDED.search(_name(entry)) else (),
            lambda entry: _loose(_parts(entry.id)),
        ),
    ]
    best: dict[int, list[int]] = {}
    unclear: dict[int, list[int]] = {}
    for ours, theirs in ways:
        claims, doubts = _pair(list(map(ours, predictions)), list(map(theirs, references)))
        if len(claims) + len(doubts) > len(best) + len(unclear):
            best, unclear = claims, doubts
        if len(best) == min(len(predictions), len(references)):
            break
    for prediction, (one, other, *_) in unclear.items():
        raise LimnerError(
            f"the prediction for {examples([predictions[prediction]])} could be for "
            f"{examples([references[one], references[other]], ' or ')}. Give its folder too"
        )
    for reference, claimants in best.items():
        if len(claimants) > 1:
            raise LimnerError(
                f"several predictions could be for {examples([references[reference]])}: "
                f"{examples([predictions[i] for i in claimants])}. Keep one of them"
            )
    return {reference: claimants[0] for reference, claimants in sorted(best.items())}


def examples(entries: Sequence[Entry], joint: str = ", ") -> str:
    return joint.join(excerpt(_name(entry)) for entry in entries[:3])


def _pair(ours: list[Key], theirs: list[Key]) -> tuple[dict[int, list[int]], dict[int, list[int]]]:
    """Pair paths by their longest common ending.

    Returns each reference's closest predictions, and the predictions that fit several references.
    """
    endings = defaultdict(list)
    for reference, key in enumerate(theirs):
        for depth in range(1, len(key) + 1):
            endings[key[:depth]].append(reference)
    whole = {key: reference for reference, key in enumerate(theirs)}
    repeated = len(whole) < len(theirs)
    their_folders, our_folders = ({key[1:2] for key in keys} for keys in (theirs, ours))
    claims: dict[int, list[int]] = {}
    closeness: dict[int, tuple[int, bool]] = {}
    doubts = {}
    for prediction, key in enumerate(ours):
        depth = next((n for n in range(len(key), 0, -1) if key[:n] in endings), 0)
        if not depth:
            continue
        found = endings[key[:depth]]
        if key[:depth] in whole:
            reference = whole[key[:depth]]
            if repeated and len(found) > 1 and theirs[found[0]] == theirs[found[-1]]:
                doubts[prediction] = found
                continue
        elif depth == len(key) and len(found) > 1:
            doubts[prediction] = found
            continue
        else:
            reference = found[0]
            # The folders differ. They were renamed, unless either side knows the other's.
            known = key[1:2] in their_folders or theirs[reference][1:2] in our_folders
            if depth < len(key) and (len(found) > 1 or (depth == 1 and known)):
                continue
        rank = depth, key == theirs[reference]
        if rank > closeness.get(reference, (0, False)):
            closeness[reference], claims[reference] = rank, [prediction]
        elif rank == closeness[reference]:
            claims[reference].append(prediction)
    return claims, doubts


def _name(entry: Entry) -> str:
    return entry.file or str(entry.id)


def _path(entry: Entry) -> Key:
    return _parts(_name(entry))


def _parts(name: object) -> Key:
    parts = unicodedata.normalize("NFC", str(name)).replace("\\", "/").split("/")
    # No real path is deeper, and the index of endings grows with the square of the depth.
    return tuple([part for part in reversed(parts) if part not in ("", ".")][:32])


def _loose(key: Key) -> Key:
    """Without case or suffix, and a numbered photo by its number."""
    if not key:
        return key
    name, *folders = (part.casefold() for part in key)
    if has_photo_suffix(name):
        name = name.rpartition(".")[0]
    if _NUMBER.fullmatch(name):
        name = name.rpartition("_")[2].lstrip("0") or "0"
    return name, *folders
