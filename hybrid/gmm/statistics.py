"""The E-step: how aligned frames divide among the Gaussians of their pdfs, and sums over that."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hybrid.arrays import Floats, Ints, kernel
from hybrid.gmm.mixtures import DiagGmm, expand
from hybrid.search.densities import log_density, room_for_terms
from hybrid.search.lanes import WIDTH, above, load, lowest_bit, store

FAINT = 1e-3
"""A Gaussian with a smaller share of a frame is left out of the sums."""


class _Batches(NamedTuple):
    """Aligned frames, to be taken pdf by pdf, as many at a time as there are lanes."""

    natural: Floats
    first_gaussian: Ints
    frames: Floats
    pdfs: Ints
    order: Ints
    columns: Floats
    """(dim, WIDTH): the frames of the latest batch."""
    shares: Floats
    """(Gaussians of its pdf, WIDTH): their posteriors γ."""
    log_likelihoods: Floats

    @classmethod
    def of(cls, gmm: DiagGmm, frames: Floats, pdfs: Ints) -> "_Batches":
        narrow = pdfs.astype(np.min_scalar_type(-len(gmm.first_gaussian)))  # for a radix sort
        order = np.argsort(narrow, kind="stable")[np.count_nonzero(pdfs < 0) :]
        columns, shares = np.zeros((gmm.dim, WIDTH), np.float32), room_for_terms(gmm.largest_size)
        rooms = columns, shares, np.empty(WIDTH, np.float32)
        return cls(gmm.natural, gmm.first_gaussian, frames, pdfs, order, *rooms)


@kernel
def _next_batch(batches: _Batches, done: int) -> tuple[Ints, int, int]:
    """Fills in its shares and log-likelihoods. Gives its frames and the range of its Gaussians."""
    order, size = batches.order[done:], 0
    pdf, columns, shares = batches.pdfs[order[0]], batches.columns, batches.shares
    while size < min(WIDTH, len(order)) and batches.pdfs[order[size]] == pdf:
        frame = batches.frames[order[size]]
        for d in range(len(frame)):
            columns[d, size] = frame[d]
        size += 1
    first, end = batches.first_gaussian[pdf], batches.first_gaussian[pdf + 1]
    log_likelihoods, total = log_density(batches.natural[first:end], columns, 0, shares)
    store(batches.log_likelihoods, 0, log_likelihoods)
    scale = 1 / total
    for m in range(end - first):
        store(shares[m], 0, load(shares[m], 0) * scale)
    return order[:size], first, end


@kernel
def _frames_sharing(batches: _Batches, m: int, size: int) -> int:
    """As bits: those of the batch in which its Gaussian `m` has more than a faint share."""
    return above(load(batches.shares[m], 0), FAINT) & ((1 << size) - 1)


@kernel
def _add_scaled(target: Floats, scale: float, source: Floats) -> None:
    for d in range(0, len(target), WIDTH):
        store(target, d, load(target, d) + scale * load(source, d))


@kernel
def _accumulate(
    batches: _Batches, weights: Floats, summed: Floats, expanded: Floats, moments: Floats
) -> float:
    done, log_likelihood = 0, 0.0
    while done < len(batches.order):
        times, first, end = _next_batch(batches, done)
        for k, t in enumerate(times):
            log_likelihood += weights[t] * batches.log_likelihoods[k]
            expand(summed[t : t + 1], expanded[k:])
        for m in range(end - first):
            bits = _frames_sharing(batches, m, len(times))
            while bits:
                k, bits = lowest_bit(bits), bits & (bits - 1)
                share = weights[times[k]] * batches.shares[m, k]
                _add_scaled(moments[first + m], share, expanded[k])
        done += len(times)
    return log_likelihood


@kernel
def _average_natural(batches: _Batches, rows: Floats) -> None:
    done = 0
    while done < len(batches.order):
        times, first, end = _next_batch(batches, done)
        for m in range(end - first):
            bits = _frames_sharing(batches, m, len(times))
            while bits:
                k, bits = lowest_bit(bits), bits & (bits - 1)
                _add_scaled(rows[times[k]], batches.shares[m, k], batches.natural[first + m])
        done += len(times)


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
    moments, room = np.zeros_like(gmm.natural), np.zeros((WIDTH, gmm.natural.shape[1]), np.float32)
    batches, summed = _Batches.of(gmm, frames, pdfs), frames if summed is None else summed
    return GmmStats(moments, gmm.dim, _accumulate(batches, weights, summed, room, moments))


def expected_parameters(gmm: DiagGmm, frames: Floats, pdfs: Ints) -> tuple[Floats, Floats]:
    """For each frame, Σ γ μ/σ² and Σ γ 1/σ², each (frames, dim)."""
    rows = np.zeros((len(frames), gmm.natural.shape[1]), np.float32)
    _average_natural(_Batches.of(gmm, frames, pdfs), rows)
    return rows[:, : gmm.dim], -2 * rows[:, gmm.dim : 2 * gmm.dim]
