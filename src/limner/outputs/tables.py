"""The table formats: how each writes a caption as a record, and knows that record again.

To add a format, subclass `Table`, name it in `Format` and list it in `TABLES`.
"""

import csv
import io
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar, Literal

from limner.errors import LimnerError
from limner.inference.results import Caption

Format = Literal["text", "jsonl", "csv", "coco"]


@dataclass(frozen=True)
class Row:
    """A record, read back."""

    name: str
    text: str
    lang: str | None = None
    signed: bool = False
    """Whether its fields are those that Limner writes, and not just any caption file's."""


class Table:
    """A file is `header`, then records with `separator` between them, then `footer`."""

    name: ClassVar[Format]
    suffixes: ClassVar[tuple[str, ...]]
    header = separator = footer = ""
    quoted = False
    """Whether a record goes on over a line break inside quotes."""

    def spell(self, name: str) -> str:
        """A photo's name as `parse` returns it."""
        return name

    def records(self, name: str, caption: Caption) -> list[str]:
        """The records of one caption, each with its line break. `name` is already spelled."""
        raise NotImplementedError

    def parse(self, record: str) -> Row:
        """Raises ValueError, LookupError or TypeError for what is not a whole record."""
        raise NotImplementedError

    def accepts(self, header: str) -> bool:
        """Whether records can be added under an existing file's header."""
        return header.strip() == self.header.strip()


class Text(Table):
    """A name, a tab and a caption. Runners-up follow on lines of their own."""

    name, suffixes = "text", (".txt",)
    _UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")

    def spell(self, name: str) -> str:
        return self._UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], name)

    def records(self, name: str, caption: Caption) -> list[str]:
        texts = [caption.text, *(other.text for other in caption.alternatives)]
        return [f"{name}\t{text}\n" for text in texts]

    def parse(self, record: str) -> Row:
        name, text = record.split("\t", 1)
        if not text.endswith("\n"):
            import regex  # Rarely needed, and slow to import.

            if not regex.search(r"\p{Sentence_Terminal}\Z", text):
                raise ValueError("the caption breaks off")
        return Row(name, text.strip())


class JsonLines(Table):
    """A Hugging Face `metadata.jsonl`."""

    name, suffixes = "jsonl", (".jsonl", ".ndjson")

    def records(self, name: str, caption: Caption) -> list[str]:
        row = _fields(name, caption)
        if caption.alternatives:
            row["alternatives"] = [
                {"text": other.text, "confidence": round(other.confidence, 4)}
                for other in caption.alternatives
            ]
        return [json.dumps(row, ensure_ascii=False) + "\n"]

    def parse(self, record: str) -> Row:
        row = json.loads(record)
        name, text, lang = str(row["file_name"]), str(row["text"]), row.get("lang")
        return Row(name, text, lang and str(lang), signed=bool(lang) and "confidence" in row)


class Csv(Table):
    """For spreadsheets, which would run a cell that starts like a formula."""

    name, suffixes = "csv", (".csv",)
    quoted = True
    _FORMULA = re.compile(r"[=+\-@＝＋－＠\s]")

    def __init__(self, alternatives: bool = False) -> None:
        self._needed = ["file_name", "text", "confidence", "lang"] + ["alternatives"] * alternatives
        self._columns = self._needed
        self.header = ",".join(self._needed) + "\n"

    def accepts(self, header: str) -> bool:
        self._columns = next(csv.reader([header]))  # A person may have added columns.
        return set(self._needed) <= set(self._columns)

    def spell(self, name: str) -> str:
        name = name.encode(errors="backslashreplace").decode()
        return f"./{name}" if self._FORMULA.match(name) else name  # Still the photo's path.

    def records(self, name: str, caption: Caption) -> list[str]:
        row = _fields(name, caption)
        row["alternatives"] = " | ".join(other.text for other in caption.alternatives)
        cells = [row.get(column, "") for column in self._columns]
        cells = [f"'{cell}" if self._FORMULA.match(str(cell)) else cell for cell in cells]
        record = io.StringIO()
        csv.writer(record, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerow(cells)
        return [record.getvalue()]

    def parse(self, record: str) -> Row:
        try:
            cells = next(csv.reader([record], strict=True))
        except csv.Error as error:
            raise ValueError(error) from error
        row = dict(zip(self._columns, cells, strict=not record.endswith("\n")))
        if not (record.endswith("\n") or row["lang"]):
            raise ValueError("the row breaks off")
        return Row(row["file_name"], row["text"], row.get("lang") or None, signed=True)


class Coco(Table):
    """COCO results. Non-ASCII is escaped, because pycocotools reads in the locale's encoding."""

    name, suffixes = "coco", (".json",)
    header, separator, footer = "[\n", ",", "]\n"
    _NUMBERED = re.compile(r"(?:COCO_[a-z]+\d{4}_)?(\d{1,15})", re.ASCII)

    def __init__(self, ids: Mapping[str, int | str] | None = None) -> None:
        self._ids = ids or {}
        self._owners: dict[int | str, str] = {}

    def records(self, name: str, caption: Caption) -> list[str]:
        path = PurePosixPath(name)
        numbered = None if self._ids else self._NUMBERED.fullmatch(path.stem)
        image_id = self._ids.get(path.name, int(numbered[1]) if numbered else path.name)
        if self._owners.setdefault(image_id, name) != name:
            image_id = name if name != path.name else f"./{name}"
        row = {"image_id": image_id, "caption": caption.text, "file_name": name}
        return [json.dumps(row) + "\n"]

    def parse(self, record: str) -> Row:
        row = json.loads(record)
        self._owners.setdefault(row["image_id"], row["file_name"])
        return Row(str(row["file_name"]), str(row["caption"]), signed=True)


TABLES: dict[str, type[Table]] = {table.name: table for table in (Text, JsonLines, Csv, Coco)}


def read_coco_ids(annotations: Path) -> dict[str, int | str]:
    """The id of each file name in a COCO annotation file, of the type that it has there."""
    try:
        images = json.loads(annotations.read_bytes())["images"]
        return {PurePosixPath(image["file_name"]).name: image["id"] for image in images}
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        cause = "not COCO annotations with a file_name and an id for each of its images"
        raise LimnerError(f"{annotations}: {cause}") from error


def _fields(name: str, caption: Caption) -> dict[str, Any]:
    confidence = round(caption.confidence, 4)
    return {"file_name": name, "text": caption.text, "confidence": confidence, "lang": caption.lang}
