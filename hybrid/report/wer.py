"""Word errors, counted as sclite counts them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hybrid.arrays import Ints

SUBSTITUTION, GAP = 4, 3


@lru_cache(1 << 14)
def word_errors(reference: tuple[str, ...], hypothesis: tuple[str, ...]) -> int:
    """Substitutions, deletions and insertions, in the alignment that sclite picks.

    Alignments of equal cost may differ in their errors, so the order of preference matters, and
    kaldialign's is not sclite's.
    """
    differ = np.array(reference, str)[:, None] != np.array(hypothesis, str)
    gaps = GAP * np.arange(len(hypothesis) + 1, dtype=np.int32)
    costs = np.tile(gaps, (len(reference) + 1, 1))
    for i, row in enumerate(differ):
        best = costs[i] + GAP
        best[1:] = np.minimum(best[1:], costs[i, :-1] + SUBSTITUTION * row)
        costs[i + 1] = np.minimum.accumulate(best - gaps) + gaps
    errors, i, j = 0, len(reference), len(hypothesis)
    while i and j:
        if costs[i, j] == costs[i - 1, j - 1] + SUBSTITUTION * differ[i - 1, j - 1]:
            errors, i, j = errors + int(differ[i - 1, j - 1]), i - 1, j - 1
        elif costs[i, j] == costs[i, j - 1] + GAP:
            errors, j = errors + 1, j - 1
        else:
            errors, i = errors + 1, i - 1
    return errors + i + j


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
