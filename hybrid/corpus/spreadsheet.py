"""A corpus listed in spreadsheets, a row for each utterance."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from hybrid.accents import composed
from hybrid.corpus.headings import find_columns, header_line, likeness
from hybrid.corpus.listing import Listing
from hybrid.corpus.names import folded
from hybrid.corpus.recordings import Recordings, is_audio
from hybrid.corpus.table import (
    ROWS_TO_JUDGE,
    TOO_MANY_CELLS,
    Converted,
    Row,
    Rows,
    parse_csv,
    read_workbook,
)
from hybrid.corpus.times import WHOLE_MINUTES, seconds
from hybrid.errors import HybridError
from hybrid.settings import Columns
from hybrid.textfile import ESCAPE, read_text

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SPREADSHEETS = (*WORKBOOKS, ".csv", ".tsv")

_MANGLED = re.compile(
    r"\d([.,]\d+)?E\+\d+|#[¿¡]?[A-Z/0]{3,}[?!]|#N/[AD]|#{3,}"
    r"|\d\d?-(?i:ene|jan|feb|mar|abr|apr|may|jun|jul|ago|aug|sept?|oct|nov|dic|dec)\.?"
)


@dataclass(frozen=True)
class Sheet:
    path: Path
    name: str
    """Of one of several in a workbook. Otherwise empty."""
    line: int
    header: Row
    rows: Rows
    """Those under the header."""

    def at(self, line: int) -> str:
        return f"{self.path}[{self.name}]:{line}" if self.name else f"{self.path}:{line}"


def _csv(path: Path, named: Columns) -> Rows:
    def fit(rows: Rows) -> tuple[tuple[bool, int], int, int]:
        parted = [row for row in rows.values() if len(row) > 1]
        best = max((likeness(row, named) for row in parted), default=(False, 0))
        return best, sum(is_audio(row[0]) for row in parted), len(parted)

    return parse_csv(path, read_text(path), fit)


def _sheet(path: Path, name: str, rows: Rows, named: Columns) -> Sheet:
    line = header_line(rows, named)
    header = rows[line]
    if is_audio(header[0]) and sum(map(bool, header)) == 2 and header[1] and named == Columns():
        return Sheet(path, name, min(rows), ["audio", "text"], rows)
    below = {number: row for number, row in rows.items() if number > line and row != header}
    return Sheet(path, name, line, header, below)


def open_sheets(path: Path, named: Columns) -> list[Sheet]:
    """The file's sheets that list a corpus or, if none does, the one that comes nearest."""
    tables = read_workbook(path) if path.suffix.lower() in WORKBOOKS else {"": _csv(path, named)}
    if not (tables := {name: rows for name, rows in tables.items() if rows}):
        return []
    several = len(tables) > 1
    sheets = [_sheet(path, name * several, rows, named) for name, rows in tables.items()]
    fitting = [sheet for sheet in sheets if lists_corpus(sheet, named)]
    return fitting or [max(sheets, key=lambda sheet: likeness(sheet.header, named))]


def lists_corpus(sheet: Sheet, named: Columns) -> bool:
    return likeness(sheet.header, named)[0]


def names_audio(sheet: Sheet, recordings: Recordings) -> bool:
    rows = islice(sheet.rows.values(), ROWS_TO_JUDGE)
    return any(
        recordings.has(cell) for row in rows for cell in row if cell and not cell.isdecimal()
    )


@dataclass(frozen=True)
class _Reader:
    sheet: Sheet
    columns: dict[str, int]
    recordings: Recordings
    default_set: str
    usual_width: int

    def listing(self, line: int, row: Row) -> Listing | None:
        self._check_shape(row)
        cells = {role: row[n] if n < len(row) else "" for role, n in self.columns.items()}
        if not (cells["audio"] or cells["text"]):
            return None
        for role, cell in cells.items():
            if ESCAPE in cell:
                raise HybridError(f"remove the control character {ESCAPE!r} from the {role}")
            if role not in ("start", "end") and (
                isinstance(cell, Converted) or _MANGLED.fullmatch(cell)
            ):
                raise HybridError(
                    f'the spreadsheet has turned the {role} into "{cell}"; '
                    "format the column as text, and type it again"
                )
        where, speaker, file = self.sheet.at(line), cells.get("speaker", ""), None
        if "speaker" in cells and cells["text"] and cells["audio"] and not speaker:
            raise HybridError("the speaker is missing; fill it in on every row")
        if name := cells["audio"].strip('"'):
            file = self.recordings.find(name, self.sheet.path.parent, speaker)
        else:
            self.recordings.problems.warn(where, "the row names no audio file")
        own_set = folded(cells.get("set", "")) or self.default_set
        return Listing(
            where, cells["text"], file, speaker, own_set, cells.get("id", ""), *self._times(cells)
        )

    def _check_shape(self, row: Row) -> None:
        width = len(self.sheet.header)
        shifted = len(row) > max(width, self.usual_width) and self.columns["text"] < width - 1
        for cell in row:
            if "\n" in cell:
                later = re.split("[\t\n;,|]", cell.partition("\n")[2])
                if any(piece and self.recordings.has(piece.strip(' "')) for piece in later):
                    raise HybridError("the row runs into the next; close its quotation mark")
        if shifted or any(row[width:]):
            raise HybridError(TOO_MANY_CELLS)

    def _times(self, cells: dict[str, str]) -> tuple[float, float | None]:
        if not (cells.get("start") or cells.get("end")):
            return 0.0, None
        start, end = (
            seconds(cells[role], self.sheet.header[self.columns[role]]) for role in ("start", "end")
        )
        if start >= end:
            raise HybridError(f"it ends at {cells['end']}, which is not after {cells['start']}")
        return start, end


def _check_clock(sheet: Sheet, column: int) -> None:
    """Excel reads 1:23 as hours and minutes, and writes it back as 01:23:00."""
    ends = {line: row[column] for line, row in sheet.rows.items() if any(row[column : column + 1])}
    if len(ends) > 1 and all(map(WHOLE_MINUTES.fullmatch, ends.values())):
        raise HybridError(
            f"{sheet.at(min(ends))}: times such as {ends[min(ends)]} may be minutes and seconds "
            "that the spreadsheet took for hours and minutes; write them in seconds"
        )


def read_rows(
    sheet: Sheet, named: Columns, recordings: Recordings, default_set: str
) -> Iterator[Listing]:
    columns = find_columns(sheet.header, named, sheet.at(sheet.line))
    if "end" in columns:
        _check_clock(sheet, columns["end"])
    widths = Counter(map(len, sheet.rows.values()))
    usual_width = max(widths, key=widths.__getitem__, default=0)
    reader = _Reader(sheet, columns, recordings, composed(default_set), usual_width)
    for line, row in sheet.rows.items():
        with recordings.problems.caught(sheet.at(line)):
            if listing := reader.listing(line, row):
                yield listing
