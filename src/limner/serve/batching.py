"""One queue for all requests, from which a few threads take photos in batches."""

import asyncio
import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from limner.data.photos import Photo


@dataclass(frozen=True)
class _Job:
    photo: Photo
    function: Callable[..., Sequence[Any]]
    options: dict[str, Any]
    future: Future[Any]


class Batcher:
    """Photos that wait for the same function with the same options go into one call.

    Nothing waits for a batch to fill: a lone request starts at once, and batches form by
    themselves while every thread is busy.
    """

    def __init__(self, workers: int, batch_size: int) -> None:
        self._batch_size = batch_size
        self._waiting: list[_Job] = []
        self._idle = workers
        self._closed = False
        self._changed = threading.Condition()
        self._threads = [threading.Thread(target=self._work, daemon=True) for _ in range(workers)]
        for thread in self._threads:
            thread.start()

    def submit(
        self, function: Callable[..., Sequence[Any]], photo: Photo, **options: Any
    ) -> asyncio.Future[Any]:
        """This photo's item of `function(photos, **options)`, raised if it is an exception."""
        job = _Job(photo, function, options, Future())
        with self._changed:
            self._waiting.append(job)
            self._changed.notify()
        return asyncio.wrap_future(job.future)

    def close(self) -> None:
        """Finish what is waiting, then end the threads."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _work(self) -> None:
        while self._run_batch():
            pass

    def _run_batch(self) -> bool:
        # A call of its own, so that an idle thread holds on to nobody's photos.
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            if not self._waiting:
                return False
            jobs = self._take()
            self._idle -= 1
        results: Sequence[Any] = []
        try:
            if jobs:
                results = jobs[0].function([job.photo for job in jobs], **jobs[0].options)
        except Exception as error:
            results = [error] * len(jobs)
        with self._changed:
            self._idle += 1
        for job, result in zip(jobs, results, strict=True):
            if isinstance(result, Exception):
                job.future.set_exception(result)
            else:
                job.future.set_result(result)
        return True

    def _take(self) -> list[_Job]:
        """The oldest job and its like, leaving a fair share to the other idle threads."""
        size = min(self._batch_size, math.ceil(len(self._waiting) / self._idle))
        oldest = self._waiting[0]
        taken: list[_Job] = []
        left: list[_Job] = []
        for job in self._waiting:
            alike = (job.function, job.options) == (oldest.function, oldest.options)
            (taken if alike and len(taken) < size else left).append(job)
        self._waiting = left
        return [job for job in taken if job.future.set_running_or_notify_cancel()]
