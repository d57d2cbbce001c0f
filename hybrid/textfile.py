"""The one reader and writer of text files."""

import gzip
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from hybrid.errors import HybridError

RESERVED_WORDS = frozenset({"<s>", "</s>", "<eps>", "#0"})
"""Graphs and language models give these a meaning of their own."""


def read_text(path: Path) -> str:
    """UTF-8 text, gzipped if named `.gz`, with plain line ends and no byte-order mark."""
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8") as file:
            return file.read().replace("\ufeff", "")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise HybridError(f"{path}:{line}: this is not UTF-8 text; save it as UTF-8") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise HybridError(f"{path}: {error}") from None


def numbered_lines(path: Path, *, compose_accents: bool = True) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    text = read_text(path)
    if control := re.search("[\0\x1b]", text):
        number = text.count("\n", 0, control.start()) + 1
        raise HybridError(f"{path}:{number}: remove the control character {control[0]!r}")
    if compose_accents:
        text = unicodedata.normalize("NFC", text)
    for number, line in enumerate(text.split("\n"), 1):
        if stripped := line.strip():
            yield number, stripped


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="\n")
