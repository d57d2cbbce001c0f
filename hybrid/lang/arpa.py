"""ARPA files of n-gram models. They run to millions of lines, so these are taken in blocks."""

import bz2
import gzip
import lzma
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from hybrid import storage
from hybrid.accents import composed
from hybrid.arrays import Bools, Floats, Ints, Records
from hybrid.errors import HybridError
from hybrid.lang.language_model import END, START
from hybrid.lang.lexicon import UNKNOWN
from hybrid.lang.ngrams import NEVER, Ngrams, Table
from hybrid.problems import Problems
from hybrid.textfile import ESCAPE, RESERVED_WORDS, read_text, refuse_control

HIGHEST_ORDER = 32
MOST_MISTAKES = 50
MOST_MEGABYTES = 4096
BLOCK_CHARACTERS, BLOCK_LINES = 1 << 18, 1 << 13
_MARKS = {mark.upper(): mark for mark in (START, END, UNKNOWN)}
_HEADING = re.compile(r"\\(data\\|end\\|(\d{1,9})-grams:)[^\S\n]*$", re.MULTILINE)
_PACKERS: dict[str, Callable[..., Any]] = {
    ".gz": partial(gzip.open, compresslevel=2),
    ".bz2": bz2.open,
    ".xz": partial(lzma.open, preset=1),
}


def _fields(block: bytes) -> tuple[Records, Ints]:
    """All the fields, and how many each line has. Toolkits keep Unicode's spaces inside a word."""
    codes = np.frombuffer(block, np.uint8)
    blank = (codes == ord(" ")) | ((codes >= ord("\t")) & (codes <= ord("\r")))
    starts = np.flatnonzero(~blank & np.concatenate([[True], blank[:-1]]))
    before = np.searchsorted(starts, np.flatnonzero(codes == ord("\n")))
    sizes = np.diff(before, prepend=0, append=len(starts))
    return np.fromiter(block.split(), object, len(starts)), sizes


def _numbers(fields: Records) -> Floats:
    """NaN for what is no number."""
    try:
        return np.fromiter(map(float, fields), float, len(fields))
    except ValueError:
        if len(fields) == 1:
            return np.array([np.nan])
        return np.concatenate([_numbers(half) for half in np.array_split(fields, 2)])


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path, self.problems = path, Problems()
        self.vocabulary = {mark.encode(): n for n, mark in enumerate([*_MARKS.values(), *_MARKS])}
        """The marks may be used without being 1-grams."""
        self.tables: dict[int, list[Table]] = defaultdict(list)
        self.found: Counter[int] = Counter()
        self.announced: dict[int, tuple[int, int]] = {}

    def _complain(self, number: int, what: str) -> None:
        self.problems.error(f"{self.path}:{number}", what)
        if len(self.problems.errors) == MOST_MISTAKES:
            raise HybridError(*self.problems.errors, f"{self.path}: the rest is not checked")

    def _word_ids(self, words: Records, well_formed: Bools) -> Ints:
        """-1 for a word that is not among the 1-grams."""
        if words.shape[1] == 1:
            for word in words[well_formed, 0]:
                if word.decode() not in RESERVED_WORDS:
                    self.vocabulary.setdefault(word, len(self.vocabulary))
        numbers = map(self.vocabulary.get, words.ravel().tolist(), repeat(-1))
        return np.fromiter(numbers, np.int32, words.size).reshape(words.shape)

    def entries(self, block: str, first_line: int, order: int) -> None:
        fields, sizes = _fields(composed(block).encode())
        lines = np.flatnonzero(sizes)
        first, sizes = (np.cumsum(sizes) - sizes)[lines], sizes[lines]
        probability, backoff = _numbers(fields[first]), np.zeros(len(lines))
        weighted = sizes == order + 2
        backoff[weighted] = _numbers(fields[first[weighted] + order + 1])
        well_formed = (weighted | (sizes == order + 1)) & (probability < 1e-3) & (backoff < np.inf)
        words = fields.take(first[:, None] + np.arange(1, order + 1), mode="clip")
        ids = self._word_ids(words, well_formed)
        for row in np.flatnonzero(~well_formed | (ids < 0).any(axis=1)):
            what = f"expected a log probability, {order} word(s) and an optional back-off weight"
            if well_formed[row]:
                fault = "is reserved; remove it" if order == 1 else "is not among the 1-grams"
                what = f'"{words[row, ids[row].argmin()].decode()}" {fault}'
            self._complain(first_line + lines[row], what)
        self.found[order] += len(lines)
        weights = (column.clip(NEVER, -NEVER).astype("f4") for column in (probability, backoff))
        self.tables[order].append(Table(ids[well_formed], *(w[well_formed] for w in weights)))

    def header(self, block: str, first_line: int) -> None:
        for number, line in enumerate(block.split("\n"), first_line):
            if size := re.fullmatch(r"ngram\s+(\d{1,9})\s*=\s*(\d{1,18})", line.strip()):
                self.announced[int(size[1])] = number, int(size[2])

    def preamble(self, block: str, first_line: int) -> None:
        if foreign := re.search(r"^[ \t]*[iq]ARPA(?!\S)", block, re.MULTILINE):
            number = first_line + block.count("\n", 0, foreign.start())
            advice = "convert it with compile-lm --text=yes"
            raise HybridError(f"{self.path}:{number}: this is a format of IRSTLM's own; {advice}")

    def read(self, text: str) -> None:
        refuse_control(ESCAPE, self.path, text)
        number, order = 1, None
        for block, heading in _blocks(text):
            if order is None:
                self.preamble(block, number)
            elif order == 0:
                self.header(block, number)
            elif block:
                self.entries(block, number, order)
            number += block.count("\n")
            if order is None:
                order = 0 if heading == "data\\" else None
            elif heading == "end\\":
                return
            elif heading[:1].isdigit() and (order := int(heading.split("-")[0])) > HIGHEST_ORDER:
                self._complain(number, f"the order may be {HIGHEST_ORDER} at most")
                self.problems.raise_errors()
        if order is None:
            raise HybridError(f"{self.path}: not an ARPA language model: it has no \\data\\ line")
        cut = f"{self.path}: the file is cut short: it has no \\end\\ line"
        raise HybridError(*self.problems.errors, cut)

    def _table(self, order: int) -> Table:
        empty = Table(np.empty((0, order), np.int32), np.empty(0, "f4"), np.empty(0, "f4"))
        return Table(*map(np.concatenate, zip(empty, *self.tables.pop(order, []), strict=True)))

    def model(self) -> Ngrams:
        for n, (number, count) in self.announced.items():
            if self.found[n] < count:
                what = f"{count} {n}-grams are announced, but {self.found[n]} follow"
                self.problems.error(f"{self.path}:{number}", what)
        tables = [self._table(order) for order in range(1, max(self.tables, default=1) + 1)]
        words = [word.decode() for word in self.vocabulary]
        listed = {words[number] for number in tables[0].words[:, 0].tolist()}
        # `<S>` becomes `<s>` and so on, unless the model has both.
        small = {big: mark for big, mark in _MARKS.items() if big in listed and mark not in listed}
        if END not in listed and END not in small.values():
            self.problems.error(
                self.path, f"{END} is not among the 1-grams, so no sentence could end"
            )
        self.problems.raise_errors()
        return _of_used_words([small.get(word, word) for word in words], tables)


