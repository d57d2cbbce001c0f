"""Other voices, rooms and lines for the same utterance.

It all happens to mel energies rather than to samples, which is cheap enough to redo in every epoch.
"""

from dataclasses import replace

import numpy as np
import scipy.signal
from numpy.random import Generator

from hybrid.arrays import Floats, Ints
from hybrid.features.spectral import FRAME_SECONDS, fbank
from hybrid.features.utterances import Utterances
from hybrid.nnet.inputs import network_input
from hybrid.settings import FeatureOptions, NetworkOptions

NEPERS_PER_DECIBEL = float(np.log(10) / 10)
NOISE_SECONDS = 30
UNADAPTED_SHARE = 0.2
BABBLE_FRAMES = 400_000


def _read_between(values: Floats, places: Floats) -> Floats:
    """Rows of `values` at fractional places, by linear interpolation."""
    places = np.clip(places, 0, len(values) - 1)
    below = places.astype(int)
    share = (places - below).astype(np.float32)[:, None]
    return values[below] * (1 - share) + values.take(below + 1, axis=0, mode="clip") * share


def curve(rng: Generator, length: int, knots: int | np.integer, spread: float) -> Floats:
    """A wandering line (length,) through `knots` random heights."""
    heights = rng.normal(0, spread, knots)
    return np.interp(np.linspace(0, knots - 1, length), range(knots), heights).astype(np.float32)


def excerpt(rng: Generator, frames: Floats, length: int) -> Floats:
    return frames.take(rng.integers(len(frames)) + np.arange(length), axis=0, mode="wrap")


def _at_tempo(rng: Generator, frames: Floats, labels: Ints) -> tuple[Floats, Ints]:
    times = np.arange(0, len(frames) - 0.5, np.exp(rng.uniform(-0.25, 0.25)))
    return _read_between(frames, times), labels[times.round().astype(int)]


def change_voice(rng: Generator, frames: Floats, labels: Ints) -> tuple[Floats, Ints]:
    """Another tempo, and another length of vocal tract."""
    frames, labels = _at_tempo(rng, frames, labels)
    bins = frames.shape[1]
    shift = rng.uniform(-0.06, 0.06) * bins * np.sin(np.linspace(0, 0.8 * np.pi, bins))
    bands = np.arange(bins) + shift + curve(rng, bins, 5, 0.01 * bins)
    return _read_between(frames.T, bands).T, labels


