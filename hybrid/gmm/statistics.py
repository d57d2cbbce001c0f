"""The E-step: how aligned frames divide among the Gaussians of their pdfs, and sums over that."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hybrid.arrays import Floats, Ints, kernel
from hybrid.gmm.mixtures import DiagGmm, expand
from hybrid.search.scores import FAINTEST, fading_exp

RUN = 4
"""The most frames that are scored together."""
FAINT = 1e-3
"""A Gaussian with a smaller share of a frame is left out of the sums."""


class _Mixtures(NamedTuple):
    natural: Floats
    first_gaussian: Ints
    expanded: Floats
    """Room for a run of frames as [x, x², 1]."""
    terms: Floats
    """Room for their terms."""

    @classmethod
    def of(cls, gmm: DiagGmm) -> "_Mixtures":
        rooms = (np.zeros((RUN, n), "f4") for n in (gmm.natural.shape[1], gmm.largest_size))
        return cls(gmm.natural, gmm.first_gaussian, *rooms)


@kernel
def _find_terms(weights: Floats, inputs: Floats, terms: Floats) -> None:
    """terms[k, m] = weights[m] · inputs[k], reading each weight once."""
    x0, x1, x2, x3 = inputs[0], inputs[1], inputs[2], inputs[3]
    for m in range(len(weights)):
        a = b = c = d = np.float32(0)
        for i in range(weights.shape[1]):
            w = weights[m, i]
            a, b, c, d = a + w * x0[i], b + w * x1[i], c + w * x2[i], d + w * x3[i]
        terms[0, m], terms[1, m], terms[2, m], terms[3, m] = a, b, c, d


@kernel
def _exponentiate(terms: Floats) -> tuple[np.float32, np.float32]:
    """Turns log terms into terms relative to the largest. Gives their log-sum-exp and new sum."""
    largest, total = terms[0], np.float32(0)
    for m in range(len(terms)):
        largest = terms[m] if terms[m] > largest else largest
    for m in range(len(terms)):
        terms[m] = fading_exp(max(terms[m] - largest, FAINTEST))
        total += terms[m]
    return largest + np.log(total), total


@kernel
def _score_run(mixtures: _Mixtures, frames: Floats, pdfs: Ints, t: int) -> tuple[int, int, int]:
    """Finds the terms of up to RUN frames from `t` on that share a pdf.

    Gives the number of frames, and the range of the pdf's Gaussians.
    """
    run = 1
    while run < RUN and t + run < len(pdfs) and pdfs[t + run] == pdfs[t]:
        run += 1
    first, end = mixtures.first_gaussian[pdfs[t]], mixtures.first_gaussian[pdfs[t] + 1]
    expand(frames[t : t + run], mixtures.expanded)
    _find_terms(mixtures.natural[first:end], mixtures.expanded, mixtures.terms)
    return run, first, end


@kernel
def _add_scaled(target: Floats, scale: float, source: Floats) -> None:
    for d in range(len(target)):
        target[d] += scale * source[d]


@kernel
def _accumulate(
    mixtures: _Mixtures,
    frames: Floats,
    pdfs: Ints,
    weights: Floats,
    summed: Floats,
    moments: Floats,
) -> float:
    """With no rows in `summed`, it sums `frames`."""
    t, log_likelihood = 0, 0.0
    while t < len(frames):
        if pdfs[t] < 0:
            t += 1
            continue
        run, first, end = _score_run(mixtures, frames, pdfs, t)
        expand(summed[t : t + run], mixtures.expanded)
        for k in range(run):
            terms = mixtures.terms[k, : end - first]
            score, total = _exponentiate(terms)
            log_likelihood += weights[t + k] * score
            for m in range(len(terms)):
                if terms[m] > FAINT * total:
                    share = weights[t + k] * terms[m] / total
                    _add_scaled(moments[first + m], share, mixtures.expanded[k])
        t += run
    return log_likelihood


@kernel
def _average_natural(mixtures: _Mixtures, frames: Floats, pdfs: Ints, rows: Floats) -> None:
    t = 0
    while t < len(frames):
        run, first, end = _score_run(mixtures, frames, pdfs, t)
        for k in range(run):
            terms = mixtures.terms[k, : end - first]
            _, total = _exponentiate(terms)
            for m in range(len(terms)):
                if terms[m] > FAINT * total:
                    _add_scaled(rows[t + k], terms[m] / total, mixtures.natural[first + m])
        t += run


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


def accumulate(
    gmm: DiagGmm, frames: Floats, pdfs: Ints, weights: Floats, summed: Floats | None = None
) -> GmmStats:
    """Sufficient statistics of `frames` (frames, dim) under `pdfs` (frames,); -1 skips a frame.

    Each frame counts by its entry in `weights`. Given `summed`, the posteriors still come from
    `frames`, but the sums are of these.
    """
    moments = np.zeros_like(gmm.natural)
    summed = frames[:0] if summed is None else summed
    return GmmStats(
        moments, gmm.dim, _accumulate(_Mixtures.of(gmm), frames, pdfs, weights, summed, moments)
    )


def expected_parameters(gmm: DiagGmm, frames: Floats, pdfs: Ints) -> tuple[Floats, Floats]:
    """For each frame, Σ γ μ/σ² and Σ γ 1/σ², each (frames, dim)."""
    rows = np.zeros((len(frames), gmm.natural.shape[1]), np.float32)
    _average_natural(_Mixtures.of(gmm), frames, pdfs, rows)
    return rows[:, : gmm.dim], -2 * rows[:, gmm.dim : 2 * gmm.dim]
