"""How well scores agree with people: Kendall's tau-c with Flickr8k's expert ratings.

    python benchmarks/agreement.py FLICKR8K_FOLDER

As is usual, each of a pair's three ratings counts by itself, and a pair whose caption is one of
the photo's own references is left out. Needs SciPy.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.stats import kendalltau

import limner
from limner.data.datasets import read_dataset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    records = {record.photo.path.name: record for record in read_dataset(folder)}
    lines = (folder / "Flickr8k.token.txt").read_text("utf-8").splitlines()
    captions = dict(line.split("\t") for line in lines)
    rows = [line.split() for line in (folder / "ExpertAnnotations.txt").read_text().splitlines()]
    rows = [
        row
        for row in rows
        if captions[row[1]].split() not in [c.split() for c in records[row[0]].captions]
    ]
    texts, rated = [captions[row[1]] for row in rows], [records[row[0]] for row in rows]
    ratings = np.array([row[2:] for row in rows], int)
    scores = {
        "CIDEr": limner.score(texts, [list(r.captions) for r in rated]).per_image("cider"),
        "SigLIP": limner.image_text_scores([record.photo for record in rated], texts),
    }
    for name, values in scores.items():
        tau = kendalltau(np.repeat(values, 3), ratings.ravel(), variant="c").statistic
        print(f"{name}: tau-c {tau:.3f} on {len(rows):,} pairs")


if __name__ == "__main__":
    main()
