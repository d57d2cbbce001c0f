"""Another process to build graphs in, as kaldifst and plain Python would keep calls from the GIL.

What it builds comes back pickled, through a pipe that only the two processes hold.
"""

import copyreg
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from threading import Timer
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from hybrid.errors import HybridError
from hybrid.model import Model
from hybrid.serve.logs import described

Result = TypeVar("Result")

NICENESS = 5
_models: WeakValueDictionary[tuple[Path, int], Model] = WeakValueDictionary()


class Builder:
    """Runs one job at a time. The process starts when it is first needed, and again if it dies."""

    def __init__(self, most_seconds: float) -> None:
        self._most_seconds, self._thread = most_seconds, ThreadPoolExecutor(1)
        self._child: subprocess.Popen[bytes] | None = None

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        return self._thread.submit(self._run, job)

    def _run(self, job: Callable[[], Result]) -> Result:
        if not self._child or self._child.poll() is not None:
            self._dismiss()
            command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
            self._child = subprocess.Popen(command, -1, None, pipe, pipe, subprocess.DEVNULL)
        child, alarm = self._child, Timer(self._most_seconds, self._child.kill)
        assert child.stdin
        assert child.stdout
        alarm.start()
        try:
            pickle.dump(job, child.stdin)
            child.stdin.flush()
            result = pickle.load(child.stdout)  # Each read from the pipe lets other threads run.
        except Exception:  # A pickle that is cut short can raise anything.
            self._dismiss()
            limit = f"{self._most_seconds:g} s"
            raise HybridError(f"building the graph was stopped, or took over {limit}") from None
        finally:
            alarm.cancel()
        if isinstance(result, HybridError):
            raise result
        return result

    def _dismiss(self) -> None:
        child, self._child = self._child, None
        if child:
            with suppress(OSError), child:
                child.kill()

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        if child := self._child:
            child.kill()
        self._thread.shutdown()
        self._dismiss()


def _version(model: Model) -> tuple[Path, int]:
    """A graph fits only the model that it was built for, which may since have been retrained."""
    return model.folder, (model.folder / "model.json").stat().st_mtime_ns


def share(model: Model) -> Model:
    """What is built from now on uses this model, and opens no copy of it."""
    return _models.setdefault(_version(model), model)


def _shared(folder: Path, written: int) -> Model:
    return _models.get((folder, written)) or share(Model(folder))


def _by_name(model: Model) -> tuple[Any, ...]:
    return _shared, _version(model)


def _outcome(job: Callable[[], object]) -> bytes:
    pickler = pickle.Pickler(file := BytesIO())
    pickler.dispatch_table = copyreg.dispatch_table | {Model: _by_name}
    try:
        pickler.dump(job())
    except HybridError as error:
        return pickle.dumps(HybridError(*error.args))
    except Exception as error:
        return pickle.dumps(HybridError(f"building the graph failed with {described(error)}"))
    return file.getvalue()


def _work() -> None:
    """Until the server closes the pipe, or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(NICENESS)
    with os.fdopen(os.dup(1), "wb") as results, suppress(EOFError):
        os.dup2(2, 1)  # Whatever a library prints must stay out of the results.
        while True:
            results.write(_outcome(pickle.load(sys.stdin.buffer)))
            results.flush()


if __name__ == "__main__":
    from hybrid.serve import builder  # Pickles must not name `__main__`.

    builder._work()
