"""Caption files in JSON: COCO, Karpathy, lists of objects, mappings and JSON Lines."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from limner.data.columns import SAMPLE_ROWS, add_rows
from limner.data.listing import Listing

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
    if isinstance(document.get("images"), list):
        return "Karpathy JSON", _numbered(document["images"], "image")
    for key in ("data", "captions", "items", "rows", "results", "records"):
        if isinstance(document.get(key), list):
            return _objects(listing, document[key])
    return "JSON mapping", _numbered(_keyed(key, value) for key, value in document.items())


def _keyed(key: str, value: Any) -> dict[str, Any]:
    return {"name": key} | (value if isinstance(value, dict) else {"caption": value})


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
            annotation = annotation | by_id.get(key, {})
        yield annotation
    for key, image in uncaptioned.items():
        listing.note("photos with no caption", image.get("file_name", key))


def _add_objects(listing: Listing, located: Iterator[Located]) -> None:
    def objects() -> Iterator[Located]:
        for where, item in located:
            if isinstance(item, dict):
                yield where, item
            else:
                listing.note("items left out because they are not JSON objects", where)

    rest = objects()
    sample = list(islice(rest, SAMPLE_ROWS))
    keys = list(dict.fromkeys(key for _, item in sample for key in item))
    rows = ((where, [item.get(key) for key in keys]) for where, item in chain(sample, rest))
    add_rows(listing, keys, rows)
