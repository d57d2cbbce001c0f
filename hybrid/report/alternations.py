"""sclite's alignment of transcripts that offer choices.

The table has a row for each word of the reference and a column for each of the hypothesis, and a
word may follow several others. Each cell carries its own counts, so no row is kept for a way back.
Costs are float32 as sclite's are, because their rounding settles ties.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import count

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
def _cheapest(rows: Records, columns: Ints, start: int, stop: int) -> tuple[np.float32, int, int]:
    """The cost and place of the first cheapest cell in `columns[start:stop]` of any row."""
    cost, row, column = NEVER, 0, 0
    for i in range(len(rows)):
        for k in range(start, stop):
            if rows[i, columns[k]]["cost"] < cost:
                cost, row, column = rows[i, columns[k]]["cost"], i, columns[k]
    return cost, row, column


@kernel
def _fill_row(
    row: Records, above: Records, said: int, words: Ints, bounds: Ints, before: Ints, every: Ints
) -> None:
    """Fills `row` (1, columns) for the word `said`, from those of the words it may follow."""
    for j in range(0 if len(above) else 1, len(words)):
        heard, start, stop = words[j], bounds[j], bounds[j + 1]
        pair, pair_row, pair_column = _cheapest(above, before, start, stop)
        deletion, deletion_row, _ = _cheapest(above, every, j, j + 1)
        insertion, _, insertion_column = _cheapest(row, before, start, stop)
        same = said == heard and said != NO_WORD
        pair += np.float32(0) if same else SUBSTITUTION
        deletion += SKIP if said == NO_WORD else GAP
        insertion += SKIP if heard == NO_WORD else GAP
        if pair <= deletion and pair <= insertion:
            row[0, j] = above[pair_row, pair_column]
            row[0, j]["correct"] += same
            row[0, j]["substitutions"] += not same
        elif deletion < insertion:
            row[0, j] = above[deletion_row, j]
            row[0, j]["deletions"] += said != NO_WORD
        else:
            row[0, j] = row[0, insertion_column]
            row[0, j]["insertions"] += heard != NO_WORD
        row[0, j]["cost"] = min(pair, deletion, insertion)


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

    first = next_row(np.empty((0, len(every)), CELL), NO_WORD)
    ends = follow(first, reference)[:, columns.last].ravel()
    return ends[ends["cost"].argmin()].item()[1:]
