"""What becomes of studio speech in a room, and on a telephone line.

`caller` draws what stays the same for a speaker, and `call` what changes between utterances.
"""

import numpy as np
import scipy.signal
from numpy.random import Generator

from hybrid.arrays import Floats

RATE = 8000
MU = 255


def _rms(samples: Floats) -> float:
    return float(np.sqrt(np.mean(samples**2)))


def _coloured_noise(length: int, slope: float, rng: Generator) -> Floats:
    """Its power falls as 1 / f ** `slope`."""
    spectrum = np.fft.rfft(rng.standard_normal(length))
    hertz = np.maximum(np.fft.rfftfreq(length, 1 / RATE), 100)
    return np.fft.irfft(spectrum * hertz ** (-slope / 2), length)


def _mix(speech: Floats, noise: Floats, snr_db: float) -> Floats:
    return speech + noise * _rms(speech) / _rms(noise) * 10 ** (-snr_db / 20)


def _reverberate(speech: Floats, caller: Generator) -> Floats:
    """Echoes that die away in 0.15 to 0.5 s, and together are 3 to 15 dB below the direct sound."""
    length = int(RATE * caller.uniform(0.15, 0.5))
    echoes = caller.standard_normal(length) * np.logspace(0, -3, length)
    echoes *= 10 ** (-caller.uniform(3, 15) / 20) / np.linalg.norm(echoes)
    return scipy.signal.fftconvolve(speech, np.concatenate([[1], echoes]))[: len(speech)]


def _at_level(samples: Floats, caller: Generator) -> Floats:
    return samples * caller.uniform(0.2, 0.8) / np.abs(samples).max()


def quiet_room(speech: Floats, caller: Generator, call: Generator) -> Floats:
    noise = _coloured_noise(len(speech), caller.uniform(0, 2), call)
    return _at_level(_mix(speech, noise, caller.uniform(20, 40)), caller)


def telephone(speech: Floats, caller: Generator, call: Generator, crowd: list[Floats]) -> Floats:
    """An echoing room, noise and chatter 5 to 20 dB down, a handset's band, and 8-bit µ-law."""
    speech = _reverberate(speech, caller)
    street = _coloured_noise(len(speech), caller.uniform(0, 2), call)
    voices = [crowd[index] for index in call.integers(len(crowd), size=8)]
    chatter = np.sum([np.resize(np.roll(v, call.integers(len(v))), len(speech)) for v in voices], 0)
    noisy = _mix(speech, _mix(street, chatter, caller.uniform(-5, 15)), caller.uniform(5, 20))
    band = caller.uniform(200, 330), caller.uniform(3300, 3600)
    handset = scipy.signal.butter(3, band, "bandpass", fs=RATE, output="sos")
    line = _at_level(scipy.signal.sosfilt(handset, noisy), caller)
    codes = np.round(127 * np.log1p(MU * np.abs(line)) / np.log1p(MU))
    return np.sign(line) * np.expm1(codes / 127 * np.log1p(MU)) / MU
