"""Linear transforms of the features that raise their likelihood: MLLT and fMLLR (Gales).

Both maximise  β log|det A| + Σᵢ (wᵢ·kᵢ - ½ wᵢ Gᵢ wᵢ)  over the rows wᵢ of W. For fMLLR W is
[A b] and acts on ξ = [x, 1]. For MLLT W is A, and the means move with the features, so k is 0.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from hybrid.arrays import Floats, Ints, kernel
from hybrid.features.utterances import Utterances
from hybrid.gmm.mixtures import DiagGmm
from hybrid.gmm.statistics import GmmStats, accumulate, expected_parameters
from hybrid.parallel import map_shards, sum_shards

SWEEPS = 10
BLOCK_FRAMES = 256
PRIOR_FRAMES = 100.0
"""Drawn, in effect, from the model itself. They hold a transform of few frames near identity."""


@dataclass(frozen=True)
class TransformStats:
    beta: float
    k: Floats
    """(dim, dim + 1): Σ γ μᵢ/σᵢ² ξ."""
    g: Floats
    """(dim, dim + 1, dim + 1): Σ γ 1/σᵢ² ξξᵀ."""

    def __add__(self, other: "TransformStats") -> "TransformStats":
        return TransformStats(self.beta + other.beta, self.k + other.k, self.g + other.g)


@kernel
def _products(columns: Floats, products: Floats) -> None:
    """Fills `products` with each row of `columns` times itself and each row before it."""
    n = 0
    for i in range(len(columns)):
        for j in range(i + 1):
            for t in range(columns.shape[1]):
                products[n, t] = columns[i, t] * columns[j, t]
            n += 1


def weighted_stats(
    points: Floats, counts: Floats, scaled_means: Floats, precisions: Floats
) -> TransformStats:
    """Only the lower triangle of each G is summed, as one matrix product for all i."""
    count, dim = points.shape
    scaled_means, precisions = counts[:, None] * scaled_means, counts[:, None] * precisions
    extended = np.column_stack([points, np.ones(count, np.float32)])
    rows, columns = np.tril_indices(dim + 1)
    packed = np.zeros((len(rows), dim))
    for start in range(0, count, BLOCK_FRAMES):
        block = slice(start, start + BLOCK_FRAMES)
        products = np.empty((len(rows), len(extended[block])), np.float32)
        _products(np.ascontiguousarray(extended[block].T), products)
        packed += products @ precisions[block]
    g = np.empty((dim, dim + 1, dim + 1))
    g[:, rows, columns] = g[:, columns, rows] = packed.T
    return TransformStats(float(counts.sum()), (scaled_means.T @ extended).astype(np.float64), g)


def _stats_of_means(gmm: DiagGmm, counts: Floats) -> TransformStats:
    """As if each Gaussian had `counts` frames, all at its mean."""
    return weighted_stats(gmm.means, counts, gmm.means / gmm.variances, 1 / gmm.variances)


@kernel
def _update_rows(
    beta: float, k: Floats, g_inverse: Floats, w: Floats, cofactors: Floats, room: Floats
) -> None:
    """Sets each row of `w` in turn to its optimum, wᵢ = Gᵢ⁻¹ (α cᵢ + kᵢ).

    `cofactors` is A⁻ᵀ, and follows each change of a row by the Sherman-Morrison formula.
    """
    dim, width = w.shape
    g_c, g_k = room[0], room[1]
    for _ in range(SWEEPS):
        for i in range(dim):
            c = cofactors[i]
            for j in range(width):
                g_c[j], g_k[j] = _inner(c, g_inverse[i, j]), _inner(k[i], g_inverse[i, j])
            a, b = _inner(c, g_c), _inner(c, g_k)
            alpha = (np.copysign(np.sqrt(b * b + 4 * a * beta), b) - b) / (2 * a)
            for j in range(width):
                w[i, j] = alpha * g_c[j] + g_k[j]
            growth = _inner(c, w[i])
            for j in range(dim):
                c[j] /= growth
            for other in range(dim):
                if other != i:
                    overlap = _inner(cofactors[other], w[i])
                    for j in range(dim):
                        cofactors[other, j] -= overlap * c[j]


@kernel
def _inner(a: Floats, b: Floats) -> float:
    """In double precision, over the length of `a`."""
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


def maximise(stats: TransformStats) -> Floats:
    """The W that maximises the objective, found row by row from the identity."""
    dim, width = stats.k.shape
    w = np.eye(dim, width)
    ridge = 1e-6 * stats.beta * np.eye(width)
    inverses = np.linalg.inv(stats.g + ridge)
    _update_rows(float(stats.beta), stats.k, inverses, w, np.eye(dim), np.empty((2, width)))
    return w.astype(np.float32)


def _prior_counts(gmm: DiagGmm) -> Floats:
    return gmm.weights * (PRIOR_FRAMES / gmm.weights.sum())


def _prior_scatter(gmm: DiagGmm) -> Floats:
    """What the spread of the prior's frames about their means adds to G."""
    variances = (_prior_counts(gmm)[:, None] / gmm.variances).T @ gmm.variances
    return np.pad(variances, ((0, 0), (0, 1)))[:, None] * np.eye(gmm.dim + 1)


