"""Archives (ark) and their indexes (scp).

The library takes a name such as `gunzip -c x |` for a command. So lines are read here, and it is
only ever given the absolute path of a file, with an offset or a suffix of our own at the end.
"""

import gzip
import re
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import kaldi_native_io
import numpy as np

from hybrid.accents import composed
from hybrid.arrays import Floats, Ints
from hybrid.corpus.datadir import read_table
from hybrid.errors import HybridError

_PLACE = re.compile(r"(.+?)(?::(\d{1,18}))?(?:\[(\d+:\d+|:|)(?:,(\d+:\d+|:|))?\])?")
"""A file, an offset into it, and ranges of rows and columns."""
_KEY = re.compile(rb"\s*(\S+)[ \t]")
_HEADERS = {
    b"\0BFM ": ("<5xxixi", 4),
    b"\0BDM ": ("<5xxixi", 8),
    b"\0BCM ": ("<5x8xii", 1),
    b"\0BCM2 ": ("<6x8xii", 2),
    b"\0BCM3 ": ("<6x8xii", 1),
    b"\0B\4": ("<3xi", 5),
}
"""How each kind of binary entry starts: where its sizes lie, and the bytes of each number."""
_DAMAGE = RuntimeError, ValueError, MemoryError, EOFError, struct.error, zlib.error


def _checked_entry(file: Path, offset: int) -> str:
    """Its name for the library, which trusts the sizes in a header."""
    with file.open("rb") as opened:
        opened.seek(offset)
        head = opened.read(32)
    for start, (layout, width) in _HEADERS.items():
        if head.startswith(start):
            sizes = struct.unpack_from(layout, head)
            room = file.stat().st_size - offset - struct.calcsize(layout)
            if min(sizes) < 0 or max(*sizes, width * prod(sizes)) > room:
                raise ValueError
    return f"{file}:{offset}"


def _range(text: str | None) -> slice:
    first, _, last = (text or "").partition(":")
    return slice(int(first), int(last) + 1) if first else slice(None)


def _matrix(entry: str) -> Floats:
    matrix = np.array(kaldi_native_io.FloatMatrix.read(entry).numpy(), np.float32)
    if not np.isfinite(matrix).all():
        raise ValueError
    return matrix


def _labels(entry: str) -> Ints:
    return np.array(kaldi_native_io.read_int32_vector(entry), np.int32)


class Index:
    """An scp file."""

    def __init__(self, scp: Path) -> None:
        self.scp, self.lines = scp, read_table(scp)
        self._find = cache(self._file)

    def _file(self, name: str) -> Path | None:
        """A relative path starts from the recipe's folder, which lies somewhere above the index."""
        homes = *self.scp.absolute().parents, Path.cwd()
        return next((home / name for home in homes if (home / name).is_file()), None)

    def features(self, key: str) -> Floats:
        """(frames, dim)."""
        return self._read(key, _matrix)

    def labels(self, key: str) -> Ints:
        return self._read(key, _labels)

    def _read(self, key: str, read_entry: Callable[[str], Any]) -> Any:
        if not (line := self.lines.get(key)):
            raise HybridError(f'{self.scp}: there is no line for "{key}"')
        where = f"{self.scp}:{line.line}"
        if line.value.endswith("|"):
            raise HybridError(f"{where}: commands are not run; save their output with copy-feats")
        if not (place := _PLACE.fullmatch(line.value)):
            raise HybridError(f"{where}: expected an id and then a place such as feats.ark:12")
        name, offset, *ranges = place.groups()
        try:
            if not (file := self._find(name)):
                raise HybridError(f"{where}: there is no file {name}")
            entry = read_entry(_checked_entry(file, int(offset or 0)))
        except OSError as error:
            raise HybridError(f"{where}: {name}: {error.strerror}") from None
        except _DAMAGE:
            raise HybridError(f"{where}: {name} is damaged, or newer than its index") from None
        return entry[tuple(map(_range, ranges))[: entry.ndim]]


def _labels_in(ark: Path) -> Iterator[tuple[str, Ints]]:
    """Entry by entry, as the library's own reader of archives cannot be guarded from damage."""
    data, at = ark.read_bytes(), 0
    while key := _KEY.match(data, at):
        yield key[1].decode(), (labels := _labels(_checked_entry(ark, at := key.end())))
        is_binary = data.startswith(b"\0B", at)
        at = at + len(b"\0B") + 5 * (1 + len(labels)) if is_binary else data.index(b"\n", at)
    if data[at:].strip():
        raise ValueError


def read_labels(path: Path) -> dict[str, Ints]:
    """Vectors of integers from an scp file, or from an archive, which may be gzipped."""
    if path.suffix == ".scp":
        index = Index(path)
        return {key: index.labels(key) for key in index.lines}
    opener = gzip.open if path.suffix == ".gz" else open
    with TemporaryDirectory() as folder, opener(path, "rb") as source:
        try:
            (ark := Path(folder, "labels.ark")).write_bytes(source.read())
            return {composed(key): labels for key, labels in _labels_in(ark)}
        except (*_DAMAGE, gzip.BadGzipFile):
            raise HybridError(f"{path}: the file is damaged, or holds no alignments") from None


def _write(kind: Any, stem: Path, entries: Iterable[tuple[str, Any]]) -> dict[str, int]:
    ark, offsets = stem.absolute().with_name(f"{stem.name}.ark"), {}
    try:
        with kind(f"ark:{ark}") as writer:
            for key, value in entries:
                offsets[key] = ark.stat().st_size + len(key.encode()) + 1
                writer.write(key, value)
                writer.flush()
    except RuntimeError:
        raise HybridError(f"{ark}: the file could not be written; is the disk full?") from None
    return offsets


def write_features(stem: Path, entries: Iterable[tuple[str, Floats]]) -> dict[str, int]:
    """Writes `stem`.ark, and gives the offset of each entry."""
    matrices = ((key, np.ascontiguousarray(frames, np.float32)) for key, frames in entries)
    return _write(kaldi_native_io.FloatMatrixWriter, stem, matrices)


def write_labels(stem: Path, entries: Iterable[tuple[str, Ints]]) -> dict[str, int]:
    """Likewise, for vectors of integers."""
    return _write(kaldi_native_io.Int32VectorWriter, stem, ((k, v.tolist()) for k, v in entries))
