"""Errors by kind."""

from collections.abc import Iterable
from typing import NamedTuple, TypeGuard

from hybrid.report.markup import NOTHING, Alternation, Wording
from hybrid.report.wer import aligned_pairs


class Edits(NamedTuple):
    correct: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def said(self) -> int:
        """The length of the reference, by the choices that were aligned."""
        return self.correct + self.substitutions + self.deletions


def total(edits: Iterable[Edits]) -> Edits:
    return Edits(*map(sum, zip(*edits, strict=True)))


def _is_plain(wording: Wording) -> TypeGuard[list[str]]:
    return NOTHING not in wording and Alternation not in map(type, wording)


def edits_between(reference: Wording, hypothesis: Wording) -> Edits:
    if not (_is_plain(reference) and _is_plain(hypothesis)):
        from hybrid.report.alternations import cheapest_edits

        return Edits(*cheapest_edits(reference, hypothesis))
    if reference == hypothesis:
        return Edits(len(reference))
    pairs = aligned_pairs(reference, hypothesis)
    correct = sum(said == heard for said, heard in pairs)
    deletions, insertions = len(pairs) - len(hypothesis), len(pairs) - len(reference)
    return Edits(correct, len(reference) - correct - deletions, deletions, insertions)
