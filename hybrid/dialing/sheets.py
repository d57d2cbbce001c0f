"""Contacts in CSV: the exports of Google and Outlook, company directories and plain lists."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path

from hybrid.corpus.table import ROWS_TO_JUDGE, TOO_MANY_CELLS, Row, Rows, parse_csv
from hybrid.dialing.cells import distinct, read_phones, with_extensions
from hybrid.dialing.columns import (
    Columns,
    from_cells,
    from_header,
    header_likeness,
    is_name,
    is_number,
)
from hybrid.dialing.contacts import Contact, Entry, Phone
from hybrid.dialing.spelling import tidy
from hybrid.errors import HybridError

_GOOGLE_LIST = ":::"
_SWALLOWED_ROW = re.compile(r"\d.*\n")


def read_rows(path: Path, text: str) -> Iterator[Entry]:
    lines = parse_csv(path, text, _fit)
    start = _header_line(lines)
    header = lines.get(start)
    lines = {line: row for line, row in lines.items() if line > start and row != header}
    rows = list(lines.values())
    try:
        columns = from_header(header, rows) if header else from_cells(rows)
    except HybridError as error:
        raise HybridError(f"{path}:{start or 1}: {error}") from None
    if columns.problems:
        yield Entry(Contact("", (), line=start), tuple(columns.problems))
    for line, row in lines.items():
        yield _entry(columns, row + [""] * (columns.width - len(row)), line)


def _fit(lines: Rows) -> tuple[bool, int]:
    """How well names are parted from numbers. `csv.Sniffer` is misled by "Pérez, Ana"."""
    return bool(_header_line(lines)), sum(map(_is_contact, lines.values()))


def _header_line(lines: Rows) -> int:
    """The line of the header, which may come after a title or a date; 0 if there is none."""
    above = takewhile(lambda line: not _is_contact(lines[line]), islice(lines, ROWS_TO_JUDGE))
    likeness = {line: header_likeness(lines[line]) for line in above}
    return max(filter(likeness.get, likeness), key=likeness.__getitem__, default=0)


def _is_contact(row: Row) -> bool:
    cells = list(filter(None, row))
    return len(cells) > 1 and any(map(is_name, cells)) and any(map(is_number, cells))


def _entry(columns: Columns, row: Row, line: int) -> Entry:
    cells = {role: tidy(row[index]) for role, index in columns.roles.items()}
    given, middle = cells.get("given", ""), cells.get("middle", "")
    surnames = tidy(f"{cells.get('surname', '')} {cells.get('second surname', '')}")
    name = cells.get("name", "")
    if "given" not in cells and surnames not in name:  # "Name" beside "Surname".
        given, name = name, ""
    aliases = tuple(filter(None, map(str.strip, re.split("[,;/|]|:::", cells.get("alias", "")))))
    person = name or tidy(f"{given} {middle} {surnames}") or cells.get("person")
    name = person or cells.get("department") or cells.get("company") or "".join(aliases[:1])

    phones, problems = _phones(columns, row)
    if any(row[columns.width :]):
        phones, problems = [], [TOO_MANY_CELLS]
    elif name.lower().rstrip(":") in ("total", "totales", "total general", "subtotal"):
        phones, problems = [], ["the row looks like a spreadsheet's sum"]
    elif any(_SWALLOWED_ROW.search(row[index]) for index in columns.roles.values()):
        name = name[:40]
        phones, problems = [], ["the row runs over several lines; close its quotation mark"]
    contact = Contact(
        name,
        distinct(phones),
        given=given,
        middle=middle,
        surnames=surnames,
        title=cells.get("title", ""),
        aliases=aliases,
        department=cells.get("department", "") if person else "",
        is_person=bool(person),
        line=line,
    )
    return Entry(contact, tuple(problems))


def _phones(columns: Columns, row: Row) -> tuple[list[Phone], list[str]]:
    phones: list[Phone] = []
    problems: list[str] = []
    for index, header in columns.phones.items():
        if not row[index]:
            continue
        label = f"{row[columns.labels[index]]} {header}" if index in columns.labels else header
        labels, cells = label.split(_GOOGLE_LIST), row[index].split(_GOOGLE_LIST)
        if len(labels) != len(cells):
            labels = [label] * len(cells)
        for own, cell in zip(labels, cells, strict=True):
            good, bad = read_phones(own.strip(), cell)
            phones += good
            problems += bad
    if "extension" in columns.roles and (cell := row[columns.roles["extension"]]):
        if problems and all(phone.kind in ("cell", "home") for phone in phones):
            # Without the number that it belongs to, it would ring in the wrong building.
            return phones, [*problems, f'the extension "{tidy(cell)}" may belong to that number']
        phones, bad = with_extensions(phones, cell)
        problems += bad
    return phones, problems
