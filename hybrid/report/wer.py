"""Word errors, counted as sclite counts them.

sclite charges 4 for a substitution and 3 for a gap. That is the same as earning 3 for a match and
1 for a substitution, which is the longest common subsequence once each word w is written "$ w w"
(Tiskin's blow-up). So a whole row of the usual table fits in the bits of one integer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hybrid.arrays import Ints

Pair = tuple[str | None, str | None]
"""A word said and the word heard for it; None is the gap of an insertion or a deletion."""

ROWS_AT_ONCE = 256


def _rows(row: int, words: Sequence[str], places: dict[str, int], columns: int) -> list[int]:
    """`row` and the one after each word, by Hyyrö's bit-parallel recurrence.

    A row has three bits a column, and what is earned up to a column is the number of zeros there.
    """
    ones = (1 << 3 * columns) - 1
    dollars, rows = ones // 0b111, [row & ones]
    for word in words:
        row, same = rows[-1], places.get(word, 0)
        for matches in (dollars, same, same):
            hits = row & matches
            row = (row + hits) | (row ^ hits)
        rows.append(row & ones)
    return rows


def _pairs_backwards(reference: Sequence[str], hypothesis: Sequence[str]) -> Iterator[Pair]:
    """Only the first row of each block is kept, and the rest are made again on the way back."""
    places: dict[str, int] = {}
    for column, word in enumerate(hypothesis):
        places[word] = places.get(word, 0) | 0b110 << 3 * column
    i, j = len(reference), len(hypothesis)
    first_rows = [-1]
    for end in range(ROWS_AT_ONCE, i, ROWS_AT_ONCE):
        first_rows.append(_rows(first_rows[-1], reference[end - ROWS_AT_ONCE : end], places, j)[-1])
    while i and j:
        start = (len(first_rows) - 1) * ROWS_AT_ONCE
        rows = _rows(first_rows.pop(), reference[start:i], places, j)
        while i > start and j:
            said, heard, row = reference[i - 1], hypothesis[j - 1], rows[i - start]
            if said == heard or _earned(row, j) == _earned(rows[i - start - 1], j - 1) + 1:
                i, j = i - 1, j - 1
                yield said, heard
            elif row >> 3 * (j - 1) & 0b111 == 0b111:
                j -= 1
                yield None, heard
            else:
                i -= 1
                yield said, None
    yield from ((said, None) for said in reversed(reference[:i]))
    yield from ((None, heard) for heard in reversed(hypothesis[:j]))


def _earned(row: int, columns: int) -> int:
    return 3 * columns - (row & (1 << 3 * columns) - 1).bit_count()


def aligned_pairs(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Pair]:
    """The alignment that sclite picks.

    Alignments of equal cost may differ in their errors, so the order of preference matters, and
    kaldialign's is not sclite's: from the end, a pair, then an insertion, then a deletion.
    """
    return list(_pairs_backwards(reference, hypothesis))[::-1]


@lru_cache(1 << 14)
def word_errors(reference: tuple[str, ...], hypothesis: tuple[str, ...]) -> int:
    """Substitutions, deletions and insertions together."""
    return sum(said != heard for said, heard in _pairs_backwards(reference, hypothesis))


@dataclass(frozen=True)
class Errors:
    """The errors and the reference words of each utterance."""

    errors: Ints
    words: Ints

    @classmethod
    def between(
        cls, references: Sequence[Sequence[str]], hypotheses: Sequence[Sequence[str]]
    ) -> "Errors":
        pairs = zip(references, hypotheses, strict=True)
        errors = [word_errors(tuple(said), tuple(heard)) for said, heard in pairs]
        return cls(np.array(errors), np.array([len(words) for words in references]))

    @property
    def percent(self) -> float:
        return 100 * int(self.errors.sum()) / max(int(self.words.sum()), 1)

    def by_sentence(self) -> "Errors":
        """Each utterance as one unit, right or wrong."""
        return Errors(np.minimum(self.errors, 1), np.ones_like(self.words))
