"""The M-step, and the growth of mixtures by splitting."""

import numpy as np

from hybrid.arrays import Floats, Ints, bounds_of, ranks
from hybrid.gmm.mixtures import DiagGmm
from hybrid.gmm.statistics import GmmStats
from hybrid.settings import GmmOptions

FEWEST_FRAMES = 3
"""A Gaussian that has fewer keeps its mean and variance."""
FRAMES_TO_SPLIT = 20
OCCUPANCY_POWER = 0.25
"""Gaussians are shared among pdfs in proportion to this power of their frames."""
SPLIT_DISTANCE = 0.2
"""In standard deviations."""


def _variances(counts: Floats, sums: Floats, squares: Floats) -> Floats:
    frames = np.maximum(counts, 1e-6)[..., None]
    return np.maximum(squares / frames - (sums / frames) ** 2, 1e-6)


def update(gmm: DiagGmm, stats: GmmStats, options: GmmOptions) -> DiagGmm:
    """Maximum-likelihood weights and means. Variances lean toward their pdf's, above a floor."""
    counts, pdf = stats.counts, gmm.pdf_of_gaussian
    by_pdf = GmmStats(gmm.sum_by_pdf(stats.moments), gmm.dim, 0)
    overall = _variances(by_pdf.counts.sum(), by_pdf.sums.sum(axis=0), by_pdf.squares.sum(axis=0))
    own = _variances(counts, stats.sums, stats.squares)
    prior = _variances(by_pdf.counts, by_pdf.sums, by_pdf.squares)[pdf]
    trust = (counts / (counts + options.variance_prior + 1e-6))[:, None]
    variances = np.maximum(prior + trust * (own - prior), options.variance_floor * overall)
    means = stats.sums / np.maximum(counts, FEWEST_FRAMES)[:, None]
    starved = counts < FEWEST_FRAMES
    means[starved], variances[starved] = gmm.means[starved], gmm.variances[starved]
    weights = counts + 0.01
    return DiagGmm(gmm.first_gaussian, weights / gmm.sum_by_pdf(weights)[pdf], means, variances)


def _extra_gaussians(gmm: DiagGmm, counts: Floats, total: int) -> Ints:
    """The Gaussians to split: the fullest of the pdfs that are furthest below their share."""
    pdf = gmm.pdf_of_gaussian
    fullest_first = np.lexsort((-counts, pdf))
    claims = gmm.sum_by_pdf(counts)[pdf] ** OCCUPANCY_POWER / (gmm.sizes[pdf] + ranks(gmm.sizes))
    candidates = fullest_first[np.argsort(-claims, kind="stable")]
    return candidates[counts[candidates] >= FRAMES_TO_SPLIT][: max(0, total - len(counts))]


def split(gmm: DiagGmm, counts: Floats, total: int, rng: np.random.Generator) -> DiagGmm:
    """Grows toward `total` Gaussians, each chosen one becoming two that lie a little apart."""
    copies = np.ones(len(counts), np.int32)
    copies[_extra_gaussians(gmm, counts, total)] = 2
    means, variances = gmm.means.repeat(copies, axis=0), gmm.variances.repeat(copies, axis=0)
    twins = bounds_of(copies)[:-1][copies == 2]
    signs = rng.choice(np.array([-1, 1], np.float32), (len(twins), gmm.dim))
    step = SPLIT_DISTANCE * np.sqrt(variances[twins]) * signs
    means[twins] += step
    means[twins + 1] -= step
    first = bounds_of(copies)[gmm.first_gaussian].astype(np.int32)
    return DiagGmm(first, (gmm.weights / copies).astype("f4").repeat(copies), means, variances)
