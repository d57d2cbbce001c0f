"""Wall time and peak memory, of a command or of a call, and the row that reports them."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

Result = TypeVar("Result")
ROOT = Path(__file__).parent.parent.parent
HEADER = (
    "| Job | Input | Through | Seconds | MB | Peer's seconds | Ratio | Notes |\n" + "|---" * 8 + "|"
)
_WATCHER = """import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
seconds = time.perf_counter() - started
print(f"\\n{seconds}", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
"""A small parent, since a child's peak starts from the size of the process that made it."""


@dataclass(frozen=True)
class Places:
    shared: Path
    work: Path
    minilibri: Path | None
    kaldi: Path | None
    egs: Path | None

    def corpus(self, name: str) -> Path:
        return (
            self.minilibri
            if self.minilibri and name == "minilibri"
            else self.shared / "corpora" / name
        )


@dataclass(frozen=True)
class Timed(Generic[Result]):
    seconds: float
    megabytes: float
    """Of the largest process."""
    result: Result


def program(*command: object, cwd: Path | None = None, **variables: object) -> Timed[str]:
    """Its result is what it printed."""
    line = [sys.executable, "-c", _WATCHER, *map(str, command)]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(line, cwd=cwd, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    printed, _, cost = done.stdout.rstrip().rpartition("\n")
    seconds, kilobytes = map(float, cost.split())
    return Timed(seconds, kilobytes / 1024, printed)


def hybrid(*arguments: object, **variables: Path) -> Timed[str]:
    return program(sys.executable, "-m", "hybrid", *arguments, **variables)


def fastest(measure: Callable[[], Timed[Result]], times: int = 2) -> Timed[Result]:
    """The first try also compiles kernels and fills the caches of files."""
    return min((measure() for _ in range(times)), key=lambda timed: timed.seconds)


def call(work: Callable[[], Result], times: int = 2) -> Timed[Result]:
    """The memory is that of this whole process, and so includes what earlier jobs hold."""

    def measure() -> Timed[Result]:
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        started = time.perf_counter()
        result = work()
        seconds = time.perf_counter() - started
        peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
        return Timed(seconds, int(peak) / 1024, result)

    return fastest(measure, times)


def row(
    job: str,
    size: str,
    through: str,
    ours: Timed[Result],
    peer: float | None = None,
    note: str = "",
) -> str:
    race = f"{peer:.2f} | {peer / ours.seconds:.1f}×" if peer else " | "
    cost = f"{ours.seconds:.2f} | {ours.megabytes:.0f}"
    return f"| {job} | {size} | {through} | {cost} | {race} | {note} |"


def error_rates(exp: Path) -> str:
    rows = json.loads((exp / "results.json").read_bytes())
    return ", ".join(f"{row['system']} {row['wer']:.2f}" for row in rows if row["set"] == "test")
