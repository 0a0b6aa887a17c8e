"""The time and the cache that recipes/karpathy.sh takes for each 1,000 photos.

    python benchmarks/karpathy.py FLICKR8K

It runs the recipe on some of Flickr8k, enlarged to COCO's 640 by 480 and laid out as Karpathy's.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from limner.data.photos import open_photo
from limner.data.splits import prepare
from limner.vision.cache import FeatureCache, PhotoFeatures
from limner.vision.opening import open_encoder
from limner.vision.settings import Backbone

RECIPE = Path(__file__).parents[1] / "recipes" / "karpathy.sh"
SPLITS = ["train"] * 800 + ["restval"] * 200 + ["val"] * 50 + ["test"] * 50


def lay_out(data: Path, folder: Path) -> Path:
    (folder / "train2014").mkdir()
    images = []
    for number, (split, record) in enumerate(zip(SPLITS, prepare(data).train, strict=False)):
        name = f"{number:012}.jpg"
        open_photo(record.photo).resize((640, 480)).save(folder / "train2014" / name, quality=95)
        sentences = [{"raw": text, "tokens": text.lower().split()} for text in record.captions]
        images.append(
            {"filepath": "train2014", "filename": name, "split": split, "sentences": sentences}
        )
    (folder / "dataset.json").write_text(json.dumps({"images": images, "dataset": "coco"}))
    return folder / "dataset.json"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["LIMNER_CACHE"] = str(scratch / "cache")
        encoder = open_encoder(Backbone(), "cpu")
        dataset = lay_out(parser.parse_args().data, scratch)
        photos = [record.photo for record in prepare(dataset, images=scratch).train]
        start = time.perf_counter()
        PhotoFeatures([encoder], photos)
        seconds = time.perf_counter() - start
        size = sum(path.stat().st_size for path in FeatureCache(encoder.identity).folder.iterdir())
        # The batch of a full set, and not the smaller one that so few photos would get.
        (scratch / "full.toml").write_text("training = { batch_size = 60, epochs = 3 }")
        command = [RECIPE, dataset, scratch, scratch / "model", "--settings", scratch / "full.toml"]
        subprocess.run(["bash", *command], check=True)
        history = json.loads((scratch / "model" / "history.json").read_text())
    print(f"{len(photos):,} photos: {seconds:.0f} s to encode, {size / 1e6:.0f} MB of cache")
    for stage, last in {row["stage"]: row["seconds"] for row in history}.items():
        print(f"an epoch of {stage} training: {last:.1f} s")


if __name__ == "__main__":
    main()
