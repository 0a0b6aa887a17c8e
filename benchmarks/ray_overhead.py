"""What `--ray local` costs beside one process, on the same photos and cores.

    python benchmarks/ray_overhead.py PHOTOS [--small 64] [--large 640]

Each way runs the command on a small and a large folder, made by repeating the photos. The slope
between the two is the steady rate, and what is left over is the time to start and stop.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from limner.data.walk import find_photos

WAYS = {"one process": [], "--ray local": ["--ray", "local"]}


def timed(folder: Path, options: list[str]) -> tuple[float, list[str]]:
    command = [sys.executable, "-m", "limner", "caption", str(folder), "--format", "jsonl"]
    began = time.perf_counter()
    run = subprocess.run(
        [*command, "--device", "cpu", *options], stdout=subprocess.PIPE, check=True
    )
    seconds = time.perf_counter() - began
    return seconds, [json.loads(line)["text"] for line in run.stdout.splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--small", type=int, default=64)
    parser.add_argument("--large", type=int, default=640)
    args = parser.parse_args()
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    rates, captions = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        for folder, count in [(small, args.small), (large, args.large)]:
            folder.mkdir()
            for number, photo in enumerate(islice(cycle(find_photos(args.folder)), count)):
                shutil.copy(photo.name, folder / f"{number:07}{Path(photo.name).suffix}")
        timed(next(small.iterdir()), [])  # Any download happens here, untimed.
        for way, options in WAYS.items():
            short, _ = timed(small, options)
            long, captions[way] = timed(large, options)
            rates[way] = (args.large - args.small) / (long - short)
            fixed = short - args.small / rates[way]
            print(f"{way}: {rates[way]:.1f} photos a second, {fixed:.1f} s to start and stop")
    alone, on_ray = rates.values()
    same = sum(a == b for a, b in zip(*captions.values(), strict=True))
    print(f"Ray's rate is {on_ray / alone:.0%} of one process's on {cores} cores")
    print(f"{same} of {args.large} captions are the same")
    print(f"Estimate for a billion photos: {1e9 / on_ray * (cores or 1) / 3600:,.0f} core-hours")


if __name__ == "__main__":
    main()
