"""The one map over shards. Threads suffice, since kernels and BLAS release the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, reduce
from operator import add
from typing import TypeVar

from hybrid.console import progress

Shard = TypeVar("Shard")
Result = TypeVar("Result")
A = TypeVar("A")
B = TypeVar("B")

AHEAD = 2
"""The shards under way for each worker, which bounds the results that wait in memory."""
_WORKER = "hybrid-worker"
_jobs = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def jobs() -> int:
    return _jobs


def set_jobs(count: int) -> None:
    global _jobs
    _jobs = count


@cache
def _pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, _WORKER)


def _in_order(
    work: Callable[[Shard], Result], shards: Iterable[Shard], ahead: int
) -> Iterator[Result]:
    if threading.current_thread().name.startswith(_WORKER):
        yield from map(work, shards)  # A worker that waited for the others could wait for ever.
        return
    waiting = deque[Future[Result]]()
    try:
        for shard in shards:
            waiting.append(_pool(_jobs).submit(work, shard))
            if len(waiting) >= ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()


def map_shards(work: Callable[[Shard], Result], shards: Iterable[Shard]) -> Iterator[Result]:
    """Results in the order of `shards`, so that their sum does not depend on the number of jobs."""
    return _in_order(work, shards, AHEAD * _jobs)


def sum_shards(work: Callable[[Shard], tuple[A, B]], shards: Iterable[Shard]) -> tuple[A, B]:
    """For work that gives two things, each of which adds up."""
    return reduce(lambda x, y: (add(x[0], y[0]), add(x[1], y[1])), map_shards(work, shards))


def map_with_progress(
    label: str, work: Callable[[Shard], Result], shards: Sequence[Shard]
) -> list[Result]:
    results = []
    with progress(label, len(shards)) as advance:
        for result in _in_order(work, shards, len(shards)):
            results.append(result)
            advance()
    return results
