"""The rows of a CSV file or a workbook, as text."""

import csv
import datetime
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from hybrid.errors import HybridError
from hybrid.textfile import MEGABYTE, MOST_MEGABYTES, read_bytes

Row = list[str]
Rows = dict[int, Row]
"""Those that are not empty, by the line that each starts on."""
ROWS_TO_JUDGE = 50
TOO_MANY_CELLS = "the row has too many cells; put quotes around any with a comma"


class Converted(str):
    """A cell that the spreadsheet took for a date or the like, so that what was typed is lost."""


def parse_csv(path: Path, text: str, fit: Callable[[Rows], Any]) -> Rows:
    """With the delimiter that the text declares, or else the one whose first rows `fit` best."""
    delimiters = "\t;|,"  # Commas come last, as they also turn up within names and numbers.
    if declared := re.match(r'"?sep=(.).*', text, re.IGNORECASE):
        delimiters, text = declared[1], text[declared.end() :]
    sample = text[: csv.field_size_limit()]
    best = max(
        (delimiter for delimiter in delimiters if delimiter in sample),
        key=lambda delimiter: fit(dict(islice(_csv_rows(path, sample, delimiter), ROWS_TO_JUDGE))),
        default=delimiters[0],
    )
    return dict(_csv_rows(path, text, best, is_final=True))


def _csv_rows(
    path: Path, text: str, delimiter: str, is_final: bool = False
) -> Iterator[tuple[int, Row]]:
    """Only a row of several lines must keep to the rules, as a stray quote would swallow others."""
    parse = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    reader, line = parse(lines := io.StringIO(text).readlines()), 1
    try:
        for row in reader:
            if is_final and any(map(str.strip, lines[line : reader.line_num])):
                next(parse(lines[line - 1 : reader.line_num], strict=True))
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise HybridError(f"{path}:{line}: a cell never ends; close its quotation mark") from None


def _cell(value: object) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bool):
        return Converted(value)
    if isinstance(value, int | float):
        return f"{value:.15G}"  # As spreadsheets show it: 5512345678, but 1.2E+17.
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return Converted(value)
    return Converted(getattr(value, "value", value))


def _sheet_rows(sheet: Any, merges: bool) -> Rows:
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, column), (bottom, _) in (merges and sheet.merged_cell_ranges) or []:
        for row in values[top + 1 : bottom + 1]:
            row[column : column + 1] = values[top][column : column + 1]
    rows = (list(map(_cell, row)) for row in values)
    return {line: row for line, row in enumerate(rows, 1) if any(row)}


def _unpacked_size(file: io.BytesIO) -> int:
    if not zipfile.is_zipfile(file):
        return 0
    with zipfile.ZipFile(file) as archive:
        return sum(member.file_size for member in archive.infolist())


def read_workbook(path: Path) -> dict[str, Rows]:
    """The rows of each visible sheet. A cell that is merged over several rows is in each."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    file, merges = io.BytesIO(read_bytes(path)), path.suffix.lower() != ".ods"
    try:
        if _unpacked_size(file) > MOST_MEGABYTES * MEGABYTE:
            raise HybridError(f"{path}: it unpacks to over {MOST_MEGABYTES} MB; divide it")
        file.seek(0)
        with CalamineWorkbook.from_filelike(file) as book:
            return {
                sheet.name: _sheet_rows(
                    book.get_sheet_by_name(sheet.name, load_merged_cells=merges), merges
                )
                for sheet in book.sheets_metadata
                if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            }
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        advice = "save it again as XLSX, without a password"
        raise HybridError(f"{path}: cannot read the workbook ({error}); {advice}") from None
