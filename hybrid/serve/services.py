"""The books and grammars in use, kept up with their files."""

import asyncio
from collections import OrderedDict
from functools import partial
from pathlib import Path

import numpy as np

from hybrid.audio import pcm_of
from hybrid.errors import HybridError
from hybrid.recognizer import Recognizer
from hybrid.serve.builder import Builder
from hybrid.serve.child import share
from hybrid.serve.logs import Log
from hybrid.serve.remote import Host, RemoteStream
from hybrid.serve.sources import Built, Listener, Source, phrase_recognizer
from hybrid.streaming import PATIENCE

SETTLING_LOOKS = 2
"""The looks in a row at which changed files must be the same, before they are read."""
KEPT_PHRASE_LISTS = 32


def warm_up(host: Host, listener: Listener, rate: int = 8000) -> None:
    """Kernels load on first use, which no caller should wait for. A buzz passes for a vowel."""
    times = np.arange(rate) / rate
    pitch = 2 * np.pi * (140 * times - 20 * times**2)
    buzz = sum(np.sin(n * pitch) / (1 + min(abs(n - 6), abs(n - 10))) for n in range(1, 25))
    stream = RemoteStream(host, listener, rate, PATIENCE)
    stream.feed(pcm_of(np.pad(0.05 * buzz * np.sin(3 * np.pi * times) ** 2, rate // 2)))
    stream.finish()


class Service:
    """What answers at one path. A call keeps the listener that it began with."""

    def __init__(self, name: str, source: Source, log: Log) -> None:
        self.name, self.source, self._log = name, source, log
        self._seen = self._tried = source.stamp()
        self._looks, self._is_vouched_for = 0, False
        try:
            self._take(source.build({}))
        except HybridError as error:
            raise HybridError(log.masked(str(error))) from None
        share(self.listener.model)

    def _take(self, built: Built) -> None:
        self.listener, self._endings, self.is_stale = built.listener, built.endings, False
        for warning in built.warnings:
            self._log.write(self._log.masked(warning))

    def vouch(self) -> None:
        """Has the files, as they are now, read at the next look and taken to be whole."""
        self._seen, self._tried = self.source.stamp(), {}
        self._looks, self._is_vouched_for = SETTLING_LOOKS, True

    async def look(self, builder: Builder) -> None:
        """Reloads the files if they have changed and settled."""
        if (stamp := await asyncio.to_thread(self.source.stamp)) != self._seen:
            self._seen, self._looks, self._is_vouched_for = stamp, 0, False
            return
        self._looks += 1
        if stamp == self._tried or self._looks < SETTLING_LOOKS:
            return
        self._tried = stamp
        job = partial(self.source.build, {} if self._is_vouched_for else self._endings)
        try:
            built = await asyncio.wrap_future(builder.submit(job))
        except (HybridError, OSError) as error:
            self.is_stale, why = True, self._log.masked(str(error))
            self._log.write(f"warning: /{self.name} keeps its last good version: {why}")
            return
        if await asyncio.to_thread(self.source.stamp) == stamp:  # Else a writer has begun again.
            self._take(built)
            self._log.write(f"reloaded /{self.name}")


class PhraseLists:
    """Recognisers for the lists that clients sent last."""

    def __init__(self, model: str | Path, builder: Builder) -> None:
        self._model, self._builder = model, builder
        self._kept: OrderedDict[tuple[str, ...], asyncio.Future[Recognizer]] = OrderedDict()

    async def recognizer(self, phrases: tuple[str, ...]) -> Recognizer:
        if phrases not in self._kept:
            job = partial(phrase_recognizer, self._model, phrases)
            self._kept[phrases] = asyncio.wrap_future(self._builder.submit(job))
            if len(self._kept) > KEPT_PHRASE_LISTS:
                self._kept.popitem(last=False)
        self._kept.move_to_end(phrases)
        try:
            return await asyncio.shield(self._kept[phrases])  # Other calls may wait for it too.
        except (HybridError, OSError):
            self._kept.pop(phrases, None)
            raise
