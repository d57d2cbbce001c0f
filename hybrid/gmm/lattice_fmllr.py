"""fMLLR from the posteriors of lattices: our way, and Kaldi's for the models that it trained."""

from dataclasses import dataclass

import numpy as np

from hybrid.arrays import Floats, Ints, ranks
from hybrid.features.utterances import Utterances
from hybrid.gmm.mixtures import DiagGmm
from hybrid.gmm.model import speech_pdfs
from hybrid.gmm.transforms import (
    SWEEPS,
    TransformStats,
    apply_fmllr,
    estimate_fmllr,
    maximise,
    weighted_stats,
)
from hybrid.hmm.model import Hmm
from hybrid.parallel import map_shards
from hybrid.search.beam import Weights
from hybrid.search.lattice import Lattice

SILENCE_WEIGHT = 0.01
FEWEST_FRAMES = 500
"""Kaldi does not adapt to a speaker with less speech."""
KALDI_SWEEPS = 40
ITERATIONS = 2
LEAST_COUNT = 2 * SILENCE_WEIGHT


@dataclass(frozen=True)
class Posteriors:
    """How much each frame of an utterance counts for each pdf that it may belong to."""

    frames: Ints
    pdfs: Ints
    counts: Floats

    @classmethod
    def of(cls, lattice: Lattice, weights: Weights, hmm: Hmm) -> "Posteriors":
        arcs, ids = lattice.arcs, lattice.ids_of(lattice.arcs)
        frames = np.repeat(arcs["frame"], arcs["frames"]) + ranks(arcs["frames"])
        chances = np.repeat(lattice.posteriors(weights), arcs["frames"])
        shares = np.where(speech_pdfs(hmm, ids) < 0, SILENCE_WEIGHT, 1) * chances
        pairs, pair_of = np.unique(frames * hmm.num_pdfs + hmm.pdf_of[ids], return_inverse=True)
        frames, pdfs = np.divmod(pairs, hmm.num_pdfs)
        return cls(frames, pdfs, np.bincount(pair_of, shares).astype(np.float32))


def adapted_to(
    gmm: DiagGmm, features: Utterances, adapted: Utterances, posteriors: list[Posteriors]
) -> Utterances:
    """`features` under new transforms. `adapted` is the same under those so far."""
    kept = [each.counts > LEAST_COUNT for each in posteriors]
    lengths = np.array([keep.sum() for keep in kept])
    pdfs = np.concatenate([each.pdfs for each in posteriors])[np.concatenate(kept)].astype("i4")
    counts = np.concatenate([each.counts for each in posteriors])[np.concatenate(kept)]

    def repeated(frames: Utterances) -> Utterances:
        """Each frame once for each pdf that it may belong to."""
        return frames.made_by(
            lambda n: frames[n][posteriors[n].frames[kept[n]]], lengths, frames.speakers
        )

    plain, current = repeated(features), repeated(adapted)
    for _ in range(ITERATIONS):
        transforms = estimate_fmllr(gmm, plain, current, pdfs, counts)
        current = apply_fmllr(plain, transforms)
    return apply_fmllr(features, transforms)


def _converged(stats: TransformStats) -> Floats:
    """`maximise` again and again, each time on the features as it left them."""
    dim = len(stats.k)
    whole = np.eye(dim + 1)
    for _ in range(KALDI_SWEEPS // SWEEPS):
        moved = TransformStats(stats.beta, stats.k @ whole.T, whole @ stats.g @ whole.T)
        whole[:dim] = maximise(moved) @ whole
    return whole[:dim].astype(np.float32)


def speaker_transforms(
    gmm: DiagGmm, judge: DiagGmm, features: Utterances, posteriors: list[Posteriors]
) -> Floats:
    """(speakers, dim, dim + 1), toward `gmm`. `judge` shares out frames among Gaussians."""

    def estimate(speaker: int) -> Floats:
        own = np.flatnonzero(features.speakers == speaker).tolist()
        frames = np.concatenate([features[index][posteriors[index].frames] for index in own])
        pdfs = np.concatenate([posteriors[index].pdfs for index in own])
        counts = np.concatenate([posteriors[index].counts for index in own])
        if counts.sum() <= FEWEST_FRAMES:
            return np.eye(gmm.dim, gmm.dim + 1, dtype=np.float32)
        return _converged(weighted_stats(frames, counts, *_expected(gmm, judge, frames, pdfs)))

    return np.stack(list(map_shards(estimate, range(features.speakers[-1] + 1))))


def _expected(gmm: DiagGmm, judge: DiagGmm, frames: Floats, pdfs: Ints) -> tuple[Floats, Floats]:
    """For each frame, Σ γ μ/σ² and Σ γ 1/σ² of `gmm`, where γ is that of `judge`."""
    dim, rows = gmm.dim, np.empty((len(frames), 2 * gmm.dim), np.float32)
    expanded = np.column_stack([frames, frames**2, np.ones(len(frames), np.float32)])
    for pdf in np.unique(pdfs):
        own, gaussians = pdfs == pdf, slice(*gmm.first_gaussian[pdf : pdf + 2])
        terms = expanded[own] @ judge.natural[gaussians, : 2 * dim + 1].T
        shares = np.exp(terms - terms.max(axis=1, keepdims=True))
        rows[own] = shares / shares.sum(axis=1, keepdims=True) @ gmm.natural[gaussians, : 2 * dim]
    return rows[:, :dim], -2 * rows[:, dim:]
