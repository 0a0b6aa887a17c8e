"""Caption files in JSON: COCO, Karpathy, lists of objects, mappings and JSON Lines."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from limner.data.columns import add_rows, caption_rank, names_photos
from limner.data.listing import Listing
from limner.data.notes import excerpt

Located = tuple[str, Any]


def read_json(listing: Listing, text: str) -> None:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            for key in (Counter(key for key, _ in pairs) - Counter(found.keys())).elements():
                listing.note("values left out because their key is repeated", key)
        return found

    # Not strict, so that a line break typed inside a caption is accepted.
    decoder = json.JSONDecoder(object_pairs_hook=unique, strict=False)
    try:
        document, end = decoder.raw_decode(text, len(text) - len(text.lstrip()))
        lines = listing.path.suffix.lower() in (".jsonl", ".ndjson") and isinstance(document, dict)
        if lines or text[end:].strip():
            listing.layout, objects = "JSON Lines", _documents(decoder, text)
        else:
            listing.layout, objects = _objects(listing, document)
        _add_objects(listing, objects)
    except RecursionError as error:
        raise listing.error("its JSON is nested too deeply") from error
    except ValueError as error:
        raise listing.error(f"this is not valid JSON: {error}") from error


def _documents(decoder: json.JSONDecoder, text: str) -> Iterator[Located]:
    start = at = 0
    line = 1
    while True:
        while at < len(text) and text[at].isspace():
            at += 1
        if at == len(text):
            return
        line += text.count("\n", start, at)
        start = at
        document, at = decoder.raw_decode(text, at)
        yield f"line {line}", document


def _numbered(items: Iterable[Any], noun: str = "item") -> Iterator[Located]:
    return ((f"{noun} {number}", item) for number, item in enumerate(items, 1))


def _objects(listing: Listing, document: Any) -> tuple[str, Iterator[Located]]:
    """The layout's name, and one object for each row."""
    if isinstance(document, list):
        if all(isinstance(item, str) for item in document):
            return "sentences", _numbered({"caption": item} for item in document)
        return "JSON list", _numbered(document)
    if not isinstance(document, dict):
        raise listing.error("its JSON is neither a list nor an object")
    if isinstance(document.get("annotations"), list):
        return "COCO annotations", _numbered(_coco(listing, document), "annotation")
    if any(map(names_photos, document)) and any(caption_rank(key) is not None for key in document):
        return "JSON columns", _numbered(_by_column(listing, document))
    if isinstance(document.get("images"), list):
        return "Karpathy JSON", _numbered(document["images"], "image")
    for key in ("data", "captions", "items", "rows", "results", "records"):
        if isinstance(document.get(key), list):
            return _objects(listing, document[key])
    return "JSON mapping", _numbered(_keyed(key, value) for key, value in document.items())


def _by_column(listing: Listing, document: dict[str, Any]) -> list[dict[str, Any]]:
    """What pandas writes by default, `{"file_name": {"0": ...}, ...}`, or one row alone."""
    if not all(isinstance(column, list | dict) for column in document.values()):
        return [document]
    if len({len(column) for column in document.values()}) > 1:
        raise listing.error("its lists of photos and of captions differ in length")
    rows: dict[str, dict[str, Any]] = {}
    for key, column in document.items():
        for row, cell in column.items() if isinstance(column, dict) else enumerate(column):
            if isinstance(cell, dict):
                raise listing.error(
                    f"its {excerpt(key)} are objects, in no layout that Limner reads"
                )
            rows.setdefault(str(row), {})[key] = cell
    return list(rows.values())


def _keyed(key: str, value: Any) -> dict[str, Any]:
    return {"image_id": key} | (value if isinstance(value, dict) else {"caption": value})


def _coco(listing: Listing, document: dict[str, Any]) -> Iterator[Any]:
    images = document.get("images")
    by_id = {
        str(image.get("id")): {key: image[key] for key in ("file_name", "split") if key in image}
        for image in (images if isinstance(images, list) else ())
        if isinstance(image, dict)
    }
    uncaptioned = dict(by_id)
    for annotation in document["annotations"]:
        if isinstance(annotation, dict):
            key = str(annotation.get("image_id"))
            uncaptioned.pop(key, None)
            annotation.update(by_id.get(key, {}))
        yield annotation
    for key, image in uncaptioned.items():
        listing.note("photos with no caption", image.get("file_name", key))


def _add_objects(listing: Listing, located: Iterator[Located]) -> None:
    objects = []
    for where, item in located:
        if isinstance(item, dict):
            objects.append((where, item))
        else:
            listing.note("items left out because they are not JSON objects", where)
    # From every object, as a key such as "split" may be on the last ones only.
    keys = list(dict.fromkeys(chain.from_iterable(item for _, item in objects)))
    add_rows(listing, keys, ((where, list(map(item.get, keys))) for where, item in objects))
