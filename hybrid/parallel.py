"""The one map over shards. On one machine threads suffice, since kernels and BLAS release the GIL.

Work that is marked `afar` goes to a cluster, if there is one. It must give all its results as its
value, name files by absolute paths, and bear being run twice.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cache, partial, reduce
from itertools import islice
from typing import Any, Protocol, TypeVar

from hybrid.console import progress

Shard = TypeVar("Shard")
Result = TypeVar("Result")
Task = TypeVar("Task", bound="_Cancellable")

AHEAD = 2
"""The shards under way for each worker, which bounds the results that wait in memory."""
MOST_RUNS, GROUP = 288, 24
"""A sum is taken over runs of shards, then over groups of runs, and then over the groups."""


class _Cancellable(Protocol):
    def cancel(self) -> Any: ...


class Cluster(Protocol):
    def map(self, work: Callable[[Any], Any], shards: Iterable[Any]) -> Iterator[Any]: ...
    def total(self, work: Callable[[Any], Any], runs: Iterable[Any]) -> Any: ...


def _allotted_cores() -> int:
    """A batch system need not bind a job to the cores that it gave it."""
    own = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    given = (os.environ.get(name, "") for name in ("SLURM_CPUS_PER_TASK", "NSLOTS"))
    return min([own, *(int(count) or own for count in given if count.isdecimal())])


_jobs, _thread = _allotted_cores(), threading.local()
_cluster: Callable[[], Cluster] | None = None


def jobs() -> int:
    return _jobs


def set_jobs(count: int) -> None:
    global _jobs
    _jobs = count


@contextmanager
def using_cluster(connect: Callable[[], Cluster]) -> Iterator[None]:
    """It connects only once there is work."""
    global _cluster
    before, _cluster = _cluster, cache(connect)
    try:
        yield
    finally:
        _cluster = before


def has_cluster() -> bool:
    return _cluster is not None


def _is_worker() -> bool:
    return getattr(_thread, "is_worker", False)


def on_this_thread(work: Callable[[Shard], Result], shard: Shard) -> Result:
    """Maps within `work` stay here too: a worker that waited for others could wait for ever."""
    _thread.is_worker = True
    return work(shard)


def submitted(
    submit: Callable[[Shard], Task], shards: Iterable[Shard], ahead: int
) -> Generator[Task, None, None]:
    waiting = deque[Task]()
    try:
        for shard in shards:
            waiting.append(submit(shard))
            if len(waiting) >= ahead:
                yield waiting.popleft()
        while waiting:
            yield waiting.popleft()
    finally:
        for task in waiting:
            task.cancel()


@cache
def _pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers)


def _in_order(
    work: Callable[[Shard], Result], shards: Iterable[Shard], ahead: int, afar: bool
) -> Iterator[Result]:
    if _is_worker():
        yield from map(work, shards)
    elif afar and _cluster:
        yield from _cluster().map(work, shards)
    else:
        submit = partial(_pool(_jobs).submit, partial(on_this_thread, work))
        with closing(submitted(submit, shards, ahead)) as futures:
            yield from (future.result() for future in futures)


def map_shards(
    work: Callable[[Shard], Result], shards: Iterable[Shard], afar: bool = False
) -> Iterator[Result]:
    """Results in the order of `shards`."""
    return _in_order(work, shards, AHEAD * _jobs, afar)


def map_with_progress(
    label: str, work: Callable[[Shard], Result], shards: Sequence[Shard], afar: bool = False
) -> list[Result]:
    results = []
    with progress(label, len(shards)) as advance:
        for result in _in_order(work, shards, len(shards), afar):
            results.append(result)
            advance()
    return results


def plus(one: Any, other: Any) -> Any:
    return tuple(map(plus, one, other)) if isinstance(one, tuple) else one + other


def sum_of_run(work: Callable[[Shard], Result], run: Sequence[Shard]) -> Result:
    return reduce(plus, map(work, run))


def added_up(parts: Iterator[Result], add: Callable[[Result, Result], Result]) -> Result:
    return reduce(add, (reduce(add, islice(parts, GROUP - 1), first) for first in parts))


def sum_shards(work: Callable[[Shard], Result], shards: Sequence[Shard]) -> Result:
    """Afar, for results or tuples of results that add up.

    The order of the additions depends on the shards alone, so the workers never change a bit.
    """
    size = -(-len(shards) // MOST_RUNS)
    runs = [shards[start : start + size] for start in range(0, len(shards), size)]
    if _cluster and not _is_worker():
        return _cluster().total(work, runs)
    return added_up(map_shards(partial(sum_of_run, work), runs), plus)
