"""Kills `run.sh`, fills its disk and runs it twice at once, and compares what comes of it.

Filling the disk mounts a tmpfs, which takes root on Linux. Further options go to `run.sh`.
"""

import argparse
import json
import math
import os
import random
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parent.parent
TIMED = "step.json", "passes.json", "results.json", "report.html", ".run.json"
"""The files that hold seconds or a process's number."""
POLL_SECONDS = 0.02


def contents(exp: Path) -> dict[str, str]:
    """Every file, so that litter counts as a difference too."""
    files = {str(path.relative_to(exp)): path for path in exp.rglob("*") if path.is_file()}
    return {
        name: "" if path.name in TIMED else sha256(path.read_bytes()).hexdigest()
        for name, path in files.items()
    }


def finished(exp: Path) -> set[tuple[Path, int]]:
    """The stamp of each whole step, and when it was written. A run may be renaming others."""
    folders = (Path(folder) for folder, _, files in os.walk(exp) if "step.json" in files)
    stamps = (folder / "step.json" for folder in folders if ".partial" not in str(folder))
    return {(path, path.stat().st_mtime_ns) for path in stamps}


def require(holds: object, complaint: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {complaint}")


@dataclass
class Trial:
    options: list[str]
    exp: Path

    def start(self) -> "subprocess.Popen[str]":
        self._before = finished(self.exp)
        command = [str(ROOT / "run.sh"), "--exp", str(self.exp), *self.options]
        return subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, process_group=0
        )

    def ending(self, run: "subprocess.Popen[str]") -> str:
        """Its last words. No step that was whole when it began may be lost or redone."""
        said = run.communicate()[1]
        require("Traceback" not in said, said)
        require(self._before <= finished(self.exp), f"finished steps were lost\n{said}")
        return said.rstrip().rpartition("\n")[2]

    def finish(self, expected: dict[str, str] | None = None) -> dict[str, str]:
        said = self.ending(run := self.start())
        require(not run.returncode, said)
        found = contents(self.exp)
        differing = {name for name, _ in found.items() ^ (expected or found).items()}
        require(not differing, f"these differ from an undisturbed run's: {sorted(differing)}")
        return found


def has_begun(step: Path, since: float) -> bool:
    with suppress(FileNotFoundError):
        return (step.with_name(f"{step.name}.partial") / "step.json").stat().st_mtime > since
    return step.exists()


def kills(trial: Trial, rng: random.Random, count: int, whole: Path) -> Iterator[str]:
    """Each comes in a random step, at a random share of the time that the step took."""
    stamps = sorted(whole.rglob("step.json"), key=lambda path: path.stat().st_mtime_ns)
    seconds = [json.loads(path.read_bytes())["seconds"] for path in stamps]
    weights = [math.sqrt(each) for each in seconds]
    for number in sorted(rng.choices(range(len(stamps)), weights, k=count)):
        step, run = trial.exp / stamps[number].parent.relative_to(whole), trial.start()
        started = time.time()
        while run.poll() is None and not has_begun(step, started):
            time.sleep(POLL_SECONDS)
        time.sleep(rng.uniform(0, seconds[number]))
        with suppress(ProcessLookupError):
            os.killpg(run.pid, signal.SIGKILL)
        said = trial.ending(run)
        require(run.returncode <= 0, said)
        drafts = [str(path.relative_to(trial.exp)) for path in trial.exp.rglob("*.partial")]
        yield f"killed {'in ' + drafts[0] if drafts else 'between steps'}"


def mount(folder: Path, options: str) -> None:
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", folder], check=True)


@contextmanager
def on_tmpfs(folder: Path) -> Iterator[None]:
    folder.mkdir()
    mount(folder, "size=1")
    try:
        yield
    finally:
        subprocess.run(["umount", folder], check=True)


def full_disks(trial: Trial, rng: random.Random, count: int, whole: Path) -> Iterator[str]:
    """The disk grows by random amounts, and at last to plenty."""
    needed = sum({(s := p.stat()).st_ino: 512 * s.st_blocks for p in whole.rglob("*")}.values())
    for size in sorted(rng.randrange(needed * 9 // 10) for _ in range(count)):
        mount(trial.exp, f"remount,size={size + 1}")
        said = trial.ending(run := trial.start())
        require(run.returncode and "the disk is full" in said, said)
        yield f"with {size / 1e6:.1f} MB, {len(finished(trial.exp))} steps are whole; {said}"
    mount(trial.exp, f"remount,size={3 * needed}")


def rivals(trial: Trial, rng: random.Random, count: int, _: Path) -> Iterator[str]:
    """Two start together, and more come while the winner works, which they must not disturb."""
    runs = [trial.start(), trial.start()]
    while all(run.poll() is None for run in runs):
        time.sleep(POLL_SECONDS)
    first, loser = sorted(runs, key=lambda run: run.poll() is not None)
    for number in range(count):
        if number:
            time.sleep(rng.uniform(0, 1))
            loser = trial.start()
        require("another run is using it" in (said := trial.ending(loser)), said)
        yield said
    said = trial.ending(first)
    require(not first.returncode, said)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--full-disks", type=int, default=8)
    parser.add_argument("--rivals", type=int, default=5)
    arguments, options = parser.parse_known_args()
    rng = random.Random(arguments.seed)
    with TemporaryDirectory() as folder:
        whole = Path(folder, "undisturbed")
        expected = Trial(options, whole).finish()
        for fault in kills, full_disks, rivals:
            if count := getattr(arguments, fault.__name__):
                trial = Trial(options, Path(folder, fault.__name__))
                with on_tmpfs(trial.exp) if fault is full_disks else nullcontext():
                    for line in fault(trial, rng, count, whole):
                        print(line, flush=True)
                    trial.finish(expected)
                print(f"{fault.__name__}: all {len(expected)} files are the same\n", flush=True)


if __name__ == "__main__":
    main()
