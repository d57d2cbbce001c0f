"""The one runner of steps. A step is a folder of the experiment, and the function that fills it.

The folder carries a fingerprint of its settings, its code and the steps that it read. It is filled
under another name and renamed when whole. So a rerun redoes just what changed, and a kill loses
only the work since the last checkpoint.
"""

import json
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import psutil

from hybrid import storage
from hybrid.console import say
from hybrid.errors import HybridError

STAMP = "step.json"
CHECKPOINT = "checkpoint.npz"
CURVE, COSTS = "curve.json", "costs.json"
_PACKAGE = Path(__file__).parent.parent


@dataclass(frozen=True)
class Stamp:
    fingerprint: str
    needs: dict[str, str]
    """The fingerprint that each step it read had then."""
    seconds: float = 0
    megabytes: float = 0
    """The most memory that the process held meanwhile."""


def _stamp_in(folder: Path) -> Stamp | None:
    with storage.reading(path := folder / STAMP):
        return Stamp(**storage.load_json(path)) if path.exists() else None


class Draft:
    """A step's folder while it is being filled."""

    def __init__(self, folder: Path, stamp: Stamp) -> None:
        self.folder, self.checkpoint = folder, folder / CHECKPOINT
        earlier = _stamp_in(folder)
        if earlier and earlier.fingerprint == stamp.fingerprint and self.checkpoint.exists():
            stamp = earlier
        elif folder.exists():
            shutil.rmtree(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self._stamp, self._started = stamp, time.perf_counter() - stamp.seconds
        self._peak = stamp.megabytes
        self.record_time()

    @contextmanager
    def watching_memory(self) -> Iterator[None]:
        process, done = psutil.Process(), threading.Event()

        def watch() -> None:
            while True:
                self._peak = max(self._peak, process.memory_info().rss / 1e6)
                if done.wait(0.05):
                    return

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def record_point(self, number: int, value: float) -> None:
        """Adds to the training curve the objective after a pass or an epoch, counted from 1."""
        path = self.folder / CURVE
        earlier = storage.load_json(path)[: number - 1] if number > 1 else []
        storage.save_json(path, [*earlier, value])

    def record_time(self) -> float:
        """Stores the time spent so far, which a resumed step carries on from."""
        seconds = time.perf_counter() - self._started
        stamp = replace(self._stamp, seconds=seconds, megabytes=self._peak)
        storage.save_json(self.folder / STAMP, asdict(stamp))
        return seconds


def _source(patterns: Iterable[str]) -> str:
    files = sorted(path for pattern in patterns for path in _PACKAGE.glob(f"{pattern}.py"))
    return sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def link_or_copy(source: str, target: str) -> None:
    """No file of a step is ever changed in place, so a link is as good as a copy."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


class Experiment:
    def __init__(self, root: Path, donors: Sequence[Path] = ()) -> None:
        """A step that one of the experiments `donors` has made already is shared with it."""
        self.root, self.donors = root, donors
        self.steps_done = 0

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        self.root.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self.root / ".lock", timeout=0):
                yield
        except Timeout:
            raise HybridError(
                f"{self.root}: another run is using it; wait, or pick another --exp"
            ) from None

    def current(self, name: str) -> Stamp | None:
        """The stamp of a step that is whole, and was made from the steps that are there now."""
        stamp = _stamp_in(self.root / name)
        for need, fingerprint in stamp.needs.items() if stamp else ():
            if not (now := self.current(need)) or now.fingerprint != fingerprint:
                return None
        return stamp

    def require(self, name: str) -> Stamp:
        if stamp := self.current(name):
            return stamp
        state = "is out of date" if (self.root / name).exists() else "is missing"
        raise HybridError(
            f"{self.root / name} {state}; run the earlier stages first, without --stage"
        )

    def step(
        self,
        name: str,
        build: Callable[[Draft], str | None],
        *,
        needs: Iterable[str] = (),
        settings: Any = None,
        code: Iterable[str] = (),
    ) -> Path:
        """Makes the folder `name` unless it is current. `build` may return a line to report.

        `code` names the modules, as globs, whose change should redo the step.
        """
        folder = self.root / name
        inputs = {need: self.require(need).fingerprint for need in needs}
        described = json.dumps([inputs, settings, _source(code)], default=asdict)
        stamp = Stamp(sha256(described.encode()).hexdigest(), inputs)
        if (old := _stamp_in(folder)) and old.fingerprint == stamp.fingerprint:
            return folder
        if folder.exists() and not old:
            raise HybridError(f"{folder} was not made by hybrid; move it, or pick another --exp")
        draft = Draft(folder.with_name(f"{folder.name}.partial"), stamp)
        twins = (
            d / name
            for d in self.donors
            if (s := _stamp_in(d / name)) and s.fingerprint == stamp.fingerprint
        )
        if twin := next(twins, None):
            shutil.rmtree(draft.folder)
            shutil.copytree(twin, draft.folder, copy_function=link_or_copy)
            summary = None
        else:
            with draft.watching_memory():
                summary = build(draft)
            seconds = draft.record_time()
        discarded = folder.with_name(f".{folder.name}.discarded")
        shutil.rmtree(discarded, ignore_errors=True)
        if old:
            folder.rename(discarded)
        draft.folder.rename(folder)
        shutil.rmtree(discarded, ignore_errors=True)
        (folder / CHECKPOINT).unlink(missing_ok=True)
        self.steps_done += 1
        if summary:
            say(f"{name}: {summary} ({seconds:.1f} s)")
        return folder

    def set_aside(self, names: Iterable[str], label: str) -> Path:
        """Moves folders under `previous/`, where they make an experiment of their own."""
        home, copy = self.root / "previous" / label, 1
        while home.exists():
            home = home.with_name(f"{label}-{(copy := copy + 1)}")
        home.mkdir(parents=True)
        for name in names:
            if (self.root / name).exists():
                (self.root / name).rename(home / name)
        return home
