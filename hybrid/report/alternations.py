"""sclite's alignment of transcripts that offer choices.

The table has a row for each word of the reference and a column for each of the hypothesis, and a
word may follow several others. Each cell carries its own counts, so no row is kept for a way back.
Costs are float32 as sclite's are, because their rounding settles ties.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from hybrid.arrays import Ints, Records, bounds_of, kernel
from hybrid.report.markup import NOTHING, Alternation, Wording

SUBSTITUTION, GAP, SKIP, NEVER = map(np.float32, (4, 3, 0.001, np.inf))
NO_WORD = 0
COUNTS = ["correct", "substitutions", "deletions", "insertions"]
CELL = np.dtype([("cost", np.float32), *((name, np.int32) for name in COUNTS)])


@dataclass(frozen=True)
class _Columns:
    """Column 0 is the start, and column j may follow `before[bounds[j] : bounds[j + 1]]`."""

    words: Ints
    bounds: Ints
    before: Ints
    last: list[int]


def _columns(hypothesis: Wording, ids: dict[str, int]) -> _Columns:
    words, sizes, before = [NO_WORD], [0], list[int]()

    def follow(ends: list[int], wording: Wording) -> list[int]:
        for item in wording:
            if isinstance(item, Alternation):
                ends = [end for choice in item.choices for end in follow(ends, choice)]
            else:
                words.append(ids[item])
                sizes.append(len(ends))
                before.extend(ends)
                ends = [len(words) - 1]
        return ends

    last = follow([0], hypothesis)
    return _Columns(np.array(words), bounds_of(sizes), np.array(before, np.int64), last)


@kernel
def _cheapest(rows: Records, columns: Ints, start: int, stop: int) -> Any:
    """The first cheapest cell in `columns[start:stop]` of any row."""
    best = rows[0, columns[start]]
    for i in range(len(rows)):
        for k in range(start, stop):
            if rows[i, columns[k]].cost < best.cost:
                best = rows[i, columns[k]]
    return best


@kernel
def _extend(
    cell: Any, source: Any, cost: np.float32, counts: tuple[bool, bool, bool, bool]
) -> None:
    cell.cost = cost
    cell.correct = source.correct + counts[0]
    cell.substitutions = source.substitutions + counts[1]
    cell.deletions = source.deletions + counts[2]
    cell.insertions = source.insertions + counts[3]


@kernel
def _fill_row(
    row: Records, above: Records, said: int, words: Ints, bounds: Ints, before: Ints, every: Ints
) -> None:
    """Fills `row` (1, columns) for the word `said`, from those of the words it may follow."""
    deleting = SKIP if said == NO_WORD else GAP
    up = _cheapest(above, every, 0, 1)
    _extend(row[0, 0], up, up.cost + deleting, (False, False, said != NO_WORD, False))
    for j in range(1, len(words)):
        heard, start, stop = words[j], bounds[j], bounds[j + 1]
        if len(above) == 1 and before[start] == j - 1:
            diagonal, up, left = above[0, j - 1], above[0, j], row[0, j - 1]
        else:
            diagonal = _cheapest(above, before, start, stop)
            up = _cheapest(above, every, j, j + 1)
            left = _cheapest(row, before, start, stop)
        same = said == heard and said != NO_WORD
        pair = diagonal.cost + (np.float32(0) if same else SUBSTITUTION)
        deletion = up.cost + deleting
        insertion = left.cost + (SKIP if heard == NO_WORD else GAP)
        if pair <= deletion and pair <= insertion:
            _extend(row[0, j], diagonal, pair, (same, not same, False, False))
        elif deletion < insertion:
            _extend(row[0, j], up, deletion, (False, False, said != NO_WORD, False))
        else:
            _extend(row[0, j], left, insertion, (False, False, False, heard != NO_WORD))


def cheapest_edits(reference: Wording, hypothesis: Wording) -> tuple[int, ...]:
    """The COUNTS of the best alignment of any reading of one with any reading of the other."""
    ids = defaultdict(count(1).__next__, {NOTHING: NO_WORD})
    columns = _columns(hypothesis, ids)
    every = np.arange(len(columns.words))

    def next_row(above: Records, said: int) -> Records:
        row = np.zeros((1, len(every)), CELL)
        _fill_row(row, above, said, columns.words, columns.bounds, columns.before, every)
        return row

    def follow(rows: Records, wording: Wording) -> Records:
        for item in wording:
            if isinstance(item, Alternation):
                rows = np.concatenate([follow(rows, choice) for choice in item.choices])
            else:
                rows = next_row(rows, ids[item])
        return rows

    # Above the first row, only the corner can be reached, and stepping down from it is free.
    edge = np.zeros((1, len(every)), CELL)
    edge["cost"], edge["cost"][0, 0] = NEVER, -SKIP
    first = next_row(edge, NO_WORD)
    ends = follow(first, reference)[:, columns.last].ravel()
    return ends[ends["cost"].argmin()].item()[1:]
