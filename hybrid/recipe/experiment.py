"""The one runner of steps. A step is a folder of the experiment, and the function that fills it.

The folder carries a fingerprint of its settings, its code and the steps that it read. It is filled
under another name and renamed when whole. So a rerun redoes just what changed, and a kill loses
only the work since the last checkpoint.
"""

import json
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from hybrid import storage
from hybrid.console import say
from hybrid.errors import HybridError

STAMP = "step.json"
CHECKPOINT = "checkpoint.npz"
CURVE = "curve.json"
_PACKAGE = Path(__file__).parent.parent


@dataclass(frozen=True)
class Stamp:
    fingerprint: str
    needs: dict[str, str]
    """The fingerprint that each step it read had then."""
    seconds: float = 0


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
        self.record_time()

    def record_point(self, number: int, value: float) -> None:
        """Adds to the training curve the objective after a pass or an epoch, counted from 1."""
        path = self.folder / CURVE
        earlier = storage.load_json(path)[: number - 1] if number > 1 else []
        storage.save_json(path, [*earlier, value])

    def record_time(self) -> float:
        """Stores the time spent so far, which a resumed step carries on from."""
        seconds = time.perf_counter() - self._started
        storage.save_json(self.folder / STAMP, asdict(replace(self._stamp, seconds=seconds)))
        return seconds


def _source(patterns: Iterable[str]) -> str:
    files = sorted(path for pattern in patterns for path in _PACKAGE.glob(f"{pattern}.py"))
    return sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


class Experiment:
    def __init__(self, root: Path) -> None:
        self.root = root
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
