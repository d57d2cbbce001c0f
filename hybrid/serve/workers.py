"""The workers that recognise, shared so that a hasty client delays no live call."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from math import inf
from queue import PriorityQueue
from threading import Thread
from typing import Any, TypeVar
from weakref import WeakSet

from hybrid.serve.remote import Host

Result = TypeVar("Result")

BURST_SECONDS = 1.0
"""Of audio that may arrive at once, as after a stall in the network, and still count as live."""
LEAST_SECONDS = 0.02
"""What a message counts for, however little audio it holds."""


class Pace:
    """When a call's audio would have come, had it come in real time."""

    def __init__(self) -> None:
        self._clock = -inf

    def due(self, seconds: float) -> float:
        now = time.monotonic()
        self._clock = max(self._clock, now - BURST_SECONDS) + max(seconds, LEAST_SECONDS)
        return max(self._clock, now)


def _settle(future: asyncio.Future[Any], setter: Callable[[Any], None], value: Any) -> None:
    if not future.cancelled():
        setter(value)


def _perform(work: Callable[[], Any], future: asyncio.Future[Any]) -> None:
    outcome: tuple[Callable[[Any], None], Any]
    try:
        outcome = future.set_result, work()
    except Exception as error:
        outcome = future.set_exception, error
    with suppress(RuntimeError):  # The loop has closed.
        future.get_loop().call_soon_threadsafe(_settle, future, *outcome)


class Worker:
    """A process for some calls, and a thread that gives it first the work that is due first."""

    def __init__(self) -> None:
        self.host, self.calls = Host(), WeakSet[object]()
        self._queue: PriorityQueue[tuple[float, int, Any]] = PriorityQueue()
        self._tickets, self._thread = count(), Thread(target=self._work, daemon=True)
        self._thread.start()

    def _work(self) -> None:
        while job := self._queue.get()[2]:
            _perform(*job)
            del job  # or it would keep its call's stream until the next

    def run(self, due: float, work: Callable[[], Result]) -> asyncio.Future[Result]:
        future = asyncio.get_running_loop().create_future()
        self._queue.put((due, next(self._tickets), (work, future)))
        return future

    def close(self) -> None:
        self._queue.put((-inf, next(self._tickets), None))
        self._thread.join()
        self.host.child.close()
