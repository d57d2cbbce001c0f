"""What search knows of an acoustic model: a log-likelihood for each pdf and frame of a block."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from hybrid.arrays import Floats, Ints, kernel

GROUP = 4
"""Frames worked out at once: a pdf that is wanted now is mostly wanted in the next frames too."""


class Scores(NamedTuple):
    """A table of log-likelihoods, and a way to work out those that it lacks.

    A network fills the table at once. A GMM leaves it to be filled on demand, because search asks
    for few of the pdfs: log p(t | pdf) = log Σ exp(weights[m] · inputs[t]) over the pdf's terms m.
    """

    table: Floats
    """(frames, pdfs), NaN where not yet known. If shorter, it holds the latest group."""
    inputs: Floats
    """(frames, width)"""
    weights: Floats
    """(terms, width)"""
    first_term: Ints
    """(pdfs + 1,)"""
    terms: Floats
    """(GROUP, most terms of a pdf): room to work in."""

    @classmethod
    def on_demand(
        cls, inputs: Floats, weights: Floats, first_term: Ints, most_terms: int
    ) -> "Scores":
        table = np.full((GROUP, len(first_term) - 1), np.nan, np.float32)
        return cls(table, inputs, weights, first_term, np.empty((GROUP, most_terms), np.float32))

    @classmethod
    def known(cls, table: Floats) -> "Scores":
        nothing = np.empty((len(table), 0), np.float32)
        table = np.ascontiguousarray(table, np.float32)
        return cls(table, nothing, nothing, np.zeros(1, np.int32), nothing)

    def remembering(self) -> "Scores":
        """With room for every frame, for several searches to share the work."""
        if not self.inputs.shape[1]:
            return self
        return self._replace(table=np.full((len(self.inputs), self.table.shape[1]), np.nan, "f4"))


class AcousticModel(Protocol):
    def scores(self, frames: Floats) -> Iterator[Scores]:
        """The scores of one utterance, block by block."""


@kernel
def _fading_exp(x: np.float32) -> np.float32:
    """exp(x) for x ≤ 0, to about 1e-5, as exp(x / 256) ** 256. It has no branch and no call."""
    small = max(x, np.float32(-20)) / np.float32(256)
    y = np.float32(1) + small + np.float32(0.5) * small * small
    for _ in range(8):
        y *= y
    return y


@kernel
def exponentiate(terms: Floats) -> tuple[np.float32, np.float32]:
    """Turns log terms into terms relative to the largest. Gives their log-sum-exp and new sum."""
    largest, total = terms[0], np.float32(0)
    for m in range(len(terms)):
        largest = terms[m] if terms[m] > largest else largest
    for m in range(len(terms)):
        terms[m] = _fading_exp(terms[m] - largest)
        total += terms[m]
    return largest + np.log(total), total


@kernel
def table_row(scores: Scores, t: int) -> int:
    """The row of the table that serves frame `t`. Frames must come in order."""
    if t % GROUP == 0 and len(scores.table) < len(scores.inputs):
        scores.table[:] = np.nan
    return t % len(scores.table)


@kernel
def group_terms(weights: Floats, inputs: Floats, terms: Floats) -> None:
    """terms[k, m] = weights[m] · inputs[k] for up to GROUP inputs, reading each weight once."""
    last = len(inputs) - 1
    x0, x1, x2, x3 = inputs[0], inputs[min(1, last)], inputs[min(2, last)], inputs[last]
    for m in range(len(weights)):
        a = b = c = d = np.float32(0)
        for i in range(weights.shape[1]):
            w = weights[m, i]
            a, b, c, d = a + w * x0[i], b + w * x1[i], c + w * x2[i], d + w * x3[i]
        terms[0, m], terms[1, m], terms[2, m], terms[3, m] = a, b, c, d


@kernel
def work_out(scores: Scores, t: int, pdf: int) -> None:
    """Fills in `pdf` for the group of frames around `t`."""
    first = t - t % GROUP
    inputs = scores.inputs[first : first + GROUP]
    weights = scores.weights[scores.first_term[pdf] : scores.first_term[pdf + 1]]
    group_terms(weights, inputs, scores.terms)
    row = 0 if len(scores.table) < len(scores.inputs) else first
    for k in range(len(inputs)):
        scores.table[row + k, pdf] = exponentiate(scores.terms[k, : len(weights)])[0]
