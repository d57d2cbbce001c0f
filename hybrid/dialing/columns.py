"""What the columns of a contact sheet hold, going by their headers or else by their cells."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

from hybrid.corpus.table import ROWS_TO_JUDGE, Row
from hybrid.dialing.cells import (
    DATE,
    KIND_WORDS,
    NEVER_DIALLED,
    PHONE_WORDS,
    SHORTEST_FULL_NUMBER,
    read_phones,
)
from hybrid.dialing.spelling import fold, keywords, tidy
from hybrid.errors import HybridError

_HEADERS = {
    "name": "name, full name, display name, contact name, nombre completo, nombre contacto,"
    " nombre y apellido, nombre y apellidos, nombres y apellidos, apellidos y nombres,"
    " apellido y nombre, apellidos y nombre, nombre para mostrar, nombre empleado, nombre cliente",
    "given": "first name, given name, firstname, nombre, nombres, nombre pila, primer nombre",
    "middle": "middle name, additional name, segundo nombre",
    "surname": "last name, family name, lastname, surname, apellido, apellidos, apellido paterno,"
    " ap paterno, paterno, primer apellido",
    "second surname": "apellido materno, ap materno, materno, segundo apellido",
    "person": "contact, contacto, persona, empleado, colaborador, cliente, responsable, titular",
    "title": "name prefix, prefix, title, titulo, tratamiento",
    "alias": "nickname, alias, apodo, apodos, sobrenombre",
    "department": "department, organization department, departamento, depto, dpto, area,"
    " area departamento, departamento area",
    "company": "company, organization, organization name, empresa, compania, organizacion",
    "extension": "extension, extensiones, ext, anexo, interno, numero extension, no extension,"
    " extension telefonica, phone extension",
    "kind": "type, label, tipo, etiqueta, tipo telefono, phone type",
    "prefix": "lada, clave lada, codigo area, area code, codigo pais, country code, indicativo",
}
_ROLES = {header: role for role, headers in _HEADERS.items() for header in headers.split(", ")}
_NAMING = {"name", "given", "surname", "person", "alias", "department", "company"}
_FILLERS = {"de", "del", "la", "el", "s"}
_NUMBER_WORDS = {"numero", "numeros", "number", "num", "nro"}
_QUALIFIERS = set("no n o y other otro primary principal main preferido personal directo contacto"
    " contact car coche alterno alternativo secundario adicional ext extension app".split()
)  # fmt: skip
_GOOGLE_PHONE = re.compile(r"phone\W*(\d+)\W*(value|type|label)")


@dataclass
class Columns:
    width: int
    """A row with cells beyond this has shifted."""
    roles: dict[str, int] = field(default_factory=dict)
    phones: dict[int, str] = field(default_factory=dict)
    """The columns of numbers, each with its header."""
    labels: dict[int, int] = field(default_factory=dict)
    """For a column of numbers, the column that says what kind they are."""
    problems: list[str] = field(default_factory=list)


def is_name(cell: str) -> bool:
    return bool(re.search(r"[^\W\d]{2}", cell)) and not re.search(r"\S@\S|(\d\W*){7}", cell)


def is_number(cell: str) -> bool:
    """Whether it was meant as one, though it may be past dialling."""
    digits = sum(map(str.isdigit, cell))
    if digits < 3 or DATE.match(cell):
        return False
    return digits > sum(map(str.isalpha, cell)) or bool(read_phones("", cell)[0])


def header_likeness(row: Row) -> int:
    """How many of its cells are known headers. A title has but one cell, and scores nothing."""
    cells = [cell for cell in row if cell and not re.search(r"\d{3}", cell)]
    known = (bool(_role(cell) or _is_phone(cell) or _words(cell) & NEVER_DIALLED) for cell in cells)
    return sum(known) if len(cells) > 1 else 0


def from_header(header: Row, rows: list[Row]) -> Columns:
    columns = Columns(len(header))
    google: dict[tuple[str, bool], int] = {}
    vague = []
    for index, cell in enumerate(header):
        words = _words(cell)
        if match := _GOOGLE_PHONE.fullmatch(fold(cell).replace("_", " ")):
            google[match[1], match[2] == "value"] = index
        elif role := _role(cell):
            if columns.roles.setdefault(role, index) != index and role != "kind":
                _leave_out(columns, cell, _cells(rows, index), "an earlier one holds the same")
        elif _is_phone(cell):
            if words & PHONE_WORDS or "cell" in map(KIND_WORDS.get, words):
                columns.phones[index] = cell
            else:
                vague.append(index)
        elif words & PHONE_WORDS and not words & NEVER_DIALLED:
            _leave_out(columns, cell, _cells(rows, index), "its numbers may be somebody else's")
    for (number, is_value), index in google.items():
        if is_value:
            columns.phones[index] = ""
            if (number, False) in google:
                columns.labels[index] = google[number, False]
    _settle_vague(columns, vague, header, rows)
    if "kind" in columns.roles and len(columns.phones) == 1 and not google:
        columns.labels = dict.fromkeys(columns.phones, columns.roles["kind"])

    if "prefix" in columns.roles and _cells(rows, index := columns.roles["prefix"]):
        raise HybridError(f'join the column "{tidy(header[index])}" to the numbers that it begins')
    if not columns.phones and "extension" not in columns.roles:
        raise HybridError(
            'no column is headed as one of numbers; head it "Teléfono" or "Extensión"'
        )
    if not columns.roles.keys() & _NAMING:
        unknown = set(range(len(header))).difference(columns.phones, columns.roles.values())
        names = [index for index in unknown if _mostly(map(is_name, _cells(rows, index)))]
        if len(names) != 1:
            raise HybridError('no column is headed as one of names; head it "Nombre"')
        columns.roles["name"] = names[0]
    columns.phones = dict(sorted(columns.phones.items()))
    return columns


def from_cells(rows: list[Row]) -> Columns:
    """With no header, only one column of names and one of numbers leave no room for doubt."""
    rows = [row for row in rows if sum(map(bool, row)) > 1]
    cells = {index: _cells(rows, index) for index in range(max(map(len, rows), default=0))}
    used = {index: column for index, column in cells.items() if 2 * len(column) > len(rows)}
    numbers = [i for i in used if _mostly(map(is_number, used[i])) and not _is_count(used[i])]
    names = [i for i in used if i not in numbers and _mostly(map(is_name, used[i]))]
    if len(names) != 1 or len(numbers) != 1:
        raise HybridError(
            "expected a vCard file, or one column of names and one of numbers;"
            ' for other sheets, add a header such as "Nombre,Celular,Oficina"'
        )
    return Columns(max(used) + 1, {"name": names[0]}, {numbers[0]: ""})


def _settle_vague(columns: Columns, vague: list[int], header: Row, rows: list[Row]) -> None:
    """An "Oficina" may be a room, and a "Número" beside a "Teléfono" may be a badge's."""
    alone = not columns.phones and len(vague) == 1 and "extension" not in columns.roles
    has_phones = bool(columns.phones)
    for index in vague:
        cells, bare = _cells(rows, index), not _words(header[index]) & KIND_WORDS.keys()
        full = _mostly(sum(map(str.isdigit, cell)) >= SHORTEST_FULL_NUMBER for cell in cells)
        if (alone and bare and not _is_count(cells)) or (full and not (bare and has_phones)):
            columns.phones[index] = header[index]
        elif any(map(is_number, cells)):
            _leave_out(columns, header[index], cells, 'to dial it, put "Teléfono" in its header')


def _leave_out(columns: Columns, header: str, cells: list[str], why: str) -> None:
    if cells:
        columns.problems.append(f'the column "{tidy(header)}" is left out: {why}')


def _words(header: str) -> set[str]:
    return set(keywords(header))


def _role(header: str) -> str | None:
    return _ROLES.get(" ".join(word for word in keywords(header) if word not in _FILLERS))


def _is_phone(header: str) -> bool:
    """Every word must be known, since "Teléfono de emergencia" rings somebody else."""
    words = _words(header) - _FILLERS - _QUALIFIERS
    return bool(words) and not words.difference(PHONE_WORDS, KIND_WORDS, _NUMBER_WORDS)


def _cells(rows: list[Row], index: int) -> list[str]:
    return [row[index] for row in rows if index < len(row) and row[index]]


def _is_count(cells: list[str]) -> bool:
    """Whether the column just numbers the rows."""
    return any(cells == [str(n + first) for n in range(len(cells))] for first in (0, 1))


def _mostly(answers: Iterable[bool]) -> bool:
    found = list(islice(answers, ROWS_TO_JUDGE))
    return 2 * sum(found) >= len(found) > 0
