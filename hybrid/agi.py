"""Asterisk's EAGI: commands on standard output, their answers on standard input, audio on fd 3.

It imports nothing slow, since Asterisk drops audio that is not read within four seconds.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread

from hybrid.errors import HybridError

AUDIO, RATE = 3, 8000
GAP = 0.5
"""In seconds. Some lines send nothing while the caller is quiet, so a gap counts as silence."""
LONGEST_VALUE = 500


def _quoted(value: str) -> str:
    text = " ".join(value[:LONGEST_VALUE].replace("\0", "").split())
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _command(line: str) -> None:
    print(line, flush=True)
    if not sys.stdin.buffer.readline().startswith(b"200"):
        raise HybridError("the caller has hung up")


class Channel:
    def __init__(self) -> None:
        header = b"".join(iter(lambda: sys.stdin.buffer.readline().strip(), b""))
        if b"agi_enhanced: 1.0" not in header:
            raise HybridError("no audio comes with this channel; start it with Asterisk's EAGI()")
        self._chunks = SimpleQueue[bytes]()
        Thread(target=self._drain, daemon=True).start()

    def _drain(self) -> None:
        with suppress(OSError):
            while chunk := os.read(AUDIO, 1 << 16):
                self._chunks.put(chunk)
        self._chunks.put(b"")

    def audio(self) -> Iterator[bytes]:
        """From the start of the call on."""
        while True:
            try:
                if not (chunk := self._chunks.get(timeout=GAP)):
                    return
                yield chunk
            except Empty:
                yield bytes(2 * round(GAP * RATE))

    def set(self, **variables: str) -> None:
        for name, value in variables.items():
            _command(f"SET VARIABLE {name} {_quoted(value)}")

    def log(self, message: str) -> None:
        """Asterisk, as a daemon, throws standard error away."""
        _command(f"VERBOSE {_quoted(message)} 0")
