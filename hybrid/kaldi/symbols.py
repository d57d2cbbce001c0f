"""Kaldi's tables of words and phones."""

import re
from pathlib import Path

from hybrid.errors import HybridError
from hybrid.hmm.phones import ALONE, BEGIN, END, INSIDE
from hybrid.textfile import numbered_lines

_POSITIONS = {"B": BEGIN, "I": INSIDE, "E": END, "S": ALONE}


def read_symbols(path: Path) -> dict[int, str]:
    if not path.is_file():
        raise HybridError(f"{path}: the file is missing; copy it from the lang folder")
    symbols = {}
    for number, line in numbered_lines(path):
        # Only ASCII spaces separate Kaldi's fields.
        if not (found := re.fullmatch(r"([^ \t]+)[ \t]+([0-9]{1,9})", line)):
            raise HybridError(f"{path}:{number}: expected a symbol and then its number")
        symbols[int(found[2])] = found[1]
    return symbols


def split_position(phone: str) -> tuple[str, int | None]:
    """`AH_B` is AH at the beginning of a word."""
    name, _, suffix = phone.rpartition("_")
    return (name, _POSITIONS[suffix]) if name and suffix in _POSITIONS else (phone, None)
