"""Keep every core busy while one thread goes through the pictures in order."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

MOST_THREADS = 4  # for the heavy model; one follower cannot keep more busy
ITEMS_AHEAD = 3


def ahead[T](items: Iterator[T]) -> Iterator[T]:
    """Run an iterator a few items ahead, on another thread."""
    with ThreadPoolExecutor(1) as pool:
        coming = deque(pool.submit(next, items, None) for _ in range(ITEMS_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item


@contextmanager
def workers() -> Iterator[ThreadPoolExecutor]:
    """Give threads to run models on. Work that still waits is dropped if the caller stops."""
    pool = ThreadPoolExecutor(min(os.process_cpu_count() or 2, MOST_THREADS))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
