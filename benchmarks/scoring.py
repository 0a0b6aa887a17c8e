"""`limner score` against pycocoevalcap, each as a whole command on the same files.

    python benchmarks/scoring.py Flickr8k.token.txt [--images 5000 50000]

The captions, a file or a folder, may have any layout that Limner reads. Each image needs five
references and a prediction. Where the real ones run out, halves of an image's captions are
recombined, so that larger sets keep bringing new n-grams.
The reference scorer (it needs Java and the coco extra) runs on the first size only.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from limner.data.datasets import read_captions

# Tokenizer, BLEU, ROUGE-L and CIDEr, as pycocoevalcap's own eval.py calls them.
REFERENCE = """
import json, sys
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

def tokenized(rows):
    by_image = {}
    for row in rows:
        by_image.setdefault(row["image_id"], []).append(row)
    return PTBTokenizer().tokenize(by_image)

ours = tokenized(json.load(open(sys.argv[1])))
theirs = tokenized(json.load(open(sys.argv[2]))["annotations"])
values = Bleu(4).compute_score(theirs, ours, verbose=0)[0]
values += [metric().compute_score(theirs, ours)[0] for metric in (Rouge, Cider)]
names = "bleu1", "bleu2", "bleu3", "bleu4", "rouge_l", "cider"
print(json.dumps({name: 100 * value for name, value in zip(names, values)}))
"""


def write_files(folder: Path, captions: list[list[str]], count: int) -> list[str]:
    """COCO results and annotations for `count` images with five references each."""
    chance = random.Random(0)

    def recombined(image: list[str]) -> str:
        start, end = (text.split() for text in chance.sample(image, 2))
        return " ".join(start[: len(start) // 2] + end[len(end) // 2 :])

    results, annotations = [], []
    for number in range(count):
        prediction, *others = captions[number % len(captions)]
        references = others[:5] if number < len(captions) else []
        references += [recombined(others) for _ in range(5 - len(references))]
        results.append({"image_id": number, "caption": prediction})
        annotations += [{"image_id": number, "caption": text} for text in references]
    images = [{"id": number, "file_name": f"{number:012}.jpg"} for number in range(count)]
    files = {
        "results.json": results,
        "captions.json": {"images": images, "annotations": annotations},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return [str(folder / name) for name in files]


def timed(arguments: list[str], repeats: int, folder: str) -> tuple[float, dict[str, float]]:
    """The fastest of several runs, and the scores that the command printed."""
    # An installed package has its bytecode. Where it is not kept, the first run makes it here.
    environment = os.environ | {"PYTHONPYCACHEPREFIX": folder, "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, *arguments]
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        done = subprocess.run(command, env=environment, capture_output=True, check=True)
        seconds.append(time.perf_counter() - start)
    return min(seconds), json.loads(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("captions", type=Path)
    parser.add_argument("--images", type=int, nargs="+", default=[5000, 20000, 50000])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    captions = [texts for texts in read_captions(options.captions).values() if len(texts) > 2]

    for count in options.images:
        with tempfile.TemporaryDirectory() as folder:
            files = write_files(Path(folder), captions, count)
            seconds, ours = timed(
                ["-m", "limner", "score", *files, "--json"], options.repeats, folder
            )
            each = 1e6 * seconds / count
            print(f"limner score   {count:7,} images {seconds:6.2f} s  {each:4.0f} µs an image")
            if count == options.images[0]:
                slower, theirs = timed(["-c", REFERENCE, *files], options.repeats, folder)
                gap = max(abs(ours[name] - value) for name, value in theirs.items())
                print(
                    f"pycocoevalcap  {count:7,} images {slower:6.2f} s  "
                    f"{slower / seconds:.1f} times as long; largest difference in a score {gap:.1g}"
                )


if __name__ == "__main__":
    main()
