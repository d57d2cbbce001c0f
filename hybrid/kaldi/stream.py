"""The tokens, numbers and matrices of which Kaldi's models are made, in binary or as text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from hybrid.arrays import Floats
from hybrid.errors import HybridError

_TOKEN = re.compile(rb"\s*(\S{1,99})\s?")
_BRACKETS = re.compile(rb"\s*\[([^]]*)\]")


class Stream:
    """Whatever is not as expected raises ValueError."""

    def __init__(self, data: bytes) -> None:
        self.binary = data.startswith(b"\0B")
        self._data, self._at = data, 2 * self.binary

    def _match(self, pattern: re.Pattern[bytes]) -> str:
        if not (found := pattern.match(self._data, self._at)):
            raise ValueError("it ends too soon")
        self._at = found.end()
        return found[1].decode("ascii")

    def _array(self, kind: str, count: int) -> Floats:
        if not 0 <= count <= len(self._data):
            raise ValueError("a size is impossible")
        values = np.frombuffer(self._data, kind, count, self._at)
        self._at += values.nbytes
        return values

    def _number(self, kinds: dict[int, str]) -> float:
        """In binary, a byte gives the size of what follows."""
        return self._array(kinds[int(self._array("i1", 1)[0])], 1).item()

    def token(self) -> str:
        return self._match(_TOKEN)

    def peek(self) -> str:
        at, token = self._at, self.token()
        self._at = at
        return token

    def expect(self, *tokens: str) -> None:
        for token in tokens:
            if self.token() != token:
                raise ValueError(f"expected {token}")

    def integer(self) -> int:
        return int(self._number({4: "<i4", -4: "<u4"}) if self.binary else self.token())

    def real(self) -> float:
        return self._number({4: "<f4", 8: "<f8"}) if self.binary else float(self.token())

    def integers(self) -> list[int]:
        if self.binary:
            return self._array("<i4", self.integer()).tolist()
        return [int(field) for field in self._match(_BRACKETS).split()]

    def matrix(self) -> Floats:
        """A vector comes as one row."""
        if not self.binary:
            rows = [line.split() for line in self._match(_BRACKETS).splitlines()]
            return np.array([row for row in rows if row], np.float64, ndmin=2)
        precision, shape = tuple(self.token())
        height, width = self.integer() if shape == "M" else 1, self.integer()
        values = self._array({"F": "<f4", "D": "<f8"}[precision], height * width)
        return values.reshape(height, width).astype(np.float64)


@contextmanager
def opened(path: Path, what: str) -> Iterator[Stream]:
    if not path.is_file():
        raise HybridError(f"{path}: the file is missing; it should be {what}")
    try:
        yield Stream(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    except (ValueError, LookupError, OverflowError, RecursionError):
        raise HybridError(f"{path}: the file is damaged, or is not {what}") from None
