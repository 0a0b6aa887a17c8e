"""The bookkeeping of a run: which photos need a caption, where each goes, and how far it is."""

import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from limner.data.photos import Photo
from limner.errors import PhotoError
from limner.inference.results import Caption
from limner.progress import log, progress_bar

_COUNT_AFTER_SECONDS = 1.0
_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+")


class Destination(Protocol):
    """Somewhere that captions go. A PhotoError from it concerns that photo alone."""

    def wants(self, photo: Photo) -> bool: ...

    def write(self, captions: Sequence[Caption]) -> Sequence[Caption]:
        """Take one photo's captions, one a language, and return those that were written."""

    def close(self) -> None: ...


@dataclass
class Summary:
    """How many photos met each fate, and how many captions were left out."""

    captioned: int = 0
    kept: int = 0
    """They had their captions already."""
    unsure: int = 0
    """Captions below `min_confidence`: a photo can have one for each language."""
    failed: int = 0

    def __str__(self) -> str:
        fates = {
            "kept as they were": self.kept,
            f"caption{'s' * (self.unsure > 1)} below --min-confidence": self.unsure,
            "failed": self.failed,
        }
        others = [f"{count:,} {fate}" for fate, count in fates.items() if count]
        return ", ".join([f"{self.captioned:,} captioned", *others])


class Delivery:
    """Stands on both sides of a captioner: `wanted` feeds it, `write` and `fail` take results.

    `echo` is shown what a destination wrote, or every caption if there is no destination.
    `everything` is a second walk over the run's photos, counted in the background so that no
    caption waits for it.
    """

    def __init__(
        self,
        destinations: Sequence[Destination],
        echo: Destination | None = None,
        *,
        everything: Iterable[Photo] = (),
        min_confidence: float = 0.0,
        on_error: Callable[[PhotoError], object] | None = None,
    ) -> None:
        self.summary = Summary()
        self.destinations, self._echo = destinations, echo
        self._min_confidence, self._on_error = min_confidence, on_error
        self._bar = progress_bar("Captioning", leave=False, smoothing=0.05)
        self._hidden = False
        self._total = 0
        self._counter = threading.Timer(_COUNT_AFTER_SECONDS, self._count, [everything])
        self._counter.daemon = True
        self._counter.start()

    def wanted(self, photos: Iterable[Photo]) -> Iterator[Photo]:
        for photo in photos:
            try:
                wanted = not self.destinations or any(d.wants(photo) for d in self.destinations)
            except PhotoError as error:
                self.fail(error)
                continue
            if wanted:
                yield photo
            else:
                self.summary.kept += 1
                self._advance(0)

    def write(self, captions: Sequence[Caption]) -> None:
        sure = [caption for caption in map(self._tidy, captions) if self._is_sure(caption)]
        self.summary.unsure += len(captions) - len(sure)
        try:
            langs = {each.lang for d in self.destinations if sure for each in d.write(sure)}
        except PhotoError as error:
            self.fail(error)
            return
        written = [caption for caption in sure if caption.lang in langs or not self.destinations]
        if written and self._echo:
            self._make_room()
            self._echo.write(written)
        kept = not written and len(sure) == len(captions)
        self.summary.captioned += bool(written)
        self.summary.kept += kept
        self._advance(not kept)

    def fail(self, error: PhotoError) -> None:
        self.summary.failed += 1
        self._make_room()
        if self._on_error:
            self._on_error(error)
        else:
            log.error("%s", error)
        self._advance(1)

    def close(self) -> None:
        self._counter.cancel()
        self._bar.close()

    def _tidy(self, caption: Caption) -> Caption:
        others = [
            replace(other, text=_one_line(other.text))
            for other in caption.alternatives
            if other.confidence >= self._min_confidence
        ]
        words = tuple(filter(None, map(_one_line, caption.words)))
        return replace(caption, text=_one_line(caption.text), words=words, alternatives=(*others,))

    def _is_sure(self, caption: Caption) -> bool:
        sure = bool(caption.text) and caption.confidence >= self._min_confidence
        if not sure:
            self._make_room()
            details = caption.photo.name, caption.lang, caption.confidence
            log.info("%s: left out, as the confidence of its %s caption is %.2f", *details)
        return sure

    def _count(self, photos: Iterable[Photo]) -> None:
        count = 0
        for photo in photos:
            # To count a shard's photos would be to read it twice.
            if self._counter.finished.is_set() or photo.path is None:
                return
            count += 1
        self._total = count

    def _advance(self, photos: int) -> None:
        if self._total:  # Kept photos take no time, so they have no part in the time left.
            self._bar.total = max(self._total - self.summary.kept, self._bar.n + photos)
        if not self._bar.update(photos) and self._hidden:
            self._bar.refresh()
        self._hidden = False

    def _make_room(self) -> None:
        """Take the bar off the terminal for a line of output. `_advance` puts it back."""
        if sys.stderr.isatty() and self._bar.last_print_t > self._bar.start_t:
            self._hidden = True
            self._bar.clear()


def _one_line(text: str) -> str:
    """Without line breaks, and without the characters that XML cannot hold."""
    return _BREAKS.sub(" ", text).strip()
