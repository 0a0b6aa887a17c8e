"""Judging a network during training."""

from limner.inference.writer import Writer
from limner.metrics.corpus import score_captions
from limner.training.corpus import Corpus
from limner.training.team import Team

LEAST_TO_JUDGE = 200
"""With fewer validation photos CIDEr is mostly noise, and the last weights are kept."""
_MOST_PHOTOS = 2000
_BATCH = 64


def validation_cider(writer: Writer, corpus: Corpus, team: Team) -> float | None:
    """CIDEr of greedy captions, or None without validation photos."""
    records = corpus.validation[:: len(corpus.validation) // (_MOST_PHOTOS + 1) + 1]
    if not records:
        return None
    texts = []
    for start in team.share(range(0, len(records), _BATCH)):
        drafts = writer.draft([corpus.features(r) for r in records[start : start + _BATCH]], 1)
        texts += [writer.text(draft.hypotheses[0].tokens, draft.seen) for draft in drafts]
    references = [record.captions for record in records]
    scores = score_captions(
        range(len(records)), team.gather(texts), references, lang=writer.config.lang
    )
    return scores["cider"]