@lru_cache(maxsize=2)
def _fmllr_prior(gmm: DiagGmm) -> TransformStats:
    """It takes longer than the statistics of a short file."""
    prior = _stats_of_means(gmm, _prior_counts(gmm))
    return replace(prior, g=prior.g + _prior_scatter(gmm))


def estimate_mllt(gmm: DiagGmm, features: Utterances, pdfs: Ints, weights: Floats) -> Floats:
    """The rotation (dim, dim) that suits diagonal covariances best; pdf -1 skips a frame."""

    def gather(shard: range) -> tuple[TransformStats, GmmStats]:
        span = features.span(shard)
        used = pdfs[span] >= 0
        frames, classes = features.frames[span][used], pdfs[span][used]
        counts = weights[span][used]
        stats = weighted_stats(frames, counts, *expected_parameters(gmm, frames, classes))
        return stats, accumulate(gmm, frames, classes, counts)

    (stats, total), dim = sum_shards(gather, features.shards()), gmm.dim
    # Σ γ (x - μ)(x - μ)ᵀ = Σ γ xxᵀ - n μμᵀ, if μ is the mean of these very frames.
    counts = total.counts
    centred = replace(gmm, means=total.sums / np.maximum(counts, 1e-6)[:, None])
    scatter = (stats.g - _stats_of_means(centred, counts).g + _prior_scatter(gmm))[:, :dim, :dim]
    return maximise(TransformStats(stats.beta + PRIOR_FRAMES, np.zeros((dim, dim)), scatter))


def estimate_fmllr(
    gmm: DiagGmm, features: Utterances, adapted: Utterances, pdfs: Ints,
    weights: Floats | None = None,
) -> Floats:  # fmt: skip
    """Each speaker's transform (speakers, dim, dim + 1) of `features`; pdf -1 skips a frame.

    Posteriors come from `adapted`: the same frames under the transforms so far.
    """
    prior = _fmllr_prior(gmm)

    def gather(shard: range) -> TransformStats:
        span = features.span(shard)
        used = pdfs[span] >= 0
        expected = expected_parameters(gmm, adapted.frames[span][used], pdfs[span][used])
        counts = np.ones(used.sum(), np.float32) if weights is None else weights[span][used]
        return weighted_stats(features.frames[span][used], counts, *expected)

    def estimate(own: range) -> Floats:
        return maximise(sum(map(gather, features.shards(own, fewest=1)), prior))

    return np.stack(list(map_shards(estimate, features.speaker_ranges(), afar=True)))


def apply_fmllr(features: Utterances, transforms: Floats) -> Utterances:
    def adapt(frames: Floats, speaker: int) -> Floats:
        return frames @ transforms[speaker, :, :-1].T + transforms[speaker, :, -1]

    return features.map_with_speaker(adapt)
