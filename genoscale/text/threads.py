"""Overlap the stages of reading one file. The stages release the GIL, and results keep their order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import repeat
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
MAX_THREADS = 8  # more cannot be fed from one file


def in_order(function: Callable[[T], R], items: Iterable[T], threads: int) -> Generator[R, None, None]:
    """Like `map`, with a few items in work at once."""
    return (
        _pooled(function, items, min(threads, MAX_THREADS)) if threads > 1 else (function(x) for x in items)
    )


def ahead(items: Iterable[T], threads: int) -> Generator[T, None, None]:
    """Iterate in another thread, a few items ahead of the consumer. No item may be None."""
    if threads == 1:
        yield from items
        return
    for item in _pooled(lambda iterator: next(iterator, None), repeat(iter(items)), 1):
        if item is None:
            return
        yield item


def _pooled(function: Callable[[T], R], items: Iterable[T], threads: int) -> Generator[R, None, None]:
    pool = ThreadPoolExecutor(threads, "genoscale-read")
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