def _blocks(text: str) -> Iterator[tuple[str, str]]:
    """Runs of whole lines, each with the name of the heading that follows it, if one does."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + BLOCK_CHARACTERS) + 1 or len(text)
        for heading in _HEADING.finditer(text, start, end):
            if not text[text.rfind("\n", 0, heading.start()) + 1 : heading.start()].strip():
                yield text[start : heading.start()], heading[1]
                start = heading.end()
        yield text[start:end], ""
        start = end


def _of_used_words(words: list[str], tables: list[Table]) -> Ngrams:
    used = np.array([word == START for word in words])
    for table in tables:
        used[table.words] = True
    numbers = {word: n for n, word in enumerate(dict.fromkeys(np.array(words, object)[used]))}
    new = np.array([numbers.get(word, -1) for word in words], np.int32)
    for table in tables:
        table.words[:] = new[table.words]
    return Ngrams.from_tables(list(numbers), tables)


def read_arpa(path: Path) -> Ngrams:
    reader = _Reader(path)
    reader.read(read_text(path, MOST_MEGABYTES))
    return reader.model()


def _lines(table: Table, words: Records) -> str:
    """One `%` for the whole table is several times as fast as one for each line."""
    cells = np.column_stack([table.probability, words[table.words], table.backoff])
    shown = np.ones(cells.shape, bool)
    shown[:, -1] = table.backoff != 0
    plain = "%.6f\t" + " ".join(["%s"] * table.words.shape[1])
    layouts = np.array([f"{plain}\n", f"{plain}\t%.6f\n"], object)
    return "".join(layouts[shown[:, -1].astype(int)].tolist()) % tuple(cells[shown].tolist())


def _pieces(ngrams: Ngrams) -> Iterator[str]:
    yield "\\data\\\n"
    yield from (f"ngram {order}={size}\n" for order, size in enumerate(ngrams.sizes, 1))
    words = np.array(ngrams.words, object)
    for order, level in enumerate(ngrams.levels, 1):
        yield f"\n\\{order}-grams:\n"
        for first in range(level.start, level.stop, BLOCK_LINES):
            nodes = slice(first, min(first + BLOCK_LINES, level.stop))
            yield _lines(ngrams.table(order, nodes), words)
    yield "\n\\end\\\n"


def write_arpa(path: Path, ngrams: Ngrams) -> None:
    """Packed if named `.gz`, `.bz2` or `.xz`."""
    packing = _PACKERS.get(path.suffix.lower(), open)
    with storage.replacing(path) as draft, packing(draft, "wb") as file:
        for piece in _pieces(ngrams):
            file.write(piece.encode(errors="backslashreplace"))
