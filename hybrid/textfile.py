"""The one reader and writer of text files."""

import bz2
import gzip
import io
import lzma
import os
import re
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from hybrid.accents import composed
from hybrid.errors import HybridError

RESERVED_WORDS = frozenset({"<s>", "</s>", "<eps>", "#0"})
"""Graphs and language models give these a meaning of their own."""
ESCAPE = "\x1b"
"""A terminal would obey what follows it."""
MEGABYTE = 1 << 20
MOST_MEGABYTES = 1024
"""Of a file that is read whole, once it is unpacked."""
_UNPACKERS: dict[str, Callable[[Any], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SAVE_AS_UTF8 = 'save it again: in Excel as "CSV UTF-8", in Notepad with the encoding "UTF-8"'


def _open_at_once(path: str, flags: int) -> int:
    """Without waiting, perhaps for ever, for a pipe to get a writer."""
    descriptor = os.open(path, flags | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return descriptor


def read_bytes(path: Path, most_megabytes: int = MOST_MEGABYTES) -> bytes:
    """All of a file or a pipe, unpacked if named `.gz`, `.bz2` or `.xz`."""
    status, most = path.stat(), most_megabytes * MEGABYTE
    too_large = HybridError(f"{path}: it holds over {most_megabytes} MB; make it smaller")
    if stat.S_ISCHR(status.st_mode) or stat.S_ISBLK(status.st_mode):
        raise HybridError(f"{path}: this is a device; name a file")
    if status.st_size > most:
        raise too_large
    unpack, whole = _UNPACKERS.get(path.suffix.lower()), io.BytesIO()
    with open(path, "rb", opener=_open_at_once) as file:
        source = unpack(file) if unpack else file
        try:
            while whole.write(source.read(MEGABYTE)):
                if whole.tell() > most:
                    raise too_large
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            hint = f"; it is damaged, or is not the {path.suffix} file that its name says"
            raise HybridError(f"{path}: {error}{hint if unpack else ''}") from None
    if stat.S_ISFIFO(status.st_mode) and not whole.tell():
        raise HybridError(f"{path}: nothing came through this pipe; start its writer first")
    return whole.getvalue()


def refuse_control(character: str, path: Path, text: str, advice: str = "") -> None:
    if (place := text.find(character)) >= 0:
        line = text.count("\n", 0, place) + 1
        raise HybridError(f"{path}:{line}: remove the control character {character!r}{advice}")


def read_text(path: Path, most_megabytes: int = MOST_MEGABYTES) -> str:
    """UTF-8 text, with plain line ends and no byte-order mark."""
    try:
        with io.TextIOWrapper(io.BytesIO(read_bytes(path, most_megabytes)), "utf-8") as file:
            text = file.read().replace("\ufeff", "")
    except UnicodeDecodeError as error:
        before = error.object[: error.start]
        line = max(before.count(b"\n"), before.count(b"\r")) + 1
        raise HybridError(f"{path}:{line}: this is not UTF-8 text; {_SAVE_AS_UTF8}") from None
    refuse_control("\0", path, text, f", or {_SAVE_AS_UTF8}")  # UTF-16 can pass for UTF-8.
    return text


def numbered_lines(path: Path, *, compose_accents: bool = True) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    refuse_control(ESCAPE, path, text := read_text(path))
    if compose_accents:
        text = composed(text)
    number, counted = 1, 0
    for line in re.finditer(r"\S.*", text):
        number += text.count("\n", counted, line.start())
        counted = line.end()
        yield number, line[0].rstrip()


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text(
        "".join(f"{line}\n" for line in lines), "utf-8", "backslashreplace", newline="\n"
    )
