"""The E-step: how aligned frames divide among the Gaussians of their pdfs, and sums over that."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hybrid.arrays import Floats, Ints, kernel
from hybrid.gmm.mixtures import DiagGmm, expand_frame
from hybrid.search.scores import fading_exp

FAINT = 1e-3
"""A Gaussian with a smaller share of a frame is left out of the sums."""


class _Mixtures(NamedTuple):
    natural: Floats
    first_gaussian: Ints
    expanded: Floats
    """Room for one frame as [x, x², 1]."""
    shares: Floats
    """Room for one frame's posteriors."""

    @classmethod
    def of(cls, gmm: DiagGmm) -> "_Mixtures":
        expanded, shares = np.zeros_like(gmm.natural[0]), np.empty(gmm.largest_size, np.float32)
        return cls(gmm.natural, gmm.first_gaussian, expanded, shares)


@kernel
def _posteriors(mixtures: _Mixtures, frame: Floats, pdf: int) -> tuple[int, int, float]:
    """Sets `shares` to γ = p(m | frame). Gives the first m, their number, and log p(frame)."""
    first = mixtures.first_gaussian[pdf]
    shares = mixtures.shares[: mixtures.first_gaussian[pdf + 1] - first]
    expand_frame(frame, mixtures.expanded)
    largest, total = np.float32(-np.inf), np.float32(0)
    for m in range(len(shares)):
        term = np.float32(0)
        for i in range(len(mixtures.expanded)):
            term += mixtures.natural[first + m, i] * mixtures.expanded[i]
        shares[m], largest = term, max(largest, term)
    for m in range(len(shares)):
        shares[m] = fading_exp(shares[m] - largest)
        total += shares[m]
    for m in range(len(shares)):
        shares[m] /= total
    return first, len(shares), largest + np.log(total)


@kernel
def _add_scaled(target: Floats, scale: float, source: Floats) -> None:
    for d in range(len(target)):
        target[d] += scale * source[d]


@kernel
def _accumulate(
    mixtures: _Mixtures, frames: Floats, pdfs: Ints, summed: Floats, moments: Floats
) -> float:
    log_likelihood = 0.0
    for t in range(len(frames)):
        if pdfs[t] >= 0:
            first, size, score = _posteriors(mixtures, frames[t], pdfs[t])
            log_likelihood += score
            expand_frame(summed[t], mixtures.expanded)
            for m in range(size):
                if mixtures.shares[m] > FAINT:
                    _add_scaled(moments[first + m], mixtures.shares[m], mixtures.expanded)
    return log_likelihood


@kernel
def _average_natural(mixtures: _Mixtures, frames: Floats, pdfs: Ints, rows: Floats) -> None:
    for t in range(len(frames)):
        first, size, _ = _posteriors(mixtures, frames[t], pdfs[t])
        for m in range(size):
            if mixtures.shares[m] > FAINT:
                _add_scaled(rows[t], mixtures.shares[m], mixtures.natural[first + m])


@dataclass(frozen=True)
class GmmStats:
    moments: Floats
    """(gaussians, padded width): Σ γ [x, x², 1]."""
    dim: int
    log_likelihood: float

    def __add__(self, other: "GmmStats") -> "GmmStats":
        total = self.log_likelihood + other.log_likelihood
        return GmmStats(self.moments + other.moments, self.dim, total)

    @property
    def counts(self) -> Floats:
        return self.moments[:, 2 * self.dim]

    @property
    def sums(self) -> Floats:
        return self.moments[:, : self.dim]

    @property
    def squares(self) -> Floats:
        return self.moments[:, self.dim : 2 * self.dim]


def accumulate(gmm: DiagGmm, frames: Floats, pdfs: Ints, summed: Floats | None = None) -> GmmStats:
    """Sufficient statistics of `frames` (frames, dim) under `pdfs` (frames,); -1 skips a frame.

    Given `summed`, the posteriors still come from `frames`, but the sums are of these.
    """
    moments = np.zeros_like(gmm.natural)
    summed = frames if summed is None else summed
    return GmmStats(moments, gmm.dim, _accumulate(_Mixtures.of(gmm), frames, pdfs, summed, moments))


def expected_parameters(gmm: DiagGmm, frames: Floats, pdfs: Ints) -> tuple[Floats, Floats]:
    """For each frame, Σ γ μ/σ² and Σ γ 1/σ², each (frames, dim)."""
    rows = np.zeros((len(frames), gmm.natural.shape[1]), np.float32)
    _average_natural(_Mixtures.of(gmm), frames, pdfs, rows)
    return rows[:, : gmm.dim], -2 * rows[:, gmm.dim : 2 * gmm.dim]
