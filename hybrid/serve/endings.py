"""Telling a file that was cut short from one that was edited. Half a CSV file still parses."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from hybrid.textfile import read_text

_CARD_START, _CARD_END = "BEGIN:VCARD", "END:VCARD"


@dataclass(frozen=True)
class Ending:
    """How a version of a file ends."""

    inode: int
    lines: int
    last: str
    landmark: str | None
    """The last line that comes only once."""


def _doubt(old: Ending, new: Ending, lines: Counter[str], is_closed: bool) -> str | None:
    if old.lines and not lines:
        return "it is empty"
    if _CARD_START in lines:
        if new.last != _CARD_END:
            return f"its last card lacks {_CARD_END}"
    elif not is_closed and new.last != old.last:
        return "its last line is new and has no line end"
    # A file that was renamed into place is another file, and was whole before it got the name.
    if new.inode == old.inode and new.lines < old.lines and old.landmark not in lines:
        return "it ends earlier than it did"
    return None


def read_ending(path: Path, old: Ending | None, is_grammar: bool) -> tuple[Ending, str | None]:
    """With what suggests that the file is cut short, if anything does.

    A grammar that stops in the middle of a rule does not parse, so its last line needs no end.
    """
    text = read_text(path)
    lines = [line for raw in text.upper().split("\n") if (line := raw.strip())]
    counts = Counter(lines)
    landmark = next((line for line in reversed(lines) if counts[line] == 1), None)
    new = Ending(path.stat().st_ino, len(lines), "".join(lines[-1:]), landmark)
    return new, _doubt(old, new, counts, is_grammar or text.endswith("\n")) if old else None
