import asyncio
import threading

from limner.serve.batching import Batcher


def outcome(submit, batch_size=3):
    """Run the jobs that `submit` adds while the only thread is busy. Returns results, batches."""
    batches = []
    started, release = threading.Event(), threading.Event()

    def hold(items):
        started.set()
        return [release.wait()]

    def scaled(items, by):
        batches.append(items)
        return [ValueError(item) if item < 0 else item / by for item in items]

    async def run():
        batcher = Batcher(workers=1, batch_size=batch_size)
        held = batcher.submit(hold, 0)
        started.wait()
        futures = await submit(lambda item, by=1: batcher.submit(scaled, item, by=by))
        release.set()
        results = await asyncio.gather(held, *futures, return_exceptions=True)
        batcher.close()
        return results[1:]

    return asyncio.run(run()), batches


def test_waiting_jobs_with_the_same_options_share_a_batch_oldest_first():
    async def submit(job):
        return [job(1), job(2, by=2), job(3), job(4), job(5), job(6, by=2)]

    assert outcome(submit) == ([1, 1, 3, 4, 5, 3], [[1, 3, 4], [2, 6], [5]])


def test_a_bad_item_or_a_failed_call_spoils_nothing_else():
    async def submit(job):
        return [job(1, by=0), job(-1), job(2)]

    (failed, bad, good), _ = outcome(submit)
    assert (type(failed), type(bad), good) == (ZeroDivisionError, ValueError, 2)


def test_a_cancelled_job_is_not_run():
    async def submit(job):
        job(1, by=2).cancel()
        await asyncio.sleep(0)
        return [job(2)]

    assert outcome(submit) == ([2], [[2]])
