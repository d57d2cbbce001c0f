"""Messages and progress bars, on standard error: standard output is for results."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from shutil import get_terminal_size


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {message}")


def show_status(text: str) -> None:
    """On a terminal, in place of the last. A line that wrapped could not be wiped."""
    if sys.stderr.isatty():
        fitting = text[1 - get_terminal_size().columns :]
        print(f"\r\x1b[K{fitting}", end="", file=sys.stderr, flush=True)


@contextmanager
def progress(label: str, total: int, done: int = 0) -> Iterator[Callable[..., None]]:
    """Shows a bar on a terminal. Gives a function to call, with an optional note, at each step."""
    if not sys.stderr.isatty():
        yield lambda note="": None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("{task.fields[note]}", markup=False),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=total, completed=done, note="")
        yield lambda note="": bar.update(task, advance=1, note=note)
