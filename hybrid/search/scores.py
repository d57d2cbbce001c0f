"""What search knows of an acoustic model: a log-likelihood for each pdf and frame of a block."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from hybrid.arrays import Floats, Ints, kernel
from hybrid.search.lanes import WIDTH, larger, load, store, zeros

GROUP = WIDTH
"""Frames worked out at once: a pdf that is wanted now is mostly wanted in the next frames too."""
FAINTEST = np.float32(-20)


class Scores(NamedTuple):
    """A table of log-likelihoods, and a way to work out those that it lacks.

    A network fills the table at once. A GMM leaves it to be filled on demand, because search asks
    for few of the pdfs: log p(x | pdf) = log Σ exp(weights[m] · [x, x², 1]) over its terms m.
    """

    frames: int
    table: Floats
    """(frames, pdfs), NaN where not yet known. If shorter, it holds the latest group."""
    groups: Floats
    """(groups, dim, GROUP): the frames, side by side."""
    weights: Floats
    """(terms, 2 dim + 1 or more)"""
    first_term: Ints
    """(pdfs + 1,)"""
    terms: Floats
    """(most terms of a pdf + 3, GROUP): room to work in."""

    @classmethod
    def on_demand(
        cls, frames: Floats, weights: Floats, first_term: Ints, most_terms: int
    ) -> "Scores":
        count, dim = frames.shape
        padded = np.zeros((count + -count % GROUP, dim), np.float32)
        padded[:count] = frames
        groups = np.ascontiguousarray(padded.reshape(-1, GROUP, dim).transpose(0, 2, 1))
        table = np.full((GROUP, len(first_term) - 1), np.nan, np.float32)
        terms = np.empty((most_terms + 3, GROUP), np.float32)
        return cls(count, table, groups, weights, first_term, terms)

    @classmethod
    def known(cls, table: Floats) -> "Scores":
        return cls(len(table), np.ascontiguousarray(table, np.float32), *_NOTHING)

    def remembering(self) -> "Scores":
        """With room for every frame, for several searches to share the work."""
        if not len(self.groups):
            return self
        return self._replace(table=np.full((self.frames, self.table.shape[1]), np.nan, "f4"))


_NOTHING = (
    np.empty((0, 0, 0), "f4"),
    np.empty((0, 0), "f4"),
    np.zeros(1, "i4"),
    np.empty((0, 0), "f4"),
)


class AcousticModel(Protocol):
    def scores(self, frames: Floats) -> Iterator[Scores]:
        """The scores of one utterance, block by block."""


@kernel
def fading_exp(x: Any) -> Any:
    """exp(x) for -20 ≤ x ≤ 0, to about 1e-5, as exp(x / 256) ** 256: of a float32, or of lanes."""
    small = x * np.float32(1 / 256)
    y = np.float32(1) + small + np.float32(0.5) * small * small
    for _ in range(8):
        y *= y
    return y


@kernel
def table_row(scores: Scores, t: int) -> int:
    """The row of the table that serves frame `t`. Frames must come in order."""
    if t % GROUP == 0 and len(scores.table) < scores.frames:
        scores.table[:] = np.nan
    return t % len(scores.table)


@kernel
def _find_terms(weights: Floats, group: Floats, terms: Floats) -> None:
    """Four at a time, so that the processor has enough to do while it waits for each sum."""
    dim, last = len(group), len(weights) - 1
    for m in range(0, len(weights), 4):
        w0, w1 = weights[m], weights[min(m + 1, last)]
        w2, w3 = weights[min(m + 2, last)], weights[min(m + 3, last)]
        a = b = c = d = zeros()
        for i in range(np.uintp(dim)):
            x, j = load(group, i), i + np.uintp(dim)
            a, b = a + x * (w0[i] + x * w0[j]), b + x * (w1[i] + x * w1[j])
            c, d = c + x * (w2[i] + x * w2[j]), d + x * (w3[i] + x * w3[j])
        store(terms, m, a + w0[2 * dim])
        store(terms, m + 1, b + w1[2 * dim])
        store(terms, m + 2, c + w2[2 * dim])
        store(terms, m + 3, d + w3[2 * dim])


@kernel
def work_out(scores: Scores, t: int, pdf: int) -> None:
    """Fills in `pdf` for the group of frames around `t`."""
    weights, terms = (
        scores.weights[scores.first_term[pdf] : scores.first_term[pdf + 1]],
        scores.terms,
    )
    _find_terms(weights, scores.groups[t // GROUP], terms)
    largest, total = load(terms, 0), zeros()
    for m in range(len(weights)):
        largest = larger(load(terms, m), largest)
    for m in range(len(weights)):
        total += fading_exp(larger(load(terms, m) - largest, FAINTEST))
    store(terms, 0, largest)
    store(terms, 1, total)
    first = t - t % GROUP
    row = 0 if len(scores.table) < scores.frames else first
    for k in range(min(GROUP, scores.frames - first)):
        scores.table[row + k, pdf] = terms[0, k] + np.log(terms[1, k])
