"""Mean and variance normalisation, splicing and deltas."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

from hybrid.arrays import Floats
from hybrid.features.utterances import Utterances
from hybrid.parallel import map_shards


@dataclass(frozen=True)
class Moments:
    """Of some frames, in each dimension."""

    mean: Floats
    variance: Floats

    @classmethod
    def of(cls, parts: Iterable[Floats], dim: int) -> "Moments":
        count, sums, squares = 0, np.zeros(dim), np.zeros(dim)
        for part in parts:
            frames = part.astype(np.float64)
            count += len(frames)
            sums += np.ones(len(frames)) @ frames
            squares += np.einsum("td,td->d", frames, frames)
        mean = sums / max(count, 1)
        variance = np.maximum(squares / max(count, 1) - mean**2, 0)
        return cls(mean.astype(np.float32), variance.astype(np.float32))


def zero_mean(frames: Floats, moments: Moments | None = None) -> Floats:
    """`frames` (frames, dim) less their mean, or that in `moments`."""
    return frames - (moments or Moments.of([frames], frames.shape[1])).mean


def normalise(frames: Floats, moments: Moments | None = None) -> Floats:
    """To zero mean and unit variance, as measured on `frames` unless `moments` are given."""
    moments = moments or Moments.of([frames], frames.shape[1])
    return (frames - moments.mean) / np.sqrt(1e-6 + moments.variance)


def by_speaker(
    utterances: Utterances, transform: Callable[[Floats, Moments], Floats]
) -> Utterances:
    """Gives `transform` each utterance, with the moments of all its speaker's frames."""

    def measure(own: range) -> Moments:
        spans = map(utterances.span, utterances.shards(own, fewest=1))
        return Moments.of((utterances.frames[span] for span in spans), utterances.dim)

    moments = list(map_shards(measure, utterances.speaker_ranges(), afar=True))
    return utterances.map_with_speaker(lambda frames, speaker: transform(frames, moments[speaker]))


def _own_spread(frames: Floats, speaker: Moments) -> Floats:
    centred = zero_mean(frames, speaker)
    return centred / np.sqrt(1e-6 + np.einsum("td,td->d", centred, centred) / max(len(centred), 1))


def cmvn(utterances: Utterances) -> Utterances:
    """Cepstral mean and variance normalisation.

    The mean is the speaker's. The spread around it is the utterance's own, as it follows the noise.
    """
    return by_speaker(utterances, _own_spread)


def splice(frames: Floats, context: int) -> Floats:
    """Each frame beside its `context` neighbours on each side; the edge frames repeat."""
    count, dim = frames.shape
    padded = frames.take(np.arange(-context, count + context) if count else [], axis=0, mode="clip")
    # Rows that overlap in memory hold each frame's neighbours already.
    return np.ndarray(
        (count, (2 * context + 1) * dim), padded.dtype, padded, 0, padded.strides
    ).copy()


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
