"""Mean and variance normalisation, splicing and deltas."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from hybrid.arrays import Floats
from hybrid.features.utterances import Utterances


def zero_mean(frames: Floats) -> Floats:
    """`frames` (frames, dim) less their mean."""
    return frames - (frames.sum(axis=0, dtype=np.float64) / max(len(frames), 1)).astype(np.float32)


def _unit_variance(centred: Floats) -> Floats:
    return centred / np.sqrt(1e-6 + np.einsum("td,td->d", centred, centred) / max(len(centred), 1))


def normalise(frames: Floats) -> Floats:
    """One utterance with zero mean and unit variance."""
    return _unit_variance(zero_mean(frames))


def by_speaker(utterances: Utterances, transform: Callable[[Floats], Floats]) -> Utterances:
    parts = [transform(utterances.frames[span]) for span in utterances.speaker_spans()]
    return replace(utterances, frames=np.concatenate(parts))


def cmvn(utterances: Utterances) -> Utterances:
    """Cepstral mean and variance normalisation.

    The mean is the speaker's. The spread around it is the utterance's own, as it follows the noise.
    """
    return by_speaker(utterances, zero_mean).map(_unit_variance)


def splice(frames: Floats, context: int) -> Floats:
    """Each frame beside its `context` neighbours on each side; the edge frames repeat."""
    count, dim = frames.shape
    neighbours = np.arange(count)[:, None] + np.arange(-context, context + 1)
    return frames.take(neighbours, axis=0, mode="clip").reshape(count, (2 * context + 1) * dim)


@cache
def delta_projection(dim: int, order: int = 2, window: int = 2) -> Floats:
    """The matrix that takes spliced frames to statics, deltas and so on, up to `order`."""
    steps, taps = np.arange(-window, window + 1), [np.ones(1)]
    for _ in range(order):
        taps.append(np.convolve(taps[-1], steps / (steps @ steps)))
    padded = [np.pad(row, (order - n) * window) for n, row in enumerate(taps)]
    return np.kron(padded, np.eye(dim)).astype(np.float32)


def project(frames: Floats, projection: Floats) -> Floats:
    """Splices as many frames as `projection` (new dim, spliced dim) takes, and applies it.

    Deltas and LDA are both such projections.
    """
    return splice(frames, projection.shape[1] // frames.shape[1] // 2) @ projection.T
