"""From audio in chunks to the fbank frames of the whole."""

from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from hybrid.arrays import Floats
from hybrid.audio import check_rate, checked_samples
from hybrid.features.spectral import FRAME_SECONDS, FULL_SCALE, fbank
from hybrid.settings import FeatureOptions

Chunk = bytes | bytearray | memoryview | NDArray[Any]


class Pcm:
    """Reads chunks of 16-bit little-endian audio, which may end in the middle of a sample."""

    def __init__(self) -> None:
        self._odd = b""

    def samples(self, chunk: Chunk) -> Floats:
        if not isinstance(chunk, bytes | bytearray | memoryview):
            return checked_samples(chunk)
        data = self._odd + chunk
        self._odd = data[len(data) // 2 * 2 :]
        return np.frombuffer(data, "<i2", len(data) // 2) * np.float32(1 / FULL_SCALE)


class FbankStream:
    def __init__(self, options: FeatureOptions, rate: int) -> None:
        check_rate(rate)
        assert options.sample_rate
        self._options, self._shift = options, int(options.sample_rate * FRAME_SECONDS)
        self._pending, self._offset = np.empty(0, np.float32), 0
        self._resampler = None
        if rate != options.sample_rate:
            self._resampler = soxr.ResampleStream(rate, options.sample_rate, 1)

    def feed(self, samples: Floats, is_last: bool = False) -> Floats:
        """The frames that `samples` complete."""
        if self._resampler:
            samples = self._resampler.resample_chunk(samples, is_last)
        samples = np.concatenate([self._pending, samples])
        frames = fbank(samples, self._options, self._offset)
        self._pending = samples[len(frames) * self._shift :]
        self._offset += len(frames) * self._shift
        return frames
