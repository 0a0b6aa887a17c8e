"""What each training setting is worth: the default preset with one change at a time.

    python benchmarks/levers.py DATASET [CHANGE...]

A change is TOML, such as 'training.weight_decay = 1.0'. Scores are on the validation split.
"""

import argparse
import tomllib
from pathlib import Path

import trial

from limner.data.splits import prepare
from limner.metrics.corpus import score_captions
from limner.model.settings import Settings
from limner.training.corpus import Corpus
from limner.vision.opening import open_encoder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("changes", nargs="*", default=[""])
    args = parser.parse_args()
    encoder = open_encoder(Settings().backbone, "cpu")
    corpus = Corpus(prepare(args.data), [], [encoder], Settings(), trial.TEAM)
    references = [record.captions for record in corpus.validation]
    for change in args.changes:
        writer = trial.train(corpus, Settings().changed(tomllib.loads(change)))
        texts = trial.captions(writer, encoder, corpus.validation)
        scores = score_captions(range(len(texts)), texts, references)
        words = {word for text in texts for word in text.lower().rstrip(".").split()}
        print(
            f"{change or 'default'}: CIDEr {scores['cider']:.1f}, BLEU-4 {scores['bleu4']:.1f}, "
            f"{len(words)} distinct words",
            flush=True,
        )


if __name__ == "__main__":
    main()
