"""What search knows of an acoustic model: a log-likelihood for each pdf and frame of a block."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from hybrid.arrays import Floats, Ints, kernel

NEGLIGIBLE = np.float32(-12)
"""A term this far below the largest adds nothing to a log-sum-exp."""


class Scores(NamedTuple):
    """A table of log-likelihoods, and a way to work out those that it lacks.

    A network fills the table at once. A GMM leaves it to be filled on demand, because search asks
    for few of the pdfs: log p(t | pdf) = log Σ exp(weights[m] · inputs[t]) over the pdf's terms m.
    """

    table: Floats
    """(frames, pdfs), NaN where not yet known. With one row, it remembers only the latest frame."""
    inputs: Floats
    """(frames, width)"""
    weights: Floats
    """(terms, width)"""
    first_term: Ints
    """(pdfs + 1,)"""

    @classmethod
    def known(cls, table: Floats) -> "Scores":
        nothing = np.empty((len(table), 0), np.float32)
        return cls(np.ascontiguousarray(table, np.float32), nothing, nothing, np.zeros(1, np.int32))

    def remembering(self) -> "Scores":
        """With room for every frame, for several searches to share the work."""
        if not self.inputs.shape[1]:
            return self
        return self._replace(table=np.full((len(self.inputs), self.table.shape[1]), np.nan, "f4"))


class AcousticModel(Protocol):
    def scores(self, frames: Floats) -> Iterator[Scores]:
        """The scores of one utterance, block by block."""


@kernel
def dot(a: Floats, b: Floats) -> np.float32:
    total = np.float32(0)
    for d in range(len(a)):
        total += a[d] * b[d]
    return total


@kernel
def table_row(scores: Scores, t: int) -> int:
    """The row of the table that serves frame `t`."""
    if len(scores.table) == len(scores.inputs):
        return t
    scores.table[0] = np.nan
    return 0


@kernel
def work_out(scores: Scores, t: int, pdf: int) -> float:
    """A log-sum-exp in one sweep: `total` is kept relative to the largest term so far."""
    largest, total = np.float32(-np.inf), np.float32(0)
    for m in range(scores.first_term[pdf], scores.first_term[pdf + 1]):
        term = dot(scores.weights[m], scores.inputs[t])
        if term > largest:
            largest, total = term, total * np.exp(largest - term) + np.float32(1)
        elif term - largest > NEGLIGIBLE:
            total += np.exp(term - largest)
    return largest + np.log(total)
