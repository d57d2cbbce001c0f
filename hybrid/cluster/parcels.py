"""Handing a function, with all that it refers to, to other processes through shared files.

Each large array is a file of its own, named by its contents. So it is written only when it has
changed, and a process that maps it reads only the part that it uses.
"""

import io
import mmap
import pickle
import shutil
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import cloudpickle
from numba.extending import is_jitted

from hybrid.errors import HybridError
from hybrid.storage import source_digest

LARGE_BYTES = 500_000
KEPT = 4
"""The files of this many parcels stay, since a pass takes several, and the next shares arrays."""


@cache
def _version() -> str:
    return source_digest(["**/*"])


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, item: Any) -> Any:
        """A kernel goes by name, or else it would be compiled anew."""
        return item.__name__ if is_jitted(item) else super().reducer_override(item)


class Parcels:
    def __init__(self, folder: Path) -> None:
        self.folder, self.sent, self.bytes_written = folder, 0, 0
        self._latest = deque[set[str]](maxlen=KEPT)

    def _write(self, name: str, contents: bytes | memoryview) -> None:
        if not (path := self.folder / name).exists():
            self.bytes_written += path.write_bytes(contents)

    def pack(self, item: Any) -> Path:
        arrays: list[str] = []

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            if len(contents := buffer.raw()) < LARGE_BYTES:
                return True
            arrays.append(sha256(contents).hexdigest())
            self._write(arrays[-1], contents)
            return False

        _Pickler(rest := io.BytesIO(), 5, stays_inside).dump(item)
        self.sent += 1
        self._write(name := str(self.sent), pickle.dumps((_version(), arrays, rest.getvalue())))
        self._latest.append({name, *arrays})
        wanted = set().union(*self._latest)
        for path in self.folder.glob("[!.]*"):
            if path.name not in wanted:
                path.unlink()
        return self.folder / name


@contextmanager
def private_folder(home: Path) -> Iterator[Path]:
    """Whoever could write in it could run code as the user. It goes, as does all else in `home`."""
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir(0o700, exist_ok=True)
    try:
        yield Path(mkdtemp(dir=home.absolute()))
    finally:
        shutil.rmtree(home, ignore_errors=True)


def _mapped(path: Path) -> mmap.mmap:
    """Copy on write, since numba would compile each kernel again for read-only arrays."""
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)


def unpack(path: Path) -> Any:
    try:
        version, arrays, rest = pickle.loads(path.read_bytes())
    except OSError as error:
        raise HybridError(
            f"{path}: a worker cannot read it ({error.strerror}); "
            "workers must run as you, and see the experiment under the same path"
        ) from None
    if version != _version():
        raise HybridError("a worker runs another version of hybrid; start it anew from this one")
    return pickle.loads(rest, buffers=[_mapped(path.with_name(name)) for name in arrays])
