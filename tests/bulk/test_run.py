"""Everything here shares one real local Ray instance, since starting it takes seconds."""

import io
import ipaddress
import json
import os
import shutil
import subprocess
import sys
import tarfile
import threading
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import pytest

import limner
from limner.bulk.cluster import connected
from limner.bulk.run import run_on_ray
from limner.bulk.stages import CHUNK

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")
EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.jpg"))


@pytest.fixture(scope="module")
def cluster():
    with connected("local"):
        yield


def each_process(look):
    """What `look` makes of Ray's processes, which descend from this one and end at any time."""
    import psutil  # Ray brings its own.

    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found.append(look(process))
    return found


@contextmanager
def killing_a_busy_worker():
    over, killed = threading.Event(), threading.Event()

    def kill_if_busy(process):
        # A worker's title names the method that it is in.
        if "CaptionChunks)).submit" in " ".join(process.cmdline()):
            process.kill()
            killed.set()

    def watch():
        while not killed.is_set() and not over.wait(0.05):
            each_process(kill_if_busy)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield killed
    finally:
        over.set()
        watcher.join()


def write_tar(path, contents):
    with tarfile.open(path, "w") as archive:
        for number, content in enumerate(contents):
            member = tarfile.TarInfo(f"{number:03}.jpg")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def parts(folder):
    lines = [line for part in folder.glob("part-*") for line in part.read_text().splitlines()]
    return sorted((row["file_name"], row["text"]) for row in map(json.loads, lines))


def test_a_killed_worker_loses_and_repeats_nothing(tmp_path, cluster, texts):
    import pyarrow as pa
    import pyarrow.parquet as pq

    contents, data = [example.read_bytes() for example in EXAMPLES], tmp_path / "data"
    data.mkdir()
    (data / "broken.tar").write_bytes(b"not a shard")
    shutil.copy(EXAMPLES[0], data / "loose.jpg")
    images = [{"bytes": content, "path": f"{n}.jpg"} for n, content in enumerate(contents)]
    pq.write_table(pa.table({"image": images}), data / "a.parquet")
    count = 3 * CHUNK
    write_tar(data / "b.tar", [b"not a photo"] + [contents[n % 3] for n in range(1, count)])
    expected = [(f"../data/a.parquet/{n}.jpg", texts[n]) for n in range(3)]
    expected += [(f"../data/b.tar/{n:03}.jpg", texts[n % 3]) for n in range(1, count)]
    expected += [("../data/loose.jpg", texts[0])]
    errors = []
    job = limner.CaptionJob(
        data, limner.load("en"), output=tmp_path / "out", on_error=errors.append
    )
    with killing_a_busy_worker() as killed:
        summary = run_on_ray(job)
    assert killed.is_set()
    assert sorted(Path(error.name).name for error in errors) == ["000.jpg", "broken.tar"]
    assert parts(tmp_path / "out") == expected
    assert (summary.captioned, summary.failed) == (len(expected), 2)

    part = tmp_path / "out/part-00000.jsonl"
    part.write_text("".join(part.read_text().splitlines(keepends=True)[:-2]))
    summary = run_on_ray(job)
    assert (summary.captioned, summary.kept) == (2, len(expected) - 2)
    assert parts(tmp_path / "out") == expected


def test_the_command_joins_a_cluster_and_prints_in_order(cluster, texts):
    import ray

    address = ray.get_runtime_context().gcs_address
    names = [example.name for example in EXAMPLES]
    command = [sys.executable, "-m", "limner", "caption", *names, "--ray", address]
    run = subprocess.run(command, cwd=EXAMPLES[0].parent, capture_output=True, text=True)
    assert run.stdout.splitlines() == ["\t".join(row) for row in zip(names, texts, strict=True)]
    assert run.returncode == 0


def test_a_local_instance_keeps_to_loopback(cluster):
    commands = each_process(lambda process: " ".join(process.cmdline()))
    assert not any(f"dashboard{os.sep}dashboard.py" in command for command in commands)
    sockets = [one for own in each_process(lambda p: p.net_connections("inet")) for one in own]
    addresses = [ipaddress.ip_address(x.ip) for s in sockets for x in (s.laddr, s.raddr) if x]
    assert addresses
    assert all((getattr(x, "ipv4_mapped", None) or x).is_loopback for x in addresses)
