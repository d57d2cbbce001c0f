"""How the dialer does on calls whose intended numbers are known."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hybrid.corpus.files import places
from hybrid.corpus.table import TOO_MANY_CELLS, Row, parse_csv
from hybrid.dialing.cells import read_phones
from hybrid.dialing.decision import Call
from hybrid.dialing.spelling import tidy
from hybrid.errors import HybridError
from hybrid.textfile import read_text

_FILE = re.compile(r"\.[a-z]\w{1,4}$", re.IGNORECASE)
_NUMBER = re.compile(r"\d{7}|(\d ?){10}|^\d{3}$")
"""No heading looks so, nor a date or a year above it."""

Outcome = Literal["right", "wrong", "rejected"]


@dataclass(frozen=True)
class Intent:
    audio: Path
    number: str
    """Empty if nothing should be dialled."""

    def outcome(self, call: Call, region: str | None) -> Outcome:
        if call.number is None:
            return "rejected" if self.number else "right"
        is_same = _canonical(call.number, region) == _canonical(self.number, region)
        return "right" if is_same else "wrong"


def _canonical(dial_string: str, region: str | None) -> str:
    """With a region, +52 55 1234 5678 and 55 1234 5678 are one number."""
    import phonenumbers

    number, comma, extension = dial_string.partition(",")
    if not (region and phonenumbers.is_possible_number_string(number, region)):
        return dial_string
    full = phonenumbers.parse(number, region)
    return phonenumbers.format_number(full, phonenumbers.PhoneNumberFormat.E164) + comma + extension


def _number(cell: str) -> str:
    if cell.isascii() and cell.isdecimal():
        return cell
    phones, problems = read_phones("", cell)
    if problems or len(phones) > 1:
        raise HybridError(problems[0] if problems else f'"{tidy(cell)}" is more than one number')
    return phones[0].dial_string if phones else ""


def _intent(folder: Path, row: Row, width: int) -> Intent:
    """The first two cells are the audio and the number, in either order. Notes may follow."""
    cells = [*row, ""][:2]
    files = [next(filter(os.path.isfile, places(cell, [folder])), None) for cell in cells]
    if not (found := [(place, file) for place, file in enumerate(files) if file]):
        name = next(filter(_FILE.search, cells), cells[0])
        raise HybridError(f'there is no audio file "{tidy(name)}" in {folder.resolve()}')
    if any(row[width:]):
        raise HybridError(TOO_MANY_CELLS)
    place, file = found[0]
    return Intent(file, _number(cells[1 - place]))


def read_intents(path: Path) -> list[Intent]:
    """Rows of an audio file, relative to `path`, and a number. Headers may come first."""
    rows = parse_csv(path, read_text(path), lambda first: sum(len(r) > 1 for r in first.values()))
    intents: list[Intent] = []
    mistakes, width = [], 2
    for line, row in rows.items():
        try:
            intents.append(_intent(path.parent, row, width))
        except HybridError as error:
            if intents or any(_FILE.search(cell) or _NUMBER.search(cell) for cell in row):
                mistakes.append(f"{path}:{line}: {error}")
            else:
                width = max(width, len(row))
    if mistakes or not any(intent.number for intent in intents):
        raise HybridError(*mistakes or [f"{path}: no row has an audio file and then a number"])
    return intents


def tally_line(label: str, outcomes: list[Outcome], dialled: int) -> str:
    counts = Counter(outcomes)
    cells = (
        f"{counts[k]:6} {counts[k] / len(outcomes):6.1%}" for k in ("right", "wrong", "rejected")
    )
    return f"{label:<10}{'  '.join(cells)}  {counts['wrong'] / max(dialled, 1):16.1%}"


def worst_lines(judged: list[tuple[Intent, Call, Outcome]], count: int) -> Iterator[str]:
    """Wrong numbers, the surest first; then rejected calls, the least sure first."""
    failed = [each for each in judged if each[2] != "right"]
    failed.sort(key=lambda e: -e[1].confidence if e[2] == "wrong" else 1 + e[1].confidence)
    for intent, call, outcome in failed[:count]:
        got = f"got {call.number or call.status} ({call.confidence:.2f})"
        wanted = f"wanted {intent.number or 'nothing'}"
        yield f'{outcome:<9}{tidy(str(intent.audio))}: {wanted}, {got}, heard "{call.text}"'
