"""Keeping an experiment's folder to one run, and telling when its disk is full."""

import errno
import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir

import psutil

from hybrid import storage
from hybrid.errors import HybridError

LOCK, OWNER = ".lock", ".run.json"


def _living(pid: int, root: Path) -> list[object] | None:
    """What tells a run from any other, even one that gets its pid or a copy of its folder."""
    with suppress(psutil.Error):
        if (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
            return [pid, process.create_time(), socket.gethostname(), str(root.resolve())]
    return None


def _claim(root: Path) -> bool:
    """The lock is free between the stages of `run.sh`, so the script is put down as the owner."""
    script, owner = os.environ.get("HYBRID_RUN", ""), None
    own = _living(int(script), root) if script.isdecimal() else None
    with suppress(HybridError):
        owner = storage.load_json(root / OWNER)
    if owner and owner != own and owner == _living(owner[0], root):
        return False
    if own and owner != own:
        storage.save_json(root / OWNER, own)
    return True


@contextmanager
def _naming_a_full_disk(root: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        # Some libraries drop the number of the error.
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        if not (is_full or (error.errno is None and not shutil.disk_usage(root).free)):
            raise
        place = error.filename or f"{root} (or {gettempdir()})"
        raise HybridError(
            f"{place}: the disk is full; make room and run again, which carries on from here"
        ) from None


@contextmanager
def exclusive(root: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(root / LOCK, timeout=0)
    with _naming_a_full_disk(root):
        root.mkdir(parents=True, exist_ok=True)
        try:
            with suppress(Timeout):
                lock.acquire()
            if not (lock.is_locked and _claim(root)):
                raise HybridError(f"{root}: another run is using it; wait, or pick another --exp")
            yield
        finally:
            lock.release()
