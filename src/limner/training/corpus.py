"""Records with their frozen features: all that training reads."""

from collections.abc import Sequence

from limner.data.records import Record
from limner.data.splits import Splits
from limner.errors import LimnerError
from limner.model.settings import Settings
from limner.progress import log
from limner.vision.cache import cache_photos
from limner.vision.encoder import Features
from limner.vision.opening import open_backbone


class Corpus:
    def __init__(self, splits: Splits, settings: Settings, device: str) -> None:
        """Encodes the photos that are not cached yet. Unreadable ones are named and left out."""
        records = [*splits.train, *splits.validation]
        photos = {record.photo.digest(): record.photo for record in records if record.photo}
        self._cache, failures = cache_photos(open_backbone(settings.backbone, device), photos)
        for failure in failures:
            log.warning("Left out: %s", failure)
        self.train, self.validation = self._usable(splits.train), self._usable(splits.validation)
        if not self.train:
            raise LimnerError("none of the training photos can be read")

    def features(self, record: Record) -> Features:
        assert record.photo
        return self._cache[record.photo.digest()]

    def _usable(self, records: Sequence[Record]) -> list[Record]:
        return [r for r in records if r.photo and r.photo.digest() in self._cache]
