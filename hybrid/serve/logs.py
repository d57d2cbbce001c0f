"""A log that holds nothing a caller said, a client sent or a book lists, unless it is asked to."""

import logging
import re
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hybrid.console import say

QUIET_SECONDS = 60
"""Before a line that clients can cause is written again."""
LIBRARIES = "aiohttp", "asyncio"


class ChildError(Exception):
    """A fault in another process, `described`."""


def described(error: BaseException) -> str:
    """Its kind and its place. Its text could quote anything."""
    if isinstance(error, ChildError):
        return str(error)
    places = traceback.extract_tb(error.__traceback__)[-1:]
    return type(error).__name__ + "".join(f" at {Path(p.filename).name}:{p.lineno}" for p in places)


class Log(logging.Handler):
    def __init__(self, private: bool = False) -> None:
        super().__init__()
        self.private = private
        self._written: dict[str, float] = {}

    def write(self, line: str) -> None:
        with suppress(OSError):  # The log's disk may be full, or its reader gone.
            say(line)

    def seldom(self, line: str) -> None:
        """For lines of which there are only a few kinds."""
        if time.monotonic() >= self._written.get(line, -QUIET_SECONDS) + QUIET_SECONDS:
            self._written[line] = time.monotonic()
            self.write(line)

    def fault(self, error: BaseException) -> None:
        self.seldom(f"error: a request failed with {described(error)}")

    def masked(self, message: str) -> str:
        """A message about a file quotes from it only after its first line, or in quotes."""
        masked = re.sub('".*"', '"…"', message.partition("\n")[0])
        if self.private or masked == message:
            return message
        return f"{masked} (--log-private shows the rest)"

    def emit(self, record: logging.LogRecord) -> None:
        """aiohttp quotes a request that it cannot parse, token and all."""
        if record.exc_info and record.exc_info[1]:
            self.fault(record.exc_info[1])

    @contextmanager
    def muffling_libraries(self) -> Iterator[None]:
        loggers = list(map(logging.getLogger, LIBRARIES))
        for logger in loggers:
            logger.addHandler(self)
        try:
            yield
        finally:
            for logger in loggers:
                logger.removeHandler(self)
