"""A caption job on Ray Data. Workers read and caption, and this process alone writes."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path

from limner.bulk.cluster import connected
from limner.bulk.stages import CHUNK, CaptionChunks, Result, Shard, pack, read_chunks, unpack
from limner.data.formats import suffix_of
from limner.data.photos import Photo
from limner.data.walk import SHARD_SUFFIXES, find_photos, looks_like_photo, walk_files
from limner.errors import LimnerError, PhotoError, UsageError, require_extra
from limner.outputs.delivery import Delivery, Summary
from limner.outputs.job import CaptionJob
from limner.outputs.table_file import PartFiles
from limner.outputs.tables import TABLES

Unit = Shard | list[Photo]
_PHOTOS_A_UNIT = 1024


def run_on_ray(job: CaptionJob, address: str = "local") -> Summary:
    """Like `job.run()`, but folders may hold shards, and `job.output` is a folder of parts."""
    require_extra("ray", "--ray", "ray", "pyarrow")
    if job.output and Path(job.output).exists() and not Path(job.output).is_dir():
        raise UsageError(f"{job.output}: with --ray, --output names a folder for the part files")
    suffix = suffix_of(job.output or "")
    named = (name for name, table in TABLES.items() if suffix in table.suffixes)
    table = job.table(job.format or next(named, "jsonl" if job.output else "text"))
    captioners = replace(job, device="cpu", threads=1).load()
    names = (x if isinstance(x, str) and not Path(x).exists() else None for x in job.models())
    folders = (str(Path(captioner.folder).absolute()) for captioner in captioners)
    models = [name or folder for name, folder in zip(names, folders, strict=True)]
    with job.delivery(captioners, table, bulk=True) as delivery:
        if units := list(_units(job.paths, delivery)):
            _ = captioners[0].workers  # Opens the encoder: a download is seen, and made once.
            with connected(address):
                for result in _results(units, models, job):
                    if isinstance(result, PhotoError):
                        delivery.fail(result)
                    else:
                        delivery.write(result)
    return delivery.summary


def _files(paths: Sequence[str], delivery: Delivery) -> Iterator[Photo]:
    """As `find_photos`, but a shard is left closed, for a worker to read."""
    for given in paths:
        path = Path(given)
        files = [
            Photo(str(path / relative), path / relative, relative)
            for relative, entry in (walk_files(path, delivery.fail) if path.is_dir() else ())
            if suffix_of(relative) in SHARD_SUFFIXES or looks_like_photo(entry)
        ]
        if path.is_file():
            files.append(Photo.of(given))
        yield from files or find_photos(given, delivery.fail)  # which says why there are none


def _units(paths: Sequence[str], delivery: Delivery) -> Iterator[Unit]:
    parts = next((each for each in delivery.destinations if isinstance(each, PartFiles)), None)
    files = {Path(file.name).absolute(): file for file in _files(paths, delivery)}.values()
    for are_shards, group in groupby(files, lambda file: suffix_of(file.name) in SHARD_SUFFIXES):
        if are_shards:
            for file in group:
                path = Path(file.name)
                finished = parts.finished_in(path) if parts else set()
                delivery.summary.kept += len(finished)
                yield Shard(path.absolute(), str(path), file.relative, finished)
        else:
            photos = (replace(x, path=Path(x.name).absolute()) for x in delivery.wanted(group))
            while unit := list(islice(photos, _PHOTOS_A_UNIT)):
                yield unit


def _results(units: Sequence[Unit], models: Sequence[str], job: CaptionJob) -> Iterator[Result]:
    import ray.data

    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    items = ray.data.from_items([*map(pack, units)], override_num_blocks=len(units))
    context = items.context
    context.enable_progress_bars = context.print_on_execution_start = False
    context.issue_detectors_config.detectors = []  # They ask the dashboard, which may be off.
    context.target_max_block_size = 1  # Every chunk is then a block, and so a task, of its own.
    context.execution_options.preserve_order = not job.output

    gpu, threads = job.device.startswith("cuda"), job.threads or 1
    resources = ray.cluster_resources()
    room = resources.get("GPU", 0) if gpu else resources.get("CPU", 0) // threads
    chunks = sum(math.ceil(len(x) / CHUNK) if isinstance(x, list) else math.inf for x in units)
    if room < 1:
        raise LimnerError(f"the Ray cluster has no {'GPU' if gpu else f'{threads} CPUs'} to give")
    actors = int(min(room, chunks))
    readers = ray.data.TaskPoolStrategy(size=1 + actors // 16)
    loading = {"device": "cuda" if gpu else "cpu", "threads": threads}
    options = {"beam_size": job.beam_size, "top": job.top, "prefix": job.prefix}
    # Readers reserve no CPU, as the captioners hold them all.
    dataset = items.flat_map(read_chunks, compute=readers, num_cpus=0).map(
        CaptionChunks,
        fn_constructor_args=(models, loading, options),
        compute=ray.data.ActorPoolStrategy(min_size=1, initial_size=actors),
        num_cpus=threads,
        num_gpus=int(gpu),
    )
    try:
        for row in dataset.iter_rows():
            yield from unpack(row)
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1]
        raise LimnerError(f"the Ray job stopped: {cause}") from error
