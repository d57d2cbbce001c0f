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
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import psutil

from hybrid import storage
from hybrid.console import say
from hybrid.errors import HybridError
from hybrid.recipe.locking import exclusive

STAMP = "step.json"
CHECKPOINT = "checkpoint.npz"
TRAINING_STATE = "training.npz"
RECIPE_ONLY = "biphones*", "HCLG.fst", "decode_*", "phone_*", "adapt_*", TRAINING_STATE
"""What a model can do without, inside the folder of another."""
CURVE, COSTS = "curve.json", "costs.json"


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
            self.checkpoint.unlink(missing_ok=True)  # first, lest it outlive what goes with it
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


def _discarded(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.discarded")


def _tidy(folder: Path) -> None:
    """Around a whole step. A kill may have come between its renaming and this."""
    shutil.rmtree(_discarded(folder), ignore_errors=True)
    (folder / CHECKPOINT).unlink(missing_ok=True)
    storage.remove_drafts(folder)


def _link_or_copy(source: str, target: str) -> None:
    """No file of a step is ever changed in place, so a link is as good as a copy."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def link_folder(source: Path, target: Path, *left_out: str) -> None:
    """From a step's folder, whose files never change."""
    skip = shutil.ignore_patterns(STAMP, "*.partial", ".*", *left_out)
    shutil.copytree(source, target, ignore=skip, copy_function=_link_or_copy, dirs_exist_ok=True)


class Experiment:
    def __init__(self, root: Path, donors: Sequence[Path] = ()) -> None:
        """A step that one of the experiments `donors` has made already is shared with it."""
        self.root, self.donors = root, donors
        self.steps_done, self._is_locked = 0, False

    @contextmanager
    def locked(self) -> Iterator[None]:
        """It may be nested."""
        with ExitStack() as stack:
            if not self._is_locked:
                stack.enter_context(exclusive(self.root))
                stack.callback(setattr, self, "_is_locked", False)
                self._is_locked = True
                for folder in (self.root, self.root / "data", self.root / ".cache"):
                    storage.remove_drafts(folder)
            yield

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
        described = json.dumps([inputs, settings, storage.source_digest(code)], default=asdict)
        stamp = Stamp(sha256(described.encode()).hexdigest(), inputs)
        if (old := _stamp_in(folder)) and old.fingerprint == stamp.fingerprint:
            _tidy(folder)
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
            shutil.copytree(twin, draft.folder, copy_function=_link_or_copy)
            summary = None
        else:
            with draft.watching_memory():
                summary = build(draft)
            seconds = draft.record_time()
        if old:
            shutil.rmtree(_discarded(folder), ignore_errors=True)
            folder.rename(_discarded(folder))
        draft.folder.rename(folder)
        _tidy(folder)
        self.steps_done += 1
        if summary:
            say(f"{name}: {summary} ({seconds:.1f} s)")
        return folder

    def set_aside(self, names: Iterable[str], label: str) -> Path:
        """Moves folders under `previous/`, where they make an experiment of their own.

        A move that was cut short goes on into the same folder, since nothing is in its way there.
        """
        names = [name for name in names if (self.root / name).exists()]
        home, copy = self.root / "previous" / label, 1
        while any((home / name).exists() for name in names):
            home = home.with_name(f"{label}-{(copy := copy + 1)}")
        home.mkdir(parents=True, exist_ok=True)
        for name in names:
            (self.root / name).rename(home / name)
        return home
