"""A model that is trained only to be measured, and never saved."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from limner.data.records import Record
from limner.inference.writer import Writer
from limner.model.settings import Settings
from limner.training.checkpoint import Checkpoint
from limner.training.corpus import Corpus
from limner.training.planning import fit_to_data
from limner.training.run import make_trainer
from limner.training.team import Team
from limner.vision.cache import PhotoFeatures
from limner.vision.encoder import Encoder

TEAM = Team("cpu")


def train(corpus: Corpus, settings: Settings) -> Writer:
    with tempfile.TemporaryDirectory() as scratch:
        settings = fit_to_data(settings, corpus.train, "en", None)
        checkpoint = Checkpoint(Path(scratch, "checkpoint"))
        trainer = make_trainer(corpus, settings, "en", None, TEAM, checkpoint)
        trainer.run()
    trainer.network.eval()
    return trainer.writer


def captions(writer: Writer, encoder: Encoder, records: Sequence[Record]) -> list[str]:
    """With a beam of 3."""
    features, texts = PhotoFeatures([encoder], [record.photo for record in records]), []
    for start in range(0, len(records), 50):
        drafts = writer.draft([features[r.photo] for r in records[start : start + 50]], 3)
        texts += [writer.text(draft.hypotheses[0].tokens, draft.seen) for draft in drafts]
    return texts