def change_delivery(rng: Generator, frames: Floats) -> Floats:
    """Another timbre, a swelling and fading voice, and at times a deep or creaky one."""
    # Glottal pulses that fall unevenly into frames.
    pulses = rng.normal(0, rng.choice([0, 0.5]), (len(frames), 1)).astype(np.float32)
    loudness = curve(rng, len(frames), 2 + len(frames) // 15, rng.uniform(0, 1.5))[:, None]
    return frames + pulses + loudness + curve(rng, frames.shape[1], 6, 1.0)


def _mix(speech: Floats, noise: Floats, snr_decibels: float) -> Floats:
    level = speech.mean() / noise.mean() * np.exp(-NEPERS_PER_DECIBEL * snr_decibels)
    return speech + float(level) * noise


def _pass_band(rng: Generator, bins: int) -> Floats:
    """The gain (bins,) of a handset, which cuts the lowest and the highest bands."""
    corners = [0, rng.uniform(0.05, 0.2), rng.uniform(0.85, 1), 1.01]
    log_gain = np.interp(np.linspace(0, 1, bins), corners, [-8, 0, 0, -8])
    return np.exp(log_gain).astype(np.float32)


def mask(rng: Generator, frames: Floats, blank: Floats) -> None:
    """Sets to `blank` (bins,) two bands, and short spans of time (SpecAugment)."""
    count, bins = frames.shape
    for start in rng.integers(bins, size=2):
        band = slice(start, start + rng.integers(bins // 8 + 1))
        frames[:, band] = blank[band]
    for start in rng.integers(count, size=rng.poisson(count / 150)):
        frames[start : start + rng.integers(8)] = blank


class Augmenter:
    def __init__(
        self, speech: Utterances, options: FeatureOptions, network: NetworkOptions
    ) -> None:
        assert options.sample_rate is not None
        self._speech, self._network = speech.frames[:BABBLE_FRAMES], network
        rng, rate = np.random.default_rng(0), options.sample_rate
        white = np.exp(fbank(rng.standard_normal(NOISE_SECONDS * rate, np.float32), options))
        self._texture = white / white.mean(axis=0)
        seconds, quiet = np.arange(rate) / rate, replace(options, dither=0)
        buzzes = [np.abs(np.sin(np.pi * mains * seconds)) for mains in (50, 60, 100, 120)]
        self._hums = [np.exp(fbank(buzz, quiet)) for buzz in buzzes]

    def _reverberate(self, rng: Generator, energies: Floats) -> Floats:
        decay = np.exp(-60 * NEPERS_PER_DECIBEL * FRAME_SECONDS / rng.uniform(0.1, 0.8))
        tail = scipy.signal.lfilter([0, 1 - decay], [1, -decay], energies, axis=0).astype("f4")
        level = np.exp(NEPERS_PER_DECIBEL * rng.uniform(-15, 3)).item()
        return energies + level * tail * excerpt(rng, self._texture, len(energies))

    def _noise(self, rng: Generator, like: Floats) -> Floats:
        """Babble, hum or coloured noise."""
        count, bins = like.shape
        kind = rng.random()
        if kind < 0.25:
            voices = [np.exp(excerpt(rng, self._speech, count)) for _ in range(rng.integers(3, 7))]
            noise = np.sum([voice / voice.mean() for voice in voices], axis=0)
        elif kind < 0.3:
            noise = excerpt(rng, self._hums[rng.integers(len(self._hums))], count)
        else:
            colour = curve(rng, bins, 2, 2.0) + curve(rng, bins, 8, 0.8)
            swell = curve(rng, count, 2 + count // rng.integers(5, 100), rng.uniform(0, 1.2))
            noise = excerpt(rng, self._texture, count) * np.exp(colour + swell[:, None])
        return noise

    def __call__(self, rng: Generator, frames: Floats, labels: Ints) -> tuple[Floats, Ints]:
        """A network's input (frames, bins) and its labels, from those of a plain utterance."""
        frames, labels = change_voice(rng, frames, labels)
        if (share := self._network.distorted_share) < 1 and rng.random() >= share:
            return network_input(frames, self._network), labels
        bins = frames.shape[1]
        energies = np.exp(change_delivery(rng, frames))
        if rng.random() < 0.4:
            energies = self._reverberate(rng, energies)
        if rng.random() < 0.75:
            energies = _mix(energies, self._noise(rng, energies), rng.uniform(0, 30))
        if rng.random() < 0.4:
            hiss = excerpt(rng, self._texture, len(energies))
            energies = _mix(energies * _pass_band(rng, bins), hiss, rng.uniform(20, 50))
        frames = network_input(np.log(energies), self._network)
        if self._network.streams:
            frames += NEPERS_PER_DECIBEL * rng.uniform(-15, 5)
            mask(rng, frames, frames.mean(axis=0))
        else:
            # The mean of a short utterance is a poor guide, so the network learns not to trust it.
            frames += curve(rng, frames.shape[1], 4, 0.15)
            mask(rng, frames, np.zeros(frames.shape[1]))
        return frames, labels


def _skewed(rng: Generator, frames: Floats) -> Floats:
    dim, size = frames.shape[1], rng.uniform(0, 0.8)
    skew = np.eye(dim) + size * rng.normal(0, dim**-0.5, (dim, dim))
    noise = rng.normal(0, size, frames.shape) + size * rng.normal(0, 0.5, dim)
    frames = (frames @ skew + noise).astype(np.float32)
    mask(rng, frames, np.zeros(dim))
    return frames


def perturb(rng: Generator, frames: Floats, labels: Ints) -> tuple[Floats, Ints]:
    """For fMLLR features, which have no bands: another tempo, a poorer transform, and noise."""
    frames, labels = _at_tempo(rng, frames, labels)
    return _skewed(rng, frames), labels


class AugmenterOfBoth(Augmenter):
    """For fbank beside fMLLR features. Those are at times left out, lest they do all the work."""

    def __init__(
        self, speech: Utterances, options: FeatureOptions, network: NetworkOptions
    ) -> None:
        fbank = speech.columns(0, network.mel_bins)
        super().__init__(fbank, options, replace(network, features="fbank"))

    def __call__(self, rng: Generator, frames: Floats, labels: Ints) -> tuple[Floats, Ints]:
        fbank, adapted = np.hsplit(frames, [self._network.mel_bins])
        fbank, times = super().__call__(rng, fbank, np.arange(len(frames)))
        adapted = _skewed(rng, adapted[times]) * (rng.random() > UNADAPTED_SHARE)
        return np.hstack([fbank, adapted]), labels[times]
