"""Limner and its peers as whole commands, one after another on the same photos.

    python benchmarks/speed.py DATA [peers] [quality] [phone] [python] [memory]

DATA holds photos/ (full-size JPEGs) and coco/. Nothing else should be running. Linux or macOS.
"""

import argparse
import io
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from PIL import Image

import limner
from limner.data.datasets import read_dataset
from limner.data.photos import open_photo

PEERS = [sys.executable, str(Path(__file__).with_name("peers.py"))]
COMMANDS = {
    "Limner": [sys.executable, "-m", "limner", "caption", "--format", "jsonl"],
    "ViT + DistilGPT-2, beam 3": [*PEERS, "vit-gpt2"],
    "ViT + DistilGPT-2, greedy": [*PEERS, "vit-gpt2-greedy"],
    "SmolVLM-256M": [*PEERS, "smolvlm"],
}


class Run(NamedTuple):
    texts: list[str]
    seconds: float
    first: float
    megabytes: float

    @property
    def rate(self) -> float:
        return len(self.texts) / self.seconds


class Benchmark:
    def __init__(self, data: Path, scratch: Path, count: int, most: int, device: str) -> None:
        self.data, self.scratch, self.count, self.device = data, scratch, count, device
        self.most = most
        self.sources = [
            Image.open(p).convert("RGB") for p in sorted((data / "photos").glob("*.jpg"))
        ]
        self.photos = self.folder("photos", [self.variant(n) for n in range(count)])
        self.one = self.folder("one", [self.variant(0)])
        self.run("Limner", self.one)  # Any first-use download is not part of a run.

    def variant(self, number: int) -> bytes:
        """A full-size photo, a little cropped and turned, so that no two are the same."""
        image, draw = self.sources[number % len(self.sources)], random.Random(number)
        box = [side * draw.uniform(0, 0.1) for side in image.size * 2]
        box[2:] = image.width - box[2], image.height - box[3]
        image = image.resize(image.size, box=box)
        return jpeg(image.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if number % 2 else image)

    def folder(self, name: str, files: list[bytes], count: int | None = None) -> Path:
        """`count` photos, the later ones as links to the first."""
        folder = self.scratch / name
        folder.mkdir()
        for number in range(count or len(files)):
            path = folder / f"{number:06}.jpg"
            if number < len(files):
                path.write_bytes(files[number])
            else:
                path.hardlink_to(folder / f"{number % len(files):06}.jpg")
        return folder

    def run(self, name: str, folder: Path) -> Run:
        # A child's peak memory starts at its parent's size, so a small one stands between the two.
        report = self.scratch / "usage"
        command = [
            sys.executable,
            "-c",
            MEASURE,
            report,
            *COMMANDS[name],
            folder,
            "--device",
            self.device,
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            lines = [(time.time(), line) for line in process.stdout]
        if process.returncode:
            raise SystemExit(f"{name} failed")
        start, end, peak = map(float, report.read_text().split())
        texts = [json.loads(line)["text"] for _, line in lines]
        return Run(texts, end - start, lines[0][0] - start, peak / 1e6)

    def peers(self) -> None:
        print("| | photos a second | Limner is | first caption, s | peak memory, MB |")
        print("|---" * 5 + "|")
        ours = None
        for name in COMMANDS:
            # Alone, a photo does not wait for its batch: that is each one's quickest first caption.
            first = min(self.run(name, self.one).first for _ in range(2))
            run = self.run(name, self.photos)
            ours = ours or run.rate
            print(
                f"| {name} | {run.rate:.2f} | {ours / run.rate:.1f}× "
                f"| {first:.2f} | {run.megabytes:.0f} |",
                flush=True,
            )

    def quality(self) -> None:
        records = [r for r in read_dataset(self.data / "coco") if r.split == "test"][: self.count]
        folder = self.folder("test", [jpeg(open_photo(record.photo), 98) for record in records])
        for name in ("Limner", "SmolVLM-256M"):
            texts = self.run(name, folder).texts
            scores = limner.score(texts, [list(record.captions) for record in records])
            low, high = scores.intervals["cider"]
            print(f"{name}: CIDEr {scores['cider']:.1f} ({low:.0f} to {high:.0f})")
            print(json.dumps({name: texts}), file=sys.stderr)

    def phone(self) -> None:
        """12 megapixels of real detail, as a mosaic: an enlarged photo would decode too easily.
        A faint mosaic over one large photo keeps the captions of the usual length."""
        files = []
        for number, source in enumerate(self.sources):
            mosaic = Image.new("RGB", (4032, 3024))
            for place in range(49):
                tile = self.sources[(number + place) % len(self.sources)].resize((576, 432))
                mosaic.paste(tile, (place % 7 * 576, place // 7 * 432))
            files.append(jpeg(Image.blend(source.resize(mosaic.size), mosaic, 0.4), 95))
        folder = self.folder("phone", files, self.count)
        # Each run is short, so the middle one of five pairs is shown.
        pairs = [(self.run("Limner", folder), self.run("Limner", self.photos)) for _ in range(5)]
        large, small = sorted(pairs, key=lambda pair: pair[0].rate / pair[1].rate)[2]
        size = sum(map(len, files)) / len(files) / 1e6
        print(
            f"12 MP, {size:.1f} MB each: {large.rate:.1f} photos a second, "
            f"{large.rate / small.rate:.0%} of {small.rate:.1f}; peak {large.megabytes:.0f} MB"
        )

    def python(self) -> None:
        captioner = limner.load("en", device=self.device)
        for folder in (self.one, self.one, self.photos):
            start = time.perf_counter()
            count = len(list(captioner.caption(folder)))
            each = 1000 * (time.perf_counter() - start) / count
            print(f"Python, loaded, {count} photos: {each:.1f} ms each")

    def memory(self) -> None:
        files = [path.read_bytes() for path in self.photos.iterdir()]
        for count in (200, self.most):
            run = self.run("Limner", self.folder(f"many-{count}", files[:count], count))
            print(
                f"{count} photos: peak {run.megabytes:.0f} MB, {run.rate:.1f} a second", flush=True
            )


MEASURE = """
import resource, subprocess, sys, time
start = time.time()
subprocess.run(sys.argv[2:], check=True)
unit = 1 if sys.platform == "darwin" else 1024
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit
print(start, time.time(), peak, file=open(sys.argv[1], "w"))
"""


def jpeg(image: Image.Image, quality: int = 92) -> bytes:
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return file.getvalue()


def main() -> None:
    parts = ["peers", "quality", "phone", "python", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=parts)
    parser.add_argument("--photos", type=int, default=208)
    parser.add_argument("--most", type=int, default=20_000, help="photos in the memory run")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or every start would compile its libraries.
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(args.data, Path(scratch), args.photos, args.most, args.device)
        for part in args.parts:
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
