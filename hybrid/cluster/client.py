"""The map over shards, on Dask's workers.

The work travels as a parcel, and only shards and results go through Dask. Nothing lives on a worker
alone, so when one dies Dask redoes its tasks on the others.
"""

import logging
import pickle
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from distributed import Client, Future, KilledWorker

from hybrid import parallel
from hybrid.cluster.parcels import Parcels, unpack
from hybrid.console import say
from hybrid.errors import HybridError

AHEAD, FEWEST_AHEAD = 4, 64
"""The shards under way for each thread, and in all, for workers may join later."""
POLL_SECONDS, CONNECT_SECONDS = 5, 15
traffic = logging.getLogger(__name__)
"""For debugging: the bytes of each map, and the CPU time that the workers have used so far."""
_unpacking, _unpacked = threading.Lock(), lru_cache(maxsize=1)(unpack)


def _run(parcel: str, shard: bytes) -> bytes:
    with _unpacking:
        work = _unpacked(Path(parcel))
    return pickle.dumps(parallel.on_this_thread(work, pickle.loads(shard)), 5)


def _add(one: bytes, other: bytes) -> bytes:
    return pickle.dumps(parallel.plus(pickle.loads(one), pickle.loads(other)), 5)


def _name(work: Any) -> str:
    """Dask learns how long the tasks of each name take."""
    return f"{work.__module__}.{work.__name__}".removeprefix("hybrid.")


@contextmanager
def connected(address: str) -> Iterator[Client]:
    """Certificates for a `tls://` address come from Dask's own configuration."""
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise HybridError(f"--scheduler {address}: no Dask scheduler answers ({error})") from None
    with client:
        yield client


class DaskCluster:
    def __init__(self, client: Client, folder: Path, wait_minutes: float, hint: str) -> None:
        """`hint` tells where to look if there are no workers."""
        self._client, self._parcels = client, Parcels(folder)
        self._wait_minutes, self._hint = wait_minutes, hint
        self._shards = self._sent = self._received = 0

    @contextmanager
    def _tasks(self, work: Callable[..., Any], name: str) -> Iterator[Callable[[Any], Future]]:
        """Gives a function that sets `work` going on a shard."""
        self._shards = self._sent = self._received = self._parcels.bytes_written = 0
        parcel = self._parcels.pack(work)

        def submit(shard: Any) -> Future:
            self._shards += 1
            self._sent += len(pickled := pickle.dumps(shard))
            key = f"{name}-{parcel.parent.name}{parcel.name}x{self._shards}"
            return self._client.submit(_run, str(parcel), pickled, key=key)

        yield submit
        if traffic.isEnabledFor(logging.DEBUG):
            counts = self._shards, self._parcels.bytes_written, self._sent, self._received
            seconds = sum(self._client.run(time.process_time).values())
            message = "%s: %d shards; %d bytes written, %d sent, %d received; workers at %.1f s"
            traffic.debug(message, name, *counts, seconds)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker:
            raise HybridError(
                "a shard ended each worker it ran on; give them more memory"
            ) from None
        except ModuleNotFoundError as error:
            raise HybridError(f"the cluster lacks {error.name}; install hybrid there") from None
        except Exception as error:
            if isinstance(error, CancelledError) or self._client.status != "running":
                raise HybridError("the scheduler is gone; run again to carry on") from None
            raise

    def _result(self, future: Future) -> Any:
        alone = 0
        while True:
            with suppress(TimeoutError):
                self._received += len(pickled := future.result(POLL_SECONDS))
                return pickle.loads(pickled)
            if future.done():
                return future.result()  # The timeout was the work's own.
            alone = 0 if self._client.nthreads() else alone + POLL_SECONDS
            if alone == POLL_SECONDS:
                say(f"Waiting for workers, since {time.strftime('%H:%M')}")
            if alone >= 60 * self._wait_minutes > 0:
                raise HybridError(
                    f"there has been no worker for {self._wait_minutes:g} min; {self._hint}, "
                    "or raise cluster.wait_minutes, and run again to carry on"
                )

    def map(self, work: Callable[[Any], Any], shards: Iterable[Any]) -> Iterator[Any]:
        with self._explaining(), self._tasks(work, _name(work)) as submit:
            ahead = max(FEWEST_AHEAD, AHEAD * sum(self._client.nthreads().values()))
            yield from map(self._result, parallel.submitted(submit, shards, ahead))

    def total(self, work: Callable[[Any], Any], runs: Iterable[Any]) -> Any:
        """The workers add up the results, so that only one comes back."""
        add = partial(self._client.submit, _add, pure=False)
        summing = partial(parallel.sum_of_run, work)
        with self._explaining(), self._tasks(summing, _name(work)) as submit:
            return self._result(parallel.added_up(map(submit, runs), add))
