"""Finding a corpus's files."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from hybrid.errors import HybridError
from hybrid.textfile import numbered_lines

LARGEST_FILE = 2 << 30
"""In bytes, of a list of transcripts or recordings."""


def exists(path: Path) -> bool:
    """Unlike `Path.exists`, this takes a name that is too long for one that is not there."""
    return os.access(path, os.F_OK)


def places(name: str, homes: Sequence[Path]) -> Iterator[Path]:
    """Where a typed path may lead. Windows turns its slashes, and macOS parts its accents."""
    turned = name.replace("\\", "/")
    forms = name, unicodedata.normalize("NFC", turned), unicodedata.normalize("NFD", turned)
    return (home / form for home in homes for form in dict.fromkeys(forms))


def check_size(path: Path) -> None:
    if not path.is_file():
        raise HybridError(f"{path}: " + ("this is not a file" if exists(path) else "no such file"))
    if path.stat().st_size > LARGEST_FILE:
        raise HybridError(f"{path}: the file is over {LARGEST_FILE >> 30} GiB; divide it")


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Accents are left as typed, because a line may name a file."""
    check_size(path)
    return numbered_lines(path, compose_accents=False)
