"""Captions in files beside the photos: which file belongs to a photo, and writing it safely."""

import errno
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from shutil import copymode

from limner.atomic import is_aside, written_aside
from limner.data.formats import is_raw, sniff, suffix_of
from limner.data.photos import Photo
from limner.data.walk import looks_like_photo
from limner.errors import PhotoError
from limner.inference.results import Caption
from limner.outputs.overwrite import Ledger, Overwrite, mark
from limner.progress import log

MAX_SIDECAR_BYTES = 64 << 20
_FOLDERS_REMEMBERED = 32


class Sidecars:
    """What both kinds share. A fault of one file is a PhotoError; a full disk stops the run."""

    def __init__(self, rule: Overwrite) -> None:
        self._rule = rule
        self._by_stem = lru_cache(_FOLDERS_REMEMBERED)(self._list)
        self._leftovers: set[Path] = set()

    def wants(self, photo: Photo) -> bool:
        with _blaming(photo) as path:
            wanted = self._wants(path)
            if wanted and not os.access(path.parent, os.W_OK):  # Say so before the long work.
                raise PermissionError(errno.EACCES, "the folder is read-only", str(path.parent))
            return wanted

    def write(self, captions: Sequence[Caption]) -> Sequence[Caption]:
        """Each file is read again here, because someone may have edited it in the meantime."""
        with _blaming(captions[0].photo) as path:
            return self._write(path, captions)

    def close(self) -> None:
        for path in self._leftovers:
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > 1:  # Else another run is writing it.
                    path.unlink()

    def _wants(self, photo: Path) -> bool:
        raise NotImplementedError

    def _write(self, photo: Path, captions: Sequence[Caption]) -> list[Caption]:
        raise NotImplementedError

    def _list(self, folder: Path) -> dict[str, list[os.DirEntry[str]]]:
        by_stem = defaultdict(list)
        with suppress(PermissionError), os.scandir(folder) as entries:
            for entry in entries:
                if is_aside(entry.name):
                    self._leftovers.add(folder / entry.name)
                elif suffix_of(entry.name) not in (".txt", ".xmp"):
                    by_stem[os.path.splitext(entry.name)[0].casefold()].append(entry)  # noqa: PTH122
        return by_stem

    def _namesakes(self, photo: Path, stem: str) -> list[Path]:
        """The photos that a sidecar named `stem` could belong to, this one among them."""
        entries = self._by_stem(photo.parent).get(stem.casefold(), ())
        found = (Path(entry.name).suffix for entry in entries if looks_like_photo(entry))
        # Asking the file system settles whether `A.png` is a namesake of `a.jpg` on it.
        paths = (photo.with_name(stem + suffix) for suffix in found)
        return sorted({photo, *filter(Path.is_file, paths)})


class TextSidecars(Sidecars):
    """`photo.txt` for the first language a photo gets, and `photo.bn.txt` for a further one."""

    def __init__(self, rule: Overwrite) -> None:
        super().__init__(rule)
        self._ledger = lru_cache(_FOLDERS_REMEMBERED)(Ledger)

    def _wants(self, photo: Path) -> bool:
        return any(self._open(photo, lang) for lang in self._rule.recipes)

    def _write(self, photo: Path, captions: Sequence[Caption]) -> list[Caption]:
        written = []
        for caption in captions:
            if self._open(photo, caption.lang):
                file, source = self._locate(photo, caption.lang)
                marks = self._rule.marks(file.name, caption.text, caption.lang, source)
                language = mark(file.name, caption.text, caption.lang)
                self._ledger(file.parent).add([*marks, language])
                _replace(file, f"{caption.text}\n".encode())
                written.append(caption)
                if file.name.startswith(f"{photo.name}.") and photo.suffix:
                    log.warning(
                        "%s: its name clashes with another photo's over %s.txt, so its caption "
                        "is in %s",
                        *(photo, photo.stem, file.name),
                    )
        return written

    def _open(self, photo: Path, lang: str) -> bool:
        file, source = self._locate(photo, lang)
        return self._rule.allows(file.name, _text(file), lang, source, self._ledger(file.parent))

    def _locate(self, photo: Path, lang: str) -> tuple[Path, Path]:
        """A language stays in the file that has it, and never takes the place of another."""
        plain, tagged = self._named(photo, ""), self._named(photo, f".{lang}")
        file = plain[0]
        text, ledger = _text(file), self._ledger(file.parent)
        if text and mark(file.name, text) in ledger:
            return plain if mark(file.name, text, lang) in ledger else tagged
        first = lang == next(iter(self._rule.recipes))
        return plain if first and not _text(tagged[0]) else tagged

    def _named(self, photo: Path, tag: str) -> tuple[Path, Path]:
        """The sidecar, and the photo that stands for all those that share it."""
        namesakes = self._namesakes(photo, photo.stem)
        taken = tag and self._namesakes(photo, photo.stem + tag) != [photo]
        if _one_shot(namesakes) and not taken:
            return photo.with_name(f"{photo.stem}{tag}.txt"), namesakes[0]
        return photo.with_name(f"{photo.name}{tag}.txt"), photo


