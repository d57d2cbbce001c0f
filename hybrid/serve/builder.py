"""Building graphs while calls go on."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Timer
from typing import TypeVar

from hybrid.errors import HybridError
from hybrid.serve.child import Child
from hybrid.serve.logs import ChildError

Result = TypeVar("Result")

NICENESS = 5


class Builder:
    """Runs one job at a time. The process starts when it is first needed, and again if it dies."""

    def __init__(self, most_seconds: float) -> None:
        self._most_seconds, self._thread = most_seconds, ThreadPoolExecutor(1)
        self._child: Child | None = None

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        return self._thread.submit(self._run, job)

    def _run(self, job: Callable[[], Result]) -> Result:
        if not (self._child and self._child.is_alive):
            self._child = Child(NICENESS)
        (alarm := Timer(self._most_seconds, self._child.process.kill)).start()
        try:
            return self._child.run(job)
        except ChildProcessError:
            limit = f"{self._most_seconds:g} s"
            raise HybridError(f"building the graph was stopped, or took over {limit}") from None
        except ChildError as error:
            raise HybridError(f"building the graph failed with {error}") from None
        finally:
            alarm.cancel()

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        if self._child:
            self._child.process.kill()
        self._thread.shutdown()
        if self._child:
            self._child.close()
