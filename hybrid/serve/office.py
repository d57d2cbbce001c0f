"""What all calls share."""

import asyncio
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import product
from math import ceil
from pathlib import Path

from hybrid.dialing.decision import Call
from hybrid.errors import HybridError
from hybrid.parallel import jobs
from hybrid.serve.builder import Builder
from hybrid.serve.finals import Final, status_of, with_stray_speech, without_outside_numbers
from hybrid.serve.limits import CALLS_PER_WORKER, Limits, Refusal
from hybrid.serve.logs import Log
from hybrid.serve.metrics import Metrics
from hybrid.serve.options import Options
from hybrid.serve.recording import Recorder
from hybrid.serve.replies import encoded, final_message
from hybrid.serve.services import PhraseLists, Service, warm_up
from hybrid.serve.sources import Source
from hybrid.serve.workers import Worker

LOOK_SECONDS = 1.0
RELOAD_SECONDS, PHRASE_LIST_SECONDS = 600, 30
"""The most that building may take."""


class Office:
    def __init__(
        self, sources: Mapping[str, Source], limits: Limits, log: Log, record: Path | None = None
    ) -> None:
        """`sources` are by path, without its slash, and have the same model."""
        self.limits, self.log, self.metrics = limits, log, Metrics()
        self.recorder = Recorder(record, log, self.metrics) if record else None
        self.services = {name: Service(name, source, log) for name, source in sources.items()}
        needed = ceil(limits.calls / CALLS_PER_WORKER)
        self.workers = [Worker() for _ in range(min(jobs(), needed))]
        for worker, service in product(self.workers, self.services.values()):
            warm_up(worker.host, service.listener)
        self.uploads = ThreadPoolExecutor(1)
        # Two processes, so that clients' lists never hold up a reload.
        self.reloader, self._compiler = Builder(RELOAD_SECONDS), Builder(PHRASE_LIST_SECONDS)
        self.phrase_lists = PhraseLists(next(iter(sources.values())).model, self._compiler)
        self.active, self.is_closing = 0, False

    def service(self, name: str) -> Service:
        if name not in self.services:
            raise Refusal("unknown", "nothing is served at this path; /books lists what is")
        return self.services[name]

    def worker_for(self, call: object) -> Worker:
        worker = min(self.workers, key=lambda worker: len(worker.calls))
        worker.calls.add(call)
        return worker

    @contextmanager
    def admitted(self, service: Service) -> Iterator[None]:
        if self.is_closing:
            raise Refusal("busy", "the server is stopping")
        if self.active >= self.limits.calls:
            raise Refusal("busy", f"the server is at its limit of {self.limits.calls} call(s)")
        self.metrics.calls.labels(f"/{service.name}").inc()
        self.active += 1
        try:
            yield
        finally:
            self.active -= 1

    def conclude(
        self, service: Service, options: Options, final: Final, pcm: bytes, rate: int,
        is_remainder: bool = False,
    ) -> Final:  # fmt: skip
        """What the client is to be told, which is also what is counted, logged and recorded.

        The remainder of a call, after its last final, counts only if somebody speaks in it.
        """
        if not isinstance(final, Call):
            final = with_stray_speech(final, pcm, rate)
        elif options.gives_number and "allow" not in service.source.options:
            final = without_outside_numbers(final)
        if is_remainder and status_of(final) == "no-input":
            return final
        self.metrics.finals.labels(f"/{service.name}", status_of(final)).inc()
        if self.log.private:
            self.log.write(f"/{service.name} {encoded(final_message(final, Options(words=False)))}")
        if self.recorder and isinstance(final, Call) and final.status != "no-input":
            self.recorder.keep(service.name, final, pcm, rate)
        return final

    def refusal(self, error: Exception) -> Refusal | None:
        """Counts and logs what ended a request. None if the fault is not the client's."""
        if not isinstance(error, HybridError):
            self.metrics.faults.inc()
            self.log.fault(error)
            return None
        refusal = error if isinstance(error, Refusal) else Refusal("invalid", str(error))
        self.metrics.refusals.labels(refusal.reason).inc()
        why = "the reply says why" if refusal.reason == "invalid" else refusal
        self.log.seldom(f"refused a client ({refusal.reason}): {why}")
        return refusal

    def measure(self) -> None:
        self.metrics.active.set(self.active)
        for name, service in self.services.items():
            self.metrics.stale.labels(f"/{name}").set(service.is_stale)

    def vouch(self) -> None:
        for service in self.services.values():
            service.vouch()

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            for service in self.services.values():
                try:
                    await service.look(self.reloader)
                except OSError as error:
                    self.log.seldom(f"warning: {error.filename}: {error.strerror}")

    def close(self) -> None:
        self.uploads.shutdown(cancel_futures=True)
        for part in (*self.workers, self.reloader, self._compiler, self.recorder):
            if part:
                part.close()
