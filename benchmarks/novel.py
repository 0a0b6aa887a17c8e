"""Naming objects that no training caption mentions, with the pointer and without.

    python benchmarks/novel.py COCO [pointer|none ...] [--split test]

Every training caption that has one of eight words is removed. A photo shows the object if any of
its references has the word. F1 is over all eight words' counts, pooled.
"""

import argparse
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import trial

from limner.data.splits import Splits, prepare
from limner.metrics.corpus import score_captions
from limner.metrics.measure import Measure, intervals
from limner.model.settings import Settings
from limner.training.corpus import Corpus
from limner.vision.opening import open_encoder

WORDS = ["bottle", "bus", "couch", "microwave", "pizza", "racket", "suitcase", "zebra"]
_MENTION = re.compile(rf"\b({'|'.join(WORDS)})(?:s?e?s|d)?\b", re.IGNORECASE)
TRAINING = {"epochs": 3, "grid_dropout": 0.5}  # The dropout is that of `en`.


def mentioned(*texts: str) -> list[bool]:
    found = {word.lower() for word in _MENTION.findall(" ".join(texts))}
    return [word in found for word in WORDS]


def f1(sums: np.ndarray) -> np.ndarray:
    """From the counts of [..., right, said, shown]."""
    return 200 * sums[..., 0] / np.maximum(sums[..., 1] + sums[..., 2], 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=["pointer", "none"])
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    args = parser.parse_args()
    whole = prepare(args.data)
    train = [
        replace(record, captions=kept)
        for record in whole.train
        if (kept := tuple(text for text in record.captions if not any(mentioned(text))))
    ]
    records = getattr(whole, args.split)
    shown = np.array([mentioned(*record.captions) for record in records])
    encoder = open_encoder(Settings().backbone, "cpu")
    corpus = Corpus(Splits(train, [], []), [], [encoder], Settings(), trial.TEAM)
    for name in args.models:
        changes = {"inputs": {"pointer": name == "pointer"}, "training": TRAINING}
        texts = trial.captions(trial.train(corpus, Settings().changed(changes)), encoder, records)
        said = np.array([mentioned(text) for text in texts])
        counts = np.stack([said & shown, said, shown], -1)  # [photos, words, 3]
        pooled = Measure(counts.sum(1).astype(float), f1)
        ((low, high),) = intervals([pooled])
        cider = score_captions(range(len(texts)), texts, [r.captions for r in records])["cider"]
        print(f"{name}: F1 {pooled.value:.1f} ({low:.1f} to {high:.1f}), CIDEr {cider:.1f}")
        for word, (right, times, photos) in zip(WORDS, counts.sum(0), strict=True):
            print(f"  {word}: said {times} times, {right} rightly, of {photos} photos")


if __name__ == "__main__":
    main()
