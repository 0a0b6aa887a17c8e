"""Kill `limner caption` at random moments, and check that the next run finishes the work.

    python benchmarks/caption_faults.py PHOTOS [--kills 50] [--photos 24] [--seed 0]

The kills go round every kind of output. After each, the same command runs again. Its files must
equal those of an unbroken run, and it must keep every photo that the killed run had finished.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from limner.data.walk import find_photos
from limner.outputs.overwrite import LEDGER

OUTPUTS = [
    ("--sidecar", "txt"),
    ("--sidecar", "xmp"),
    ("--output", "out.jsonl"),
    ("--output", "out.csv"),
    ("--output", "out.json"),
    ("--output", "out.txt"),
]


def start(folder: Path, output: tuple[str, str]) -> subprocess.Popen[str]:
    command = [sys.executable, "-m", "limner", "caption", ".", *output]
    return subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )


def files(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != LEDGER}


def finished(folder: Path, output: tuple[str, str]) -> int:
    option, name = output
    if option == "--sidecar":
        return len(list(folder.glob(f"*.{name}")))
    text = (folder / name).read_text("utf-8") if (folder / name).exists() else ""
    if text and name == "out.json":
        return len(json.loads(text))
    return max(text.count("\n") - (name == "out.csv"), 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--photos", type=int, default=24)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    chance = random.Random(args.seed)
    with tempfile.TemporaryDirectory() as scratch:
        photos, folder = Path(scratch, "photos"), Path(scratch, "run")
        photos.mkdir()
        for number, photo in enumerate(islice(cycle(find_photos(args.folder)), args.photos)):
            shutil.copy(photo.name, photos / f"{number:04}{Path(photo.name).suffix}")

        def afresh(output: tuple[str, str]) -> subprocess.Popen[str]:
            shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(photos, folder)
            return start(folder, output)

        unbroken, seconds = {}, {}
        for output in OUTPUTS[: args.kills]:
            process, began = afresh(output), time.monotonic()
            message = process.communicate()[1]
            if process.returncode:
                sys.exit(message)
            unbroken[output], seconds[output] = files(folder), time.monotonic() - began

        wrong = midway = 0
        for output in islice(cycle(OUTPUTS), args.kills):
            process, moment = afresh(output), chance.uniform(0, seconds[output])
            time.sleep(moment)
            process.kill()
            process.communicate()
            done = finished(folder, output)
            process = start(folder, output)
            kept = re.search(r"([\d,]+) kept", process.communicate()[1])
            right = process.returncode == 0 and files(folder) == unbroken[output]
            right &= done == (int(kept[1].replace(",", "")) if kept else 0)
            wrong += not right
            midway += 0 < done < args.photos
            verdict = "right" if right else "WRONG"
            print(f"{' '.join(output):20} killed at {moment:5.2f} s, {done:4} finished: {verdict}")
    print(f"{args.kills} kills, {midway} between the first and last caption, {wrong} wrong")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
