"""A lazy map over batches on several threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_batches(
    work: Callable[[list[Item]], list[Result]], items: Iterable[Item], batch_size: int, workers: int
) -> Iterator[Result]:
    """Yield `work`'s results in the order of `items`, reading only a few batches ahead.

    The first batches are small, so that the first result comes at once and a handful of items
    still uses every core. If `items` fails, what came before the failure is yielded first.
    """
    source = iter(items)
    pending: deque[Future[list[Result]]] = deque()
    failure: Exception | None = None
    pool = ThreadPoolExecutor(workers, thread_name_prefix="limner")
    try:
        started = 0
        while failure is None:
            batch: list[Item] = []
            try:
                batch.extend(islice(source, min(batch_size, 1 + started // workers)))
            except Exception as error:
                failure = error
            if not batch:
                break
            started += len(batch)
            pending.append(pool.submit(work, batch))
            while pending and (len(pending) > 2 * workers or pending[0].done()):
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
        if failure is not None:
            raise failure
    finally:
        pool.shutdown(cancel_futures=True)
