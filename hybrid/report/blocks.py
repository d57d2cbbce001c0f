"""What a page is made of. A section is a list of these blocks, and knows no HTML."""

import csv
import io
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

Cell = str | float | None
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[-=+@])""")
"""Where a spreadsheet could start one. In much of the world it splits cells at semicolons."""


def data_uri(kind: str, contents: bytes) -> str:
    return f"data:{kind};base64,{b64encode(contents).decode()}"


@dataclass(frozen=True)
class Heading:
    text: str


class Prose:
    def __init__(self, *paragraphs: str) -> None:
        self.paragraphs = paragraphs


@dataclass(frozen=True)
class Listing:
    """Lines as a command printed them, folded away."""

    title: str
    lines: Sequence[str]


@dataclass(frozen=True)
class Table:
    name: str
    """Of the file that it is saved as."""
    caption: str
    rows: Sequence[Mapping[str, Cell]]
    """Cells by heading. A row may lack some of the headings."""
    decimals: Mapping[str, int] = field(default_factory=dict)
    """By heading, for floats that are not shown with two."""
    shown: int | None = None
    """The rows on the page, if not all. The CSV has every one."""
    hidden: Sequence[str] = ()
    """The headings of columns that only the CSV has."""
    marked: Cell = None
    """The first cell of a row to set in bold."""

    @property
    def headings(self) -> list[str]:
        return list(dict.fromkeys(heading for row in self.rows for heading in row))

    @property
    def numeric(self) -> list[str]:
        return [h for h in self.headings if not any(isinstance(r.get(h), str) for r in self.rows)]

    def text(self, heading: str, cell: Cell) -> str:
        if isinstance(cell, float):
            return f"{cell:,.{self.decimals.get(heading, 2)}f}"
        return f"{cell:,}" if isinstance(cell, int) else "–" if cell is None else cell

    def csv(self) -> bytes:
        """With the byte-order mark by which Excel knows UTF-8, and no text that it would run."""

        def stored(cell: Cell) -> Cell:
            if isinstance(cell, str):
                return _FORMULA.sub(r"\1'", cell)
            return cell and round(cell, 4)

        headings, file = self.headings, io.StringIO()
        writer = csv.writer(file)
        writer.writerow(map(stored, headings))
        writer.writerows([stored(row.get(heading)) for heading in headings] for row in self.rows)
        return file.getvalue().encode("utf-8-sig")


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    svg: str
    small: bool = False


@dataclass(frozen=True)
class Example:
    """An utterance to read, see and hear."""

    title: str
    details: str
    pairs: Sequence[tuple[str | None, str | None]]
    note: str = ""
    picture: Figure | None = None
    mp3: bytes = b""


Block = Heading | Prose | Listing | Table | Figure | Example


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