class XmpSidecars(Sidecars):
    """`photo.jpg.xmp`, or `photo.xmp` where that exists, or for a RAW file under `lightroom`."""

    def __init__(self, rule: Overwrite, lightroom: bool = False) -> None:
        from limner.outputs.xmp import Xmp  # Other runs start sooner without lxml.

        super().__init__(rule)
        self._lightroom, self._document = lightroom, Xmp

    def _wants(self, photo: Path) -> bool:
        file, source = self._locate(photo)
        with _naming(file):
            document = self._document(_read(file), self._rule, source)
            return any(document.wants(lang) for lang in self._rule.recipes)

    def _write(self, photo: Path, captions: Sequence[Caption]) -> list[Caption]:
        file, source = self._locate(photo)
        with _naming(file):
            content, written = self._document(_read(file), self._rule, source).filled_with(captions)
        if written:
            _replace(file, content)
        return written

    def _locate(self, photo: Path) -> tuple[Path, Path]:
        own, short = (_either_case(photo.with_name(f"{x}.xmp")) for x in (photo.name, photo.stem))
        asked = self._lightroom and is_raw(photo)
        if asked or (short.exists() and not own.exists()):
            namesakes = self._namesakes(photo, photo.stem)
            if _one_shot(namesakes):
                return short, namesakes[0]
            if list(filter(is_raw, namesakes)) == [photo]:
                return short, photo
        return own, photo


def _one_shot(namesakes: Sequence[Path]) -> bool:
    """Whether these are one photo, or a RAW file and its JPEG."""
    return len(namesakes) == len(set(map(is_raw, namesakes)))


def _either_case(file: Path) -> Path:
    upper = file.with_suffix(file.suffix.upper())
    return upper if upper.exists() and not file.exists() else file


def _read(file: Path) -> bytes:
    if not file.exists():
        return b""
    if not file.is_file() or file.stat().st_size > MAX_SIDECAR_BYTES:
        raise OSError(0, f"it is not a file of at most {MAX_SIDECAR_BYTES >> 20} MB", str(file))
    content = file.read_bytes()
    if sniff(content):
        raise OSError(0, "it is a photo itself", str(file))
    return content


def _text(file: Path) -> str:
    return _read(file).decode("utf-8-sig", "replace").strip()


def _replace(file: Path, content: bytes) -> None:
    exists = file.exists()
    if exists and not os.access(file, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only", str(file))
    with written_aside(file) as aside:
        aside.write_bytes(content)
        if exists:
            with suppress(PermissionError):  # Cards and shared drives may keep no modes.
                copymode(file, aside)


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise OSError(0, str(error), str(file)) from error


@contextmanager
def _blaming(photo: Photo) -> Iterator[Path]:
    if photo.path is None:
        raise PhotoError(photo.name, "only a photo that is a file of its own can have a sidecar")
    try:
        yield photo.path
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        cause = f"no sidecar was written: {error.filename}: {error.strerror}"
        raise PhotoError(photo.name, cause) from error
