"""Keeps requests as `hybrid evaluate` reads them: WAV files, and a sheet that lists them."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex
from threading import Semaphore

from hybrid.audio import wav
from hybrid.dialing.cells import read_phones
from hybrid.dialing.decision import Call
from hybrid.errors import HybridError
from hybrid.report.blocks import Cell, Table
from hybrid.serve.logs import Log
from hybrid.serve.metrics import Metrics

SHEET = "calls.csv"
NUMBER_HEADING = "number (the dialer's guess: listen and correct it)"
MOST_WAITING = 300


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _as_text(number: str) -> str:
    """A spreadsheet would drop a 0 or a +, or take a comma for a decimal one."""
    cell = "'" + number.replace(",", " ext. ")
    return cell if [phone.dial_string for phone in read_phones("", cell)[0]] == [number] else number


def _append(sheet: Path, row: dict[str, Cell]) -> None:
    """The whole row or none of it, since half a row could hold half a number."""
    heading, end, line = Table("", "", [row]).csv().partition(b"\r\n")
    with open(sheet, "ab+", buffering=0, opener=_private) as file:
        if not (size := file.tell()):
            line = heading + end + line
        elif os.pread(file.fileno(), 1, size - 1) != b"\n":
            line = end + line
        if file.write(line) < len(line):
            file.truncate(size)
            raise OSError(0, "No space left on device")


def _save(folder: Path, call: Call, pcm: bytes, rate: int, when: datetime) -> None:
    name = f"{when:%Y-%m-%d/%H%M%S}-{token_hex(4)}.wav"
    for each in (folder, (folder / name).parent):
        each.mkdir(0o700, exist_ok=True)
    with ExitStack() as undo:
        undo.callback((folder / name).unlink, missing_ok=True)
        with open(folder / name, "xb", opener=_private) as file:
            wav.write(file, pcm, rate)
        row: dict[str, Cell] = {"audio": name, NUMBER_HEADING: _as_text(call.number or "")}
        row |= {"status": call.status, "contact": call.contact, "heard": call.text}
        _append(folder / SHEET, row | {"confidence": call.confidence})
        undo.pop_all()


class Recorder:
    """It writes on a thread of its own, and gives up a recording rather than delay a call."""

    def __init__(self, folder: Path, log: Log, metrics: Metrics) -> None:
        with suppress(FileExistsError):
            folder.mkdir(0o700, parents=True)
        if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
            raise HybridError(f"{folder}: --record needs a folder that it can write in")
        self._folder, self._log, self._metrics = folder, log, metrics
        self._thread, self._room = ThreadPoolExecutor(1), Semaphore(MOST_WAITING)

    def keep(self, book: str, call: Call, pcm: bytes, rate: int) -> None:
        if self._room.acquire(blocking=False):
            self._thread.submit(self._write, book, call, pcm, rate, datetime.now(UTC))
        else:
            self._lose("the disk is too slow")

    def _write(self, book: str, call: Call, pcm: bytes, rate: int, when: datetime) -> None:
        try:
            _save(self._folder / book, call, pcm, rate, when)
        except OSError as error:
            self._lose(str(error.strerror))
        finally:
            self._room.release()

    def _lose(self, why: str) -> None:
        self._metrics.lost_recordings.inc()
        self._log.seldom(f"warning: {self._folder}: calls are not being recorded: {why}")

    def close(self) -> None:
        self._thread.shutdown()
