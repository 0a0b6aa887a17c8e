"""Records with their frozen features: all that training reads."""

from collections.abc import Sequence

import numpy as np
import torch

from limner.data.photos import Photo
from limner.data.records import Record
from limner.data.splits import Splits
from limner.errors import LimnerError
from limner.model.settings import Settings
from limner.progress import log
from limner.text.cleaning import tidy
from limner.text.glossary import Glossary
from limner.training.team import Team
from limner.vision.cache import PhotoFeatures
from limner.vision.encoder import Encoder, Features
from limner.vision.sentences import text_vectors


class Corpus:
    def __init__(
        self,
        splits: Splits,
        unlabelled: Sequence[Photo],
        encoders: Sequence[Encoder],
        settings: Settings,
        team: Team,
    ) -> None:
        """Encodes what is not cached yet. Unreadable photos are named and left out."""
        # A sentence without a photo cannot judge captions of photos, so it is better learned.
        train = [*splits.train, *(record for record in splits.validation if not record.photo)]
        validation = [record for record in splits.validation if record.photo]
        held = {r.photo.digest() for r in (*validation, *splits.test) if r.photo}
        photos = [*(r.photo for r in (*train, *validation) if r.photo), *unlabelled]
        backbone, gloss = settings.backbone, Glossary(settings.text.glossary)
        sentences = sorted({record.captions[0] for record in train if not record.photo})
        texts = [gloss(tidy(sentence)) for sentence in sentences]
        if team.size > 1:  # Each fills the cache with its share, and then finds the others' there.
            PhotoFeatures(encoders, team.share(photos))
            text_vectors(backbone, team.share(texts), team.device)
            team.gather([])
        self._photos = PhotoFeatures(encoders, photos)
        for failure in self._photos.failures:
            log.warning("Left out: %s", failure)
        vectors = text_vectors(backbone, texts, team.device)
        self._sentences = dict(zip(sentences, vectors, strict=True))
        self.train = [r for r in train if not r.photo or r.photo in self._photos]
        self.validation = [r for r in validation if r.photo and r.photo in self._photos]
        self.unlabelled = [
            Record(photo, ())
            for photo in unlabelled
            if photo in self._photos and photo.digest() not in held
        ]
        if not self.train:
            raise LimnerError("none of the training photos can be read")
        blanks = (e.encode([np.zeros((e.size, e.size, 3), np.uint8)])[0] for e in encoders)
        self.shapes = {name: array.shape for blank in blanks for name, array in blank.items()}

    def pooled(self, records: Sequence[Record]) -> torch.Tensor:
        return torch.from_numpy(np.stack([self.features(r)["pooled"] for r in records])).float()

    def features(self, record: Record) -> Features:
        """A sentence has only `pooled`: its vector from the text tower."""
        if record.photo:
            return self._photos[record.photo]
        return {"pooled": self._sentences[record.captions[0]]}
