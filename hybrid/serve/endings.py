"""Telling a file that was cut short from one that was edited. Half a CSV file still parses."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import mode

from hybrid.textfile import read_text

_CARD_START, _CARD_END = "BEGIN:VCARD", "END:VCARD"


@dataclass(frozen=True)
class Ending:
    """How a version of a file ends."""

    inode: int
    entries: int
    """Its cards, or else its lines."""
    last: str
    landmark: str | None
    """The last line that comes only once."""


def _shape(line: str) -> tuple[int, int]:
    """The number of its cells, and of the digits in the last."""
    cells = re.split("[,;\t]", line)
    return len(cells), sum(map(str.isdecimal, cells[-1]))


def _seems_whole(last: str, others: list[str], former: str) -> bool:
    """Of a line with no end, which is how Notepad and Google Sheets leave the last."""
    if former.startswith(last):
        return last == former
    return _shape(last) == mode(map(_shape, others or [former]))


def _doubt(old: Ending, new: Ending, lines: list[str], is_closed: bool) -> str | None:
    if old.entries and not lines:
        return "it is empty"
    if _CARD_START in lines:
        if new.last != _CARD_END:
            return f"its last card lacks {_CARD_END}"
    elif not (is_closed or _seems_whole(new.last, lines[1:-1], old.last)):
        return "its last line is unlike the others and has no line end"
    # A file that was renamed into place is another file, and was whole before it got the name.
    is_suspect = new.inode == old.inode or not is_closed
    if is_suspect and new.entries < old.entries - 1 and old.landmark not in lines:
        return "it ends earlier than it did"
    return None


def read_ending(path: Path, old: Ending | None, is_grammar: bool) -> tuple[Ending, str | None]:
    """With what suggests that the file is cut short, if anything does.

    A grammar that stops in the middle of a rule does not parse, so its last line needs no end.
    People delete their last contact far more often than a writer dies just before it.
    """
    text = read_text(path)
    lines = [line for raw in text.upper().split("\n") if (line := raw.strip())]
    counts = Counter(lines)
    landmark = next((line for line in reversed(lines) if counts[line] == 1), None)
    entries = counts[_CARD_START] or len(lines)
    new = Ending(path.stat().st_ino, entries, "".join(lines[-1:]), landmark)
    return new, _doubt(old, new, lines, is_grammar or text.endswith("\n")) if old else None
