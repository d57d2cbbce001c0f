import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from hybrid.features.transforms import project
from hybrid.features.utterances import Utterances
from hybrid.gmm.lda import estimate_lda
from hybrid.gmm.mixtures import DiagGmm
from hybrid.gmm.statistics import accumulate
from hybrid.gmm.transforms import apply_fmllr, estimate_fmllr, estimate_mllt
from hybrid.gmm.update import split, update
from hybrid.settings import GmmOptions

DIM, PDFS = 4, 12
UNSMOOTHED = GmmOptions(variance_prior=0, variance_floor=1e-6)


def ones(count):
    return np.ones(count, "f4")


def sample(rng, frames):
    """A model with one Gaussian a pdf, and frames drawn from it."""
    means = rng.normal(0, 3, (PDFS, DIM)).astype("f4")
    variances = np.exp(rng.normal(0, 1, (PDFS, DIM))).astype("f4")
    gmm = DiagGmm(np.arange(PDFS + 1, dtype="i4"), np.ones(PDFS, "f4"), means, variances)
    pdfs = rng.integers(PDFS, size=frames, dtype="i4")
    return gmm, rng.normal(means[pdfs], np.sqrt(variances[pdfs])).astype("f4"), pdfs


def test_statistics_are_the_textbook_sums():
    rng = np.random.default_rng(0)
    means, variances = rng.normal(0, 0.5, (5, DIM)), rng.uniform(1, 2, (5, DIM))
    weights = np.array([0.3, 0.7, 0.2, 0.3, 0.5])
    gmm = DiagGmm(np.array([0, 2, 5], "i4"), weights, means, variances)
    frames, pdfs = rng.standard_normal((200, DIM), "f4"), rng.integers(-1, 2, 200, "i4")

    counts = rng.random(200, "f4")
    stats = accumulate(gmm, frames, pdfs, counts)

    x, mine = frames[pdfs >= 0], pdfs[pdfs >= 0, None] == [0, 0, 1, 1, 1]
    joint = norm.logpdf(x[:, None], means, np.sqrt(variances)).sum(axis=-1) + np.log(weights)
    joint[~mine] = -np.inf
    gamma = softmax(joint, axis=1) * counts[pdfs >= 0, None]
    assert stats.log_likelihood == pytest.approx(
        logsumexp(joint, axis=1) @ counts[pdfs >= 0], rel=1e-4
    )
    for found, of in ((stats.counts, np.ones(len(x))), (stats.sums, x), (stats.squares, x**2)):
        np.testing.assert_allclose(found, gamma.T @ of, atol=0.02)


def test_splitting_and_em_find_a_planted_mixture():
    rng = np.random.default_rng(0)
    frames = np.concatenate([rng.normal(-3, 1, (1000, 1)), rng.normal(3, 0.5, (3000, 1))]).astype(
        "f4"
    )
    gmm, pdfs = DiagGmm.flat(1, frames), np.zeros(4000, "i4")
    for _ in range(60):
        stats = accumulate(gmm, frames, pdfs, ones(4000))
        gmm = split(update(gmm, stats, UNSMOOTHED), stats.counts, 2, rng)
    order = gmm.means[:, 0].argsort()
    found = np.column_stack([gmm.weights, gmm.means, gmm.variances])[order]
    np.testing.assert_allclose(found, [[0.25, -3, 1], [0.75, 3, 0.25]], atol=0.1)


def test_variances_have_a_floor_and_unseen_pdfs_stay_as_they_were():
    frames = np.array([[-1.0]] * 50 + [[1.0]] * 50, "f4")
    gmm = DiagGmm.flat(3, frames)
    stats = accumulate(gmm, frames, np.repeat([0, 1], 50).astype("i4"), ones(100))
    updated = update(gmm, stats, GmmOptions(variance_floor=0.05))
    np.testing.assert_allclose(updated.variances[:, 0], [0.05, 0.05, 1])
    np.testing.assert_allclose(updated.means[:, 0], [-1, 1, 0])


def test_fmllr_undoes_each_speakers_distortion_and_spares_a_silent_one():
    rng = np.random.default_rng(0)
    gmm, frames, pdfs = sample(rng, 60000)
    distorted = [
        (half @ (np.eye(DIM) + rng.normal(0, 0.1, (DIM, DIM))) + rng.normal(0, 0.5, DIM)).astype(
            "f4"
        )
        for half in np.split(frames, 2)
    ]
    features = Utterances.join([*distorted, frames[:0]], [0, 1, 2])

    transforms = estimate_fmllr(gmm, features, features, pdfs)

    assert np.abs(apply_fmllr(features, transforms).frames - frames).mean() < 0.03
    np.testing.assert_allclose(transforms[2], np.eye(DIM, DIM + 1), atol=1e-3)


def test_mllt_makes_the_covariances_diagonal_again():
    rng = np.random.default_rng(0)
    gmm, frames, pdfs = sample(rng, 40000)
    mixing = (np.eye(DIM) + rng.normal(0, 0.3, (DIM, DIM))).astype("f4")
    mixed, total = frames @ mixing.T, mixing
    for _ in range(15):
        gmm = update(gmm, accumulate(gmm, mixed, pdfs, ones(40000)), UNSMOOTHED)
        rotation = estimate_mllt(
            gmm, Utterances.join(np.split(mixed, 4), [0] * 4), pdfs, ones(40000)
        )
        mixed, total = mixed @ rotation.T, rotation @ total
    magnitudes = np.sort(np.abs(total), axis=1)
    assert (magnitudes[:, -2] / magnitudes[:, -1]).max() < 0.05


def test_lda_whitens_within_classes_and_puts_their_differences_first():
    _, frames, pdfs = sample(np.random.default_rng(0), 20000)
    result = project(frames, estimate_lda(Utterances.join([frames], [0]), pdfs, ones(20000)))
    means = np.array([result[pdfs == pdf].mean(axis=0) for pdf in range(PDFS)])[pdfs]
    np.testing.assert_allclose(np.cov((result - means).T), np.eye(result.shape[1]), atol=0.01)
    between = means.var(axis=0)
    assert (np.diff(between[:DIM]) < 0).all()
    assert between[DIM - 1] > 50 * between[DIM]
