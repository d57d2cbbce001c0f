"""Log-mel filterbank energies and MFCCs, as Kaldi defines them."""

from functools import cache

import numpy as np

from hybrid.arrays import Floats, Ints, kernel
from hybrid.errors import HybridError
from hybrid.settings import FeatureOptions

FRAME_SECONDS = 0.010
WINDOW_SECONDS = 0.025
PREEMPHASIS = 0.97
LIFTER = 22
FULL_SCALE = 32768
TINY = float(np.finfo(np.float32).eps)
BLOCK_FRAMES = 64
"""Transformed at a time: few enough to stay in the processor's cache."""
DITHER = np.random.default_rng(0).standard_normal(1 << 16, np.float32)
"""One fixed stretch of noise, repeated, so that the same audio always gives the same features."""


@kernel
def _window_frames(signal: Floats, shift: int, window: Floats, frames: Floats) -> None:
    """Fills each row of `frames`: remove the mean, pre-emphasise, taper."""
    keep = np.float32(1 - PREEMPHASIS)
    for t in range(len(frames)):
        x = signal[t * shift : t * shift + len(window)]
        total = np.float32(0)
        for i in range(len(x)):
            total += x[i]
        offset = keep * total / np.float32(len(x))
        frames[t, 0] = (keep * x[0] - offset) * window[0]
        for i in range(len(x) - 1):
            frames[t, i + 1] = (x[i + 1] - np.float32(PREEMPHASIS) * x[i] - offset) * window[i + 1]


@kernel
def _scale_and_dither(
    samples: Floats, noise: Floats, offset: int, level: float, signal: Floats
) -> None:
    for start in range(-(offset % len(noise)), len(samples), len(noise)):
        first, end = max(start, 0), start + len(noise)
        source, added, target = samples[first:end], noise[first - start :], signal[first:end]
        for i in range(len(source)):
            target[i] = source[i] * np.float32(FULL_SCALE) + added[i] * np.float32(level)


@kernel
def _filter(spectra: Floats, filters: Floats, spans: Ints, energies: Floats) -> None:
    """`spectra` holds real and imaginary parts in turn, and so each weight of `filters` is twice.

    Unlike a matrix product, it gives a frame the same bits whatever other frames come with it.
    """
    for t in range(len(energies)):
        for band in range(len(filters)):
            first, end = spans[band, 0], spans[band, 1]
            parts, weights, total = spectra[t, first:end], filters[band, first:end], np.float32(0)
            for k in range(len(parts)):
                total += weights[k] * parts[k] * parts[k]
            energies[t, band] = max(total, np.float32(TINY))


def _mel(hertz: Floats) -> Floats:
    return 1127 * np.log1p(hertz / 700)


@cache
def _mel_filters(options: FeatureOptions, rate: int, fft_size: int) -> tuple[Floats, Ints]:
    """Triangular filters (mel_bins, fft_size), evenly spaced in mels, and where each lies."""
    high = options.high_hz if options.high_hz > 0 else rate / 2 + options.high_hz
    if not options.low_hz < high <= rate / 2:
        raise HybridError(f"features.high_hz must lie between low_hz and {rate // 2} Hz")
    bins = _mel(np.arange(fft_size // 2) * rate / fft_size)
    low_mel, high_mel = _mel(np.array([options.low_hz, high]))
    corners, step = np.linspace(low_mel, high_mel, options.mel_bins + 2, retstep=True)
    filters = np.maximum(1 - np.abs(bins - corners[1:-1, None]) / step, 0).repeat(2, axis=1)
    widths = -(-(filters > 0).sum(axis=1) // 16) * 16  # whole vector registers
    firsts = np.minimum((filters > 0).argmax(axis=1), fft_size - widths)
    return fft_size**2 * filters.astype(np.float32), np.column_stack([firsts, firsts + widths])


@cache
def _povey_window(length: int) -> Floats:
    return (np.hanning(length) ** 0.85).astype(np.float32)


@cache
def _liftered_dct(mel_bins: int, cepstra: int) -> Floats:
    if cepstra > mel_bins:
        raise HybridError("features.cepstra cannot exceed features.mel_bins")
    dct = np.cos(np.pi / mel_bins * np.outer(np.arange(mel_bins) + 0.5, np.arange(cepstra)))
    dct /= np.linalg.norm(dct, axis=0)
    return (dct * (1 + LIFTER / 2 * np.sin(np.pi * np.arange(cepstra) / LIFTER))).astype(np.float32)


def _signal(samples: Floats, options: FeatureOptions, offset: int = 0) -> tuple[Floats, int, int]:
    """At the scale of 16-bit audio and dithered, with the shift and the length of its frames."""
    rate = options.sample_rate
    assert rate is not None
    signal = np.empty(len(samples), np.float32)
    samples = np.ascontiguousarray(samples, np.float32)
    _scale_and_dither(samples, DITHER, offset, options.dither, signal)
    return signal, int(rate * FRAME_SECONDS), int(rate * WINDOW_SECONDS)


def log_energy(samples: Floats, options: FeatureOptions, floor: float) -> Floats:
    """(frames,): of each frame less its mean, before pre-emphasis and tapering."""
    signal, shift, length = _signal(samples, options)
    if len(signal) < length:
        return signal[:0]
    frames = np.lib.stride_tricks.sliding_window_view(signal, length)[::shift]
    return np.log(np.maximum(length * frames.var(axis=1), max(floor, TINY)))


def fbank(samples: Floats, options: FeatureOptions, offset: int = 0) -> Floats:
    """Log-mel energies (frames, mel_bins) of `samples`, whose full scale is 1.

    They start `offset` samples into their recording.
    """
    signal, shift, length = _signal(samples, options, offset)
    fft_size = 1 << (length - 1).bit_length()
    filters, spans = _mel_filters(options, options.sample_rate, fft_size)
    energies = np.empty((max(0, 1 + (len(signal) - length) // shift), options.mel_bins), np.float32)
    frames = np.zeros((min(BLOCK_FRAMES, len(energies)), fft_size), np.float32)
    for start in range(0, len(energies), BLOCK_FRAMES):
        block = energies[start : start + BLOCK_FRAMES]
        _window_frames(signal[start * shift :], shift, _povey_window(length), frames[: len(block)])
        # Unscaled, NumPy would take double precision. The filters make up for the scale.
        spectra = np.fft.rfft(frames[: len(block)], norm="forward")
        _filter(spectra.view(np.float32), filters, spans, block)
    return np.log(energies, out=energies)


def mfcc(samples: Floats, options: FeatureOptions) -> Floats:
    """Mel-frequency cepstral coefficients (frames, cepstra)."""
    return fbank(samples, options) @ _liftered_dct(options.mel_bins, options.cepstra)
