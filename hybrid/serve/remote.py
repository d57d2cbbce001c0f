"""Streams that live in a child process. Threads would share one GIL, and so about one core."""

from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any, TypeVar
from weakref import WeakKeyDictionary, finalize

from hybrid.serve.child import Child
from hybrid.serve.finals import Final
from hybrid.serve.sources import Listener
from hybrid.transcript import Word

Result = TypeVar("Result")

_kept: dict[int, Any] = {}
"""In the child: listeners and streams, by their keys."""


def _keep(key: int, listener: Listener) -> None:
    _kept[key] = listener


def _open(key: int, listener: int, rate: int, patience: float) -> None:
    _kept[key] = _kept[listener].stream(rate, patience)


def _feed(key: int, pcm: bytes) -> tuple[list[Final], list[Word]]:
    return _kept[key].feed(pcm), _kept[key].partial


def _finish(key: int) -> Final:
    return _kept[key].finish()


def _after_dropping(keys: list[int], job: Callable[[], Result]) -> Result:
    for key in keys:
        _kept.pop(key, None)
    return job()


class Host:
    """For one thread. If the child dies, its calls fail, and later ones get a new child."""

    def __init__(self) -> None:
        self.child, self._keys, self._dropped = Child(), count(), deque[int]()
        self._listeners = WeakKeyDictionary[Listener, int]()

    def run(self, job: Callable[..., Result], *arguments: object) -> Result:
        dropped = [self._dropped.popleft() for _ in range(len(self._dropped))]
        return self.child.run(partial(_after_dropping, dropped, partial(job, *arguments)))

    def key_for(self, owner: object) -> int:
        """What the child keeps under it goes when `owner` does."""
        finalize(owner, self._dropped.append, key := next(self._keys))
        return key

    def holding(self, listener: Listener) -> int:
        if not self.child.is_alive:
            self.child = Child()
            self._listeners.clear()
        if listener not in self._listeners:
            self.run(_keep, key := self.key_for(listener), listener)
            self._listeners[listener] = key
        return self._listeners[listener]


class RemoteStream:
    def __init__(self, host: Host, listener: Listener, rate: int, patience: float) -> None:
        self._host, self._key, self.partial = host, host.key_for(self), list[Word]()
        host.run(_open, self._key, host.holding(listener), rate, patience)

    def feed(self, pcm: bytes) -> list[Final]:
        finals, self.partial = self._host.run(_feed, self._key, pcm)
        return finals

    def finish(self) -> Final:
        return self._host.run(_finish, self._key)
