"""Captioning files and folders into tables and sidecars: what `limner caption` does."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import KW_ONLY, dataclass
from operator import attrgetter
from pathlib import Path

from limner import __version__
from limner.data.photos import Photo
from limner.data.walk import find_photos
from limner.errors import PhotoError, UsageError
from limner.inference.captioner import Captioner, caption_together, load
from limner.model.folder import WEIGHTS
from limner.outputs.delivery import Delivery, Destination, Summary
from limner.outputs.overwrite import Mode, Overwrite, mark
from limner.outputs.sidecars import TextSidecars, XmpSidecars
from limner.outputs.table_file import PartFiles, TableFile, TableStream
from limner.outputs.tables import TABLES, Coco, Csv, Format, Table, read_coco_ids

StrPath = str | os.PathLike[str]


@dataclass
class CaptionJob:
    """`CaptionJob("photos", sidecar="xmp").run()`. The fields are the command's options."""

    inputs: StrPath | Iterable[StrPath]
    model: StrPath | Captioner | Sequence[StrPath | Captioner] = "en"
    """One model, or several of different languages: a list, or names with commas between."""
    _: KW_ONLY
    output: StrPath | None = None
    """A table to make or to go on with. Without it the table goes to standard output."""
    format: Format | None = None
    sidecar: str | Sequence[str] | None = None
    """`txt`, `xmp` or both: a list, or with a comma between."""
    overwrite: Mode | None = None
    lightroom: bool = False
    coco_ids: StrPath | None = None
    beam_size: int = 3
    top: int = 1
    prefix: str = ""
    min_confidence: float = 0.0
    device: str = "auto"
    threads: int | None = None
    on_error: Callable[[PhotoError], object] | None = None
    """Is given each photo that fails, which is otherwise logged. The run goes on."""

    def __post_init__(self) -> None:
        if isinstance(self.inputs, str | os.PathLike):
            self.inputs = [self.inputs]
        self.inputs = self.paths = [os.fspath(path) for path in self.inputs]
        if self.output and os.fspath(self.output) == "-":
            self.output = None
        given = [self.sidecar] if isinstance(self.sidecar, str) else self.sidecar or []
        self.sidecars = [kind.strip() for each in given for kind in each.split(",")]
        _check_choice("--format", self.format, TABLES)
        _check_choice("--overwrite", self.overwrite, ("ours", "all"))
        for kind in self.sidecars:
            _check_choice("--sidecar", kind, ("txt", "xmp"))
        if not 0 <= self.min_confidence <= 1:
            raise UsageError("--min-confidence is a number from 0 to 1")
        if self.output and self.overwrite and self.min_confidence:
            raise UsageError(
                f"{self.output}: --overwrite takes a table's old rows out first, so with "
                "--min-confidence captions could be lost. Write to a new file without "
                "--overwrite, or drop --min-confidence."
            )
        if self.lightroom and "xmp" not in self.sidecars:
            raise UsageError("--lightroom goes with --sidecar xmp")

    def run(self) -> Summary:
        if self.output and Path(self.output).is_dir():
            raise UsageError(f"{self.output}: this is a folder, and --output names a file")
        table = self.table(self.format or format_of(self.output))
        captioners = self.load()
        with self.delivery(captioners, table) as delivery:
            photos = delivery.wanted(find_photos(self.paths, delivery.fail))
            for captions in caption_together(
                captioners,
                photos,
                beam_size=self.beam_size,
                top=self.top,
                prefix=self.prefix,
                on_error=delivery.fail,
            ):
                delivery.write(captions)
        return delivery.summary

    def models(self) -> list[StrPath | Captioner]:
        given = self.model
        if isinstance(given, str) or not isinstance(given, Sequence):
            given = [given]
        models: list[StrPath | Captioner] = []
        for model in given:
            if isinstance(model, str) and "," in model and not Path(model).exists():
                models += [name.strip() for name in model.split(",")]
            else:
                models.append(model)
        if not models or "" in models:
            raise UsageError("--model needs a name, such as en or en,bn")
        return list(dict.fromkeys(models))

    def load(self) -> list[Captioner]:
        captioners = [
            load(model, device=self.device, threads=self.threads)
            if isinstance(model, str | os.PathLike)
            else model
            for model in self.models()
        ]
        if len({captioner.lang for captioner in captioners}) < len(captioners):
            raise UsageError(
                "the models of one run must be of different languages. To set models of one "
                "language side by side, use `limner compare`."
            )
        return captioners

    def table(self, format: str) -> Table:
        if format == "coco":
            if len(self.models()) > 1 or self.top > 1:
                raise UsageError("COCO results hold one caption a photo: one --model, no --top")
            return Coco(read_coco_ids(Path(self.coco_ids)) if self.coco_ids else None)
        if self.coco_ids:
            raise UsageError("--coco-ids goes with --format coco")
        return Csv(alternatives=self.top > 1) if format == "csv" else TABLES[format]()

    @contextmanager
    def delivery(
        self,
        captioners: Sequence[Captioner],
        table: Table,
        bulk: bool = False,
    ) -> Iterator[Delivery]:
        """Open the destinations. In `bulk`, folders may hold shards and output has parts."""

        def walk() -> Iterator[Photo]:
            return find_photos(self.paths, lambda error: None, shards=bulk)

        rule = Overwrite(self.overwrite, {each.lang: self._recipe(each) for each in captioners})
        output = Path(self.output) if self.output else None
        with ExitStack() as stack:
            destinations, echo = list[Destination](), None
            if output and (output.is_file() or output.is_dir() or not output.exists()):
                destinations.append((PartFiles if bulk else TableFile)(output, table, rule, walk()))
                stack.callback(destinations[-1].close)
            else:
                pipe = output and stack.enter_context(output.open("w", encoding="utf-8"))
                echo = TableStream(pipe or sys.stdout, table, self._shown_name(table))
                stack.callback(echo.close)
            for kind in dict.fromkeys(self.sidecars):
                destinations.append(
                    XmpSidecars(rule, self.lightroom) if kind == "xmp" else TextSidecars(rule)
                )
                stack.callback(destinations[-1].close)
            delivery = Delivery(
                destinations,
                echo,
                everything=walk(),
                min_confidence=self.min_confidence,
                on_error=self.on_error,
            )
            yield stack.enter_context(closing(delivery))

    def _shown_name(self, table: Table) -> Callable[[Photo], str]:
        """A stream has no place to lead from. One folder's rows suit a file saved inside it."""
        inside = table.name != "text" and len(self.paths) == 1 and Path(self.paths[0]).is_dir()
        return attrgetter("relative" if inside else "name")

    def _recipe(self, captioner: Captioner) -> str:
        weights = (captioner.folder / WEIGHTS).stat()
        settings = self.beam_size, self.top, self.prefix
        return mark(__version__, weights.st_size, weights.st_mtime_ns, *settings)


def _check_choice(option: str, given: str | None, allowed: Iterable[str]) -> None:
    if given not in (None, *allowed):
        raise UsageError(f"{option} is one of {', '.join(allowed)}, not {given!r}")


def format_of(output: StrPath | None) -> str:
    suffix = Path(output or "").suffix.lower()
    for name, table in TABLES.items():
        if not suffix or suffix in table.suffixes:
            return name
    known = ", ".join(table.suffixes[0] for table in TABLES.values())
    raise UsageError(f"{output}: give --format, or a name that ends in one of {known}")
