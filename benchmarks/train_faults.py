"""Kill training at random moments, resume it, and compare the result with an unbroken run's.

    python benchmarks/train_faults.py DATASET [--kills 50]

DATASET should be small: about 100 photos. Each run is forked from this process, which has made
the imports, so that the kills fall in the work. Linux only.
"""

import argparse
import multiprocessing
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

from limner import train
from limner.training import loop

SMALL = {
    "network": {"width": 32, "feedforward": 32, "decoder_layers": 1},
    "text": {"everyday_words": False, "caption_words": 50},
    "training": {"epochs": 12, "self_critical_epochs": 3},
}


def attempt(data: Path, folder: Path, seconds: float | None) -> bool:
    """Whether the run finished within `seconds`."""
    options = {"output": folder, "settings": SMALL, "resume": True, "device": "cpu"}
    process = multiprocessing.get_context("fork").Process(target=train, args=[data], kwargs=options)
    process.start()
    process.join(seconds)
    if process.is_alive():
        process.kill()
        process.join()
        return False
    if process.exitcode:
        raise SystemExit(f"a resumed run failed in {folder}")
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--kills", type=int, default=50)
    args = parser.parse_args()
    loop._SAVE_SECONDS = 0  # A checkpoint after every step, so that many kills fall inside one.
    draw, outcomes = random.Random(0), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        attempt(args.data, Path(scratch, "warm"), None)
        start = time.monotonic()
        attempt(args.data, Path(scratch, "whole"), None)
        seconds = time.monotonic() - start
        expected = Path(scratch, "whole", "model.safetensors").read_bytes()
        while outcomes["kills"] < args.kills:
            folder, kills = Path(tempfile.mkdtemp(dir=scratch)), 0
            while not attempt(
                args.data, folder, draw.uniform(0, seconds / 2) if kills < 10 else None
            ):
                kills += 1
            same = (folder / "model.safetensors").read_bytes() == expected
            outcomes.update({"kills": kills, "identical runs" if same else "WRONG runs": 1})
    print(dict(outcomes))
    raise SystemExit(bool(outcomes["WRONG runs"]))


if __name__ == "__main__":
    main()
