"""The server under load: its speed beside the command's, then a soak with malformed requests.

    python benchmarks/serving.py PHOTO_FOLDER

It starts its own server on loopback and talks to nothing else. Memory is read from Linux's /proc.
The exit status is 1 if a target is missed.
"""

import argparse
import base64
import http.client
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from limner.data.walk import find_photos

LIMNER = [sys.executable, "-m", "limner"]
LEAST_SHARE = 0.9
MOST_GROWTH = 0.05


class Call(NamedTuple):
    path: str
    body: bytes
    kind: str = "application/octet-stream"
    good: bool = True


class Reply(NamedTuple):
    status: int
    body: bytes
    seconds: float
    server_mib: float


def chat(url: str) -> Call:
    body = {"messages": [{"role": "user", "content": [{"image_url": {"url": url}}]}]}
    return Call("/v1/chat/completions", json.dumps(body).encode(), "application/json")


def mixed(photos: list[Path], count: int) -> list[Call]:
    """Requests to every route, with each tenth one malformed in the next of several ways."""
    pool: list[Call] = []
    for path in photos[:50]:
        photo = path.read_bytes()
        url = f"data:image/jpeg;base64,{base64.b64encode(photo).decode()}"
        pool += [
            Call("/api/caption", photo),
            Call("/api/explain?preview=1&top=3", photo),
            chat(url),
        ]
    faults = [
        Call("/api/caption", b""),
        Call("/api/caption", photo[:200]),
        Call("/api/explain", random.Random(0).randbytes(200_000)),
        Call("/api/caption?beam_size=-1", photo),
        Call("/api/caption?model=missing", photo),
        chat(url)._replace(body=chat(url).body[:-9]),
        chat(url)._replace(body=b'{"messages": [{"content": 7}]}'),
        chat(url[:99]),
        chat("photo.jpg"),
    ]
    good, bad = cycle(pool), cycle(fault._replace(good=False) for fault in faults)
    return [next(bad if index % 10 == 9 else good) for index in range(count)]


@contextmanager
def server(model: str) -> Iterator[tuple[int, int]]:
    """Yield the port and the process id of a `limner serve`."""
    command = [*LIMNER, "serve", "--model", model, "--port", "0", "--key", ""]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        try:
            for line in process.stderr:
                if found := re.search(r"http://127\.0\.0\.1:(\d+)", line):
                    break
                sys.stderr.write(line)
            else:
                sys.exit("the server did not start")
            threading.Thread(target=sys.stderr.writelines, args=[process.stderr]).start()
            yield int(found[1]), process.pid
        finally:
            process.terminate()
            process.wait()


def send(calls: list[Call], clients: int, port: int, pid: int) -> list[Reply]:
    """Each client keeps one connection, and sends its next request when the last is answered."""
    waiting = iter(range(len(calls)))
    replies = {}

    def client(_: int) -> None:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            for index in waiting:
                call, start = calls[index], time.perf_counter()
                connection.request("POST", call.path, call.body, {"Content-Type": call.kind})
                reply = connection.getresponse()
                body, seconds = reply.read(), time.perf_counter() - start
                memory = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
                replies[index] = Reply(reply.status, body, seconds, int(memory[0]) / 1024)

    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(client, range(clients)))
    return [replies[index] for index in range(len(calls))]


def run_command(photos: list[Path], model: str) -> tuple[float, list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        for index, photo in enumerate(photos):
            shutil.copyfile(photo, Path(folder, f"{index:06}{photo.suffix}"))
        command = [*LIMNER, "caption", folder, "--model", model, "--format", "jsonl"]
        start = time.perf_counter()
        rows = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
        return time.perf_counter() - start, [json.loads(row)["text"] for row in rows]


def speed(photos: list[Path], options: argparse.Namespace, port: int, pid: int) -> bool:
    photos = list(islice(cycle(photos), options.photos))
    calls = [Call("/api/caption", photo.read_bytes()) for photo in photos]
    send(calls[: options.clients], options.clients, port, pid)
    shares, same = [], True
    for _ in range(options.rounds):
        # The server has no start-up to pay, so the command's is taken off.
        start_up, _ = run_command(photos[:1], options.model)
        seconds, texts = run_command(photos, options.model)
        command_rate = (len(photos) - 1) / (seconds - start_up)
        start = time.perf_counter()
        replies = send(calls, options.clients, port, pid)
        server_rate = len(photos) / (time.perf_counter() - start)
        shares.append(server_rate / command_rate)
        same &= texts == [json.loads(reply.body).get("text") for reply in replies]
        wait = statistics.median(reply.seconds for reply in replies)
        print(
            f"photos a second: command {command_rate:.1f}, {options.clients} clients "
            f"{server_rate:.1f} ({shares[-1]:.0%}); median wait {wait:.2f} s"
        )
    print(f"median share {statistics.median(shares):.0%}; captions equal the command's: {same}")
    return same and statistics.median(shares) >= LEAST_SHARE


def soak(photos: list[Path], options: argparse.Namespace, port: int, pid: int) -> bool:
    calls = mixed(photos, options.requests)
    replies = send(calls, options.clients, port, pid)
    wrong = sum(
        not (reply.status == 200 if call.good else 400 <= reply.status < 500)
        for call, reply in zip(calls, replies, strict=True)
    )
    statuses = dict(sorted(Counter(reply.status for reply in replies).items()))
    print(f"{len(calls)} requests, one in ten malformed: statuses {statuses}; {wrong} wrong")
    size = len(replies) // 4
    memory = [
        statistics.median(reply.server_mib for reply in replies[part * size : (part + 1) * size])
        for part in range(4)
    ]
    growth = memory[3] / memory[1] - 1  # The first quarter fills the allocator's pools.
    quarters = ", ".join(f"{mib:.0f}" for mib in memory)
    print(f"memory by quarter: {quarters} MiB; {growth:+.1%} from the second to the last")
    return not wrong and growth <= MOST_GROWTH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="photos, used again and again if they are few")
    parser.add_argument("--model", default="en")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--photos", type=int, default=400, help="in each round of the speed test")
    parser.add_argument("--rounds", type=int, default=3, help="0 leaves out the speed test")
    parser.add_argument("--requests", type=int, default=2000, help="0 leaves out the soak")
    options = parser.parse_args()
    photos = [photo.path for photo in islice(find_photos(options.folder), options.photos)]
    if not photos:
        parser.error(f"{options.folder} holds no photo")
    with server(options.model) as (port, pid):
        fast = not options.rounds or speed(photos, options, port, pid)
        sound = not options.requests or soak(photos, options, port, pid)
    sys.exit(0 if fast and sound else 1)


if __name__ == "__main__":
    main()
