"""What a model must beat: the best single caption for every photo, and the nearest sentence.

    python benchmarks/baselines.py TEST_DATA TRAINING_DATA... --lang CODE [--images FOLDER]

The single caption is the training caption that scores best on the test photos themselves, which
flatters it. The nearest sentence is found in SigLIP 2's space, with both sides centred, and
through Limner's glossary for the language if it has one.
"""

import argparse
from pathlib import Path

import numpy as np

import limner
from limner.data.datasets import read_dataset
from limner.data.splits import prepare
from limner.metrics.cider import CiderD
from limner.metrics.tokens import tokenize
from limner.text.cleaning import tidy
from limner.text.glossary import Glossary, stock_glossary
from limner.vision.cache import PhotoFeatures
from limner.vision.opening import open_encoder
from limner.vision.sentences import text_vectors
from limner.vision.settings import Backbone


def centred(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors - vectors.mean(0)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", type=Path)
    parser.add_argument("training", type=Path, nargs="+")
    parser.add_argument("--lang", required=True)
    parser.add_argument("--images", type=Path)
    parser.add_argument("--sentences", type=int, help="search only this many, evenly spread")
    args = parser.parse_args()
    records = read_dataset(args.test, images=args.images)
    records = [r for r in records if r.split == "test"] or records
    references = [list(record.captions) for record in records]
    training = prepare(args.training, images=args.images).train
    texts = sorted({tidy(caption) for record in training for caption in record.captions})

    # A few photos narrow the field for the single caption, and all of them decide.
    cider = CiderD([[tokenize(text, args.lang) for text in own] for own in references])
    field = {text: tokenize(text, args.lang) for text in texts}
    for step, keep in ((len(records) // 100 + 1, 200), (1, 1)):
        totals = sum(
            cider.score([i] * len(field), list(field.values()))
            for i in range(0, len(records), step)
        )
        best = np.array(list(field), object)[np.argsort(-totals)[:keep]]
        field = {text: field[text] for text in best}

    texts = texts[:: len(texts) // args.sentences] if args.sentences else texts
    features = PhotoFeatures(
        [open_encoder(Backbone(), "cpu")], [record.photo for record in records]
    )
    photos = centred(np.array([features[record.photo]["pooled"] for record in records], np.float32))
    glossed = list(map(Glossary(stock_glossary(args.lang)), texts))
    nearest = (photos @ centred(text_vectors(Backbone(), glossed)).T).argmax(1)
    for name, captions in {
        f"one caption ({best[0]})": [best[0]] * len(records),
        f"nearest of {len(texts):,} sentences": [texts[number] for number in nearest],
    }.items():
        scores = limner.score(captions, references, lang=args.lang)
        print(
            "{}: CIDEr {:.1f} ({:.1f} to {:.1f})".format(
                name, scores["cider"], *scores.intervals["cider"]
            )
        )


if __name__ == "__main__":
    main()
