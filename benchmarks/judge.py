"""Blind pairs of captions for a judge, and the tally of the verdicts.

    python benchmarks/judge.py sheets COCO FOLDER [--split test] [--model en]
    python benchmarks/judge.py tally FOLDER VERDICTS

`sheets` captions the split's first 100 photos with Limner and SmolVLM, and draws them in FOLDER
with the two captions as A and B, in shuffled order. FOLDER/key.json says which is which. VERDICTS
has a line for each photo, such as `7 A B`: its number, the better caption (A, B or tie), and those
that say something false (A, B, AB or -).
"""

import argparse
import json
import random
import textwrap
from collections import Counter
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

import limner
from limner.data.datasets import read_dataset
from limner.data.photos import open_photo

PHOTOS, COLUMNS, ROWS, SIDE, TEXT = 100, 3, 2, 448, 130


def sheets(args: argparse.Namespace) -> None:
    records = [r for r in read_dataset(args.data) if r.split == args.split][:PHOTOS]
    images = [open_photo(record.photo) for record in records]
    args.folder.mkdir(parents=True, exist_ok=True)
    kept = args.folder / "smolvlm.json"
    if not kept.exists():
        from peers import smolvlm

        peer = smolvlm("cpu")
        texts = [text.strip() for i in range(0, PHOTOS, 10) for text in peer(images[i : i + 10])]
        kept.write_text(json.dumps(texts))
    ours = [caption.text for caption in limner.load(args.model).caption(images)]
    pairs = [
        random.sample([("Limner", one), ("SmolVLM", other)], 2)
        for one, other in zip(ours, json.loads(kept.read_text()), strict=True)
    ]
    (args.folder / "key.json").write_text(json.dumps(pairs, indent=1))
    font = ImageFont.load_default(17)
    for first in range(0, PHOTOS, COLUMNS * ROWS):
        sheet = Image.new("RGB", (COLUMNS * (SIDE + 8), ROWS * (SIDE + TEXT)), "white")
        for place, number in enumerate(range(first, min(first + COLUMNS * ROWS, PHOTOS))):
            x, y = place % COLUMNS * (SIDE + 8), place // COLUMNS * (SIDE + TEXT)
            sheet.paste(images[number].resize((SIDE, SIDE)), (x, y))
            lines = [
                textwrap.fill(f"{number} {letter}: {text}", 52)
                for letter, (_, text) in zip("AB", pairs[number], strict=True)
            ]
            ImageDraw.Draw(sheet).text((x, y + SIDE), "\n".join(lines), "black", font)
        sheet.save(args.folder / f"sheet-{first:02}.png")


def tally(args: argparse.Namespace) -> None:
    pairs = json.loads((args.folder / "key.json").read_text())
    better, false = Counter(), Counter()
    for line in args.verdicts.read_text().splitlines():
        number, winner, wrong = line.split()[:3]
        names = dict(zip("AB", (name for name, _ in pairs[int(number)]), strict=True))
        better[names.get(winner, "tie")] += 1
        false.update(names[letter] for letter in wrong.strip("-"))
    print(f"better: {dict(better)}; says something false: {dict(false)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    draw, count = commands.add_parser("sheets"), commands.add_parser("tally")
    draw.add_argument("data", type=Path)
    draw.add_argument("folder", type=Path)
    draw.add_argument("--split", default="test")
    draw.add_argument("--model", default="en")
    draw.set_defaults(run=sheets)
    count.add_argument("folder", type=Path)
    count.add_argument("verdicts", type=Path)
    count.set_defaults(run=tally)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
