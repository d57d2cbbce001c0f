"""What search knows of an acoustic model: a log-likelihood for each pdf and frame of a block."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from hybrid.arrays import Floats, Ints, index, kernel
from hybrid.search.densities import log_density, room_for_terms
from hybrid.search.lanes import WIDTH, store


class Scores(NamedTuple):
    """A network's table of log-likelihoods, or a way to work out a GMM's on demand.

    Search asks for few of the pdfs, and one that it wants now it mostly wants in the next frames
    too. So a GMM's are worked out for a window of frames that starts at the one asked for.
    """

    frames: int
    table: Floats
    """(frames, pdfs), or empty if the fields below stand in for it."""
    columns: Floats
    """(dim, frames + WIDTH)"""
    weights: Floats
    """(terms, 2 dim + 1 or more)"""
    first_term: Ints
    """(pdfs + 1,)"""
    windows: Floats
    """(pdfs, WIDTH)"""
    starts: Ints
    """(pdfs,): the first frame of each window."""
    terms: Floats

    @classmethod
    def on_demand(
        cls, frames: Floats, weights: Floats, first_term: Ints, most_terms: int
    ) -> "Scores":
        (count, dim), pdfs = frames.shape, len(first_term) - 1
        columns = np.zeros((dim, count + WIDTH), np.float32)
        columns[:, :count] = frames.T
        windows, starts = np.empty((pdfs, WIDTH), np.float32), np.full(pdfs, -WIDTH, np.int32)
        terms = room_for_terms(most_terms)
        return cls(count, _NO_ROWS, columns, weights, first_term, windows, starts, terms)

    @classmethod
    def known(cls, table: Floats) -> "Scores":
        rest = _NO_ROWS, _NO_ROWS, _NO_NUMBERS, _NO_ROWS, _NO_NUMBERS, _NO_ROWS
        return cls(len(table), np.ascontiguousarray(table, np.float32), *rest)

    def whole_table(self) -> Floats:
        if not len(self.windows):
            return self.table
        _fill(self, table := np.empty((self.frames, len(self.windows)), np.float32))
        return table


_NO_ROWS, _NO_NUMBERS = np.empty((0, 0), np.float32), np.empty(0, np.int32)


class AcousticModel(Protocol):
    def scores(self, frames: Floats) -> Iterator[Scores]:
        """The scores of one utterance, block by block."""


@kernel
def log_likelihood(scores: Scores, t: int, pdf: int) -> float:
    p = index(pdf)
    if len(scores.table):
        return scores.table[index(t), p]
    if index(t - scores.starts[p]) >= WIDTH:
        weights = scores.weights[scores.first_term[pdf] : scores.first_term[pdf + 1]]
        store(scores.windows[p], 0, log_density(weights, scores.columns, t, scores.terms)[0])
        scores.starts[p] = t
    return scores.windows[p, index(t - scores.starts[p])]


@kernel
def _fill(scores: Scores, table: Floats) -> None:
    for t in range(len(table)):
        for pdf in range(table.shape[1]):
            table[t, pdf] = log_likelihood(scores, t, pdf)
