"""The one map over shards. Threads suffice, since kernels and BLAS release the GIL."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from hybrid.console import progress

Shard = TypeVar("Shard")
Result = TypeVar("Result")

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


def map_shards(work: Callable[[Shard], Result], shards: Iterable[Shard]) -> Iterator[Result]:
    """Results in the order of `shards`, so that their sum does not depend on the number of jobs."""
    if threading.current_thread().name.startswith(_WORKER):
        return map(work, shards)  # A worker that waited for the others could wait for ever.
    return _pool(_jobs).map(work, shards)


def map_with_progress(
    label: str, work: Callable[[Shard], Result], shards: Sequence[Shard]
) -> list[Result]:
    results = []
    with progress(label, len(shards)) as advance:
        for result in map_shards(work, shards):
            results.append(result)
            advance()
    return results
