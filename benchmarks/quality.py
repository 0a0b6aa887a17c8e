"""What CIDEr does not show: invented objects, colours, counts, vocabulary and confidence.

python benchmarks/quality.py DATASET MODEL... [--split test]
"""

import argparse
from pathlib import Path

import numpy as np

import limner
from limner.metrics.tokens import tokenize
from limner.text.words import everyday_words

COLOURS = {
    "red",
    "orange",
    "yellow",
    "green",
    "blue",
    "purple",
    "pink",
    "brown",
    "black",
    "white",
    "gray",
}
COUNTS = {"two", "three", "four", "five", "six"}
THINGS = {word.removesuffix("s") for word in everyday_words("en")} - COLOURS


def words_of(*texts: str) -> set[str]:
    tokens = tokenize(" ".join(texts), "en")
    return {token.removesuffix("s").replace("grey", "gray") for token in tokens}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--split", default="test")
    args = parser.parse_args()
    for model in args.models:
        evaluation = limner.evaluate(args.data, model, split=args.split)
        ours = [words_of(caption.text) for caption in evaluation.captions]
        theirs = [words_of(*record.captions) for record in evaluation.records]
        print("{}: CIDEr {cider:.1f}, BLEU-4 {bleu4:.1f}".format(model, **evaluation.scores))
        for name, kind in {"an object": THINGS, "a colour": COLOURS, "a count": COUNTS}.items():
            named = sum(bool(words & kind) for words in ours)
            alone = sum(bool(a & kind - b) for a, b in zip(ours, theirs, strict=True))
            print(f"  {named} of {len(ours)} name {name}; in {alone} no reference has it")
        single = [words_of(record.captions[0]) for record in evaluation.records]
        said, human = len(set().union(*ours)), len(set().union(*single))
        print(f"  {said} distinct words; one reference a photo has {human}")
        order = np.argsort([caption.confidence for caption in evaluation.captions])
        low, high = (
            half.mean() for half in np.array_split(evaluation.scores.per_image("cider")[order], 2)
        )
        print(f"  CIDEr of the more confident half {high:.1f}, of the other {low:.1f}")


if __name__ == "__main__":
    main()
