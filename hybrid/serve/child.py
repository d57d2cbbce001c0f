"""Another process to work in, with a GIL of its own.

Jobs and results go pickled, through pipes that only the two processes hold.
"""

import copyreg
import gc
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import IO, Any, TypeVar
from weakref import WeakValueDictionary

from hybrid.errors import HybridError
from hybrid.model import Model
from hybrid.serve.logs import ChildError, described

Result = TypeVar("Result")

_models: WeakValueDictionary[tuple[Path, int], Model] = WeakValueDictionary()


class Child:
    def __init__(self, niceness: int = 0) -> None:
        command, pipe = [sys.executable, "-P", "-m", __name__, str(niceness)], subprocess.PIPE
        # Each call writes only the start of its large arrays.
        environment = {"NUMPY_MADVISE_HUGEPAGE": "0"} | dict(os.environ)
        self.process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment
        )

    @property
    def is_alive(self) -> bool:
        return self.process.poll() is None

    def run(self, job: Callable[[], Result]) -> Result:
        """One at a time. Each use of a pipe lets other threads run, even within a large pickle."""
        jobs, results = self.process.stdin, self.process.stdout
        assert jobs
        assert results
        try:
            _dump(job, jobs)
            jobs.flush()
            result = pickle.load(results)
        except Exception:  # A pickle that is cut short can raise anything.
            self.close()
            raise ChildProcessError("a worker process has failed") from None
        if isinstance(result, HybridError | ChildError):
            raise result
        return result

    def close(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()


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


_REDUCERS = copyreg.dispatch_table | {Model: _by_name}


def _dump(thing: object, file: IO[bytes]) -> None:
    pickler = pickle.Pickler(file)
    pickler.dispatch_table = _REDUCERS
    pickler.dump(thing)


def _outcome(job: Callable[[], object]) -> bytes:
    try:
        _dump(job(), file := BytesIO())
    except HybridError as error:
        return pickle.dumps(HybridError(*error.args))
    except Exception as error:
        return pickle.dumps(ChildError(described(error)))
    return file.getvalue()


def _work() -> None:
    """Until the server closes the pipe, or dies. A signal to its whole group must not end calls."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    os.nice(int(sys.argv[1]))
    gc.set_threshold(700, 10, 1000)  # A full collection would pause every call.
    with os.fdopen(os.dup(1), "wb") as results, suppress(EOFError):
        os.dup2(2, 1)  # Whatever a library prints must stay out of the results.
        while True:
            results.write(_outcome(pickle.load(sys.stdin.buffer)))
            results.flush()


if __name__ == "__main__":
    from hybrid.serve import child  # Pickles must not name `__main__`.

    child._work()
