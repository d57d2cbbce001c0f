"""Diagonal-covariance Gaussian mixtures, one for each pdf."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hybrid.arrays import Floats, Ints, kernel, owners
from hybrid.search.lanes import WIDTH
from hybrid.search.scores import Scores

BLOCK_FRAMES = 2000


def padded_width(dim: int) -> int:
    """Rows are padded to whole lanes."""
    return -(-(2 * dim + 1) // WIDTH) * WIDTH


@kernel
def expand(frames: Floats, rows: Floats) -> None:
    """Writes [x, x², 1] for each frame: what a Gaussian's log-density is linear in."""
    dim = frames.shape[1]
    for t in range(len(frames)):
        squares = rows[t, dim:]
        for d in range(dim):
            rows[t, d], squares[d] = frames[t, d], frames[t, d] ** 2
        rows[t, 2 * dim] = 1


@dataclass(frozen=True, eq=False)
class DiagGmm:
    first_gaussian: Ints
    """(pdfs + 1,): the Gaussians of a pdf are consecutive."""
    weights: Floats
    """(gaussians,)"""
    means: Floats
    variances: Floats
    """(gaussians, dim)"""

    @classmethod
    def flat(cls, pdfs: int, frames: Floats) -> "DiagGmm":
        """The same Gaussian, that of `frames`, for every pdf."""
        mean, variance = frames.mean(axis=0), np.maximum(frames.var(axis=0), 1e-6)
        first = np.arange(pdfs + 1, dtype=np.int32)
        return cls(
            first, np.ones(pdfs, "f4"), np.tile(mean, (pdfs, 1)), np.tile(variance, (pdfs, 1))
        )

    @property
    def dim(self) -> int:
        return self.means.shape[1]

    @cached_property
    def largest_size(self) -> int:
        return int(self.sizes.max())

    @property
    def sizes(self) -> Ints:
        return np.diff(self.first_gaussian)

    @cached_property
    def pdf_of_gaussian(self) -> Ints:
        return owners(self.sizes)

    def sum_by_pdf(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.first_gaussian[:-1])

    @cached_property
    def natural(self) -> Floats:
        """Rows [μ/σ², -1/2σ², constant] such that log(weight · N(x; μ, σ²)) = row · [x, x², 1]."""
        dim, scaled = self.dim, self.means / self.variances
        rows = np.zeros((len(self.weights), padded_width(dim)), np.float32)
        rows[:, :dim], rows[:, dim : 2 * dim] = scaled, -0.5 / self.variances
        normaliser = np.log(2 * np.pi * self.variances) + self.means * scaled
        rows[:, 2 * dim] = np.log(self.weights) - 0.5 * normaliser.sum(axis=1)
        return rows

    def scores(self, frames: Floats) -> Iterator[Scores]:
        for start in range(0, len(frames), BLOCK_FRAMES):
            block = frames[start : start + BLOCK_FRAMES]
            yield Scores.on_demand(block, self.natural, self.first_gaussian, self.largest_size)
