"""Show that reading captions and walking folders grow linearly in time and memory.

    python benchmarks/growth.py [--captions 600000] [--files 20000]

Each job runs at the given size and at ten times that, on made-up files, in a process of its own.
Linear growth gives ratios near 10. The default sizes need about 7 GB of memory and 1 GB of disk.
"""

import argparse
import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from limner.data.datasets import read_captions
from limner.data.walk import find_photos


def rows(count: int) -> Iterator[tuple[int, str, str]]:
    for n in range(count):
        yield n // 5, f"{n // 5:012}.jpg", f"A person in a red coat, number {n}, walks a dog."


def tokens(count: int) -> Iterator[str]:
    return (f"{name}#0\t{text}\n" for _, name, text in rows(count))


def table(count: int) -> Iterator[str]:
    yield "image,caption\n"
    yield from (f'{name},"{text}"\n' for _, name, text in rows(count))


def lines(count: int) -> Iterator[str]:
    return (json.dumps({"file_name": name, "text": text}) + "\n" for _, name, text in rows(count))


def coco(count: int) -> Iterator[str]:
    yield '{"images": ['
    for n in range(count // 5):
        yield "," * bool(n) + json.dumps({"id": n, "file_name": f"{n:012}.jpg"})
    yield '], "annotations": ['
    for n, (image, _, text) in enumerate(rows(count)):
        yield "," * bool(n) + json.dumps({"image_id": image, "id": n, "caption": text})
    yield "]}"


LAYOUTS: dict[str, Callable[[int], Iterator[str]]] = {
    "tokens.txt": tokens,
    "table.csv": table,
    "metadata.jsonl": lines,
    "coco.json": coco,
}


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def measure(job: str, count: int) -> tuple[float, float]:
    """CPU seconds, and the megabytes by which the process's peak grew."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, job)
        if job in LAYOUTS:
            with path.open("w", encoding="utf-8") as file:
                file.writelines(LAYOUTS[job](count))
        else:
            path.mkdir()
            for n in range(count):
                (path / f"{n:07}.{'txt' if n % 2 else 'jpg'}").touch()
        before, start = peak_megabytes(), time.process_time()
        if job in LAYOUTS:
            found = sum(map(len, read_captions(path).values()))
        else:
            found = 2 * sum(1 for _ in find_photos(path))
        cost = time.process_time() - start, peak_megabytes() - before
    if found != count:
        raise SystemExit(f"{job}: read {found} of {count}")
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--captions", type=int, default=600_000)
    parser.add_argument("--files", type=int, default=20_000)
    sizes = parser.parse_args()
    print("| job | size | seconds | ten times | ratio | MB | ten times | ratio |")
    print("|---|" + "--:|" * 7)
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for job, count in (
            dict.fromkeys(LAYOUTS, sizes.captions) | {"folder": sizes.files}
        ).items():
            small, large = (pool.submit(measure, job, n).result() for n in (count, 10 * count))
            cells = [
                f"{one:.2f} | {ten:.2f} | {ten / max(one, 1e-3):.1f}"
                for one, ten in zip(small, large, strict=True)
            ]
            print(f"| {job} | {count:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
