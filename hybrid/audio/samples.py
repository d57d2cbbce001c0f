"""Arrays of samples: their limits, their scale and their rate."""

from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from hybrid.arrays import Floats
from hybrid.errors import HybridError

LOWEST_RATE, HIGHEST_RATE = 1000, 768_000
MOST_CHANNELS = 64
MOST_HOURS = 24
BLOCK = 1 << 16
"""In samples of one channel."""
LOUDEST = 10
"""Float samples may pass full scale, but beyond this they are on the scale of integers."""


def check_rate(rate: int) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise HybridError(f"its rate is {rate} Hz; it must be {LOWEST_RATE} to {HIGHEST_RATE}")


def check_shape(rate: int, channels: int) -> None:
    check_rate(rate)
    if not 1 <= channels <= MOST_CHANNELS:
        raise HybridError(f"it has {channels} channels; it must have 1 to {MOST_CHANNELS}")


def check_length(seconds: float) -> None:
    if seconds > MOST_HOURS * 3600:
        raise HybridError(f"it lasts over {MOST_HOURS} hours; cut it into parts")


def checked_samples(array: NDArray[Any]) -> Floats:
    """Those that a program hands over, with full scale at 1."""
    samples = np.asarray(array)
    if samples.ndim != 1 or samples.dtype.char not in "hefd":
        raise HybridError("give one channel of int16 or float samples")
    if not np.isfinite(samples).all():
        raise HybridError("some samples are not finite numbers")
    if samples.dtype.char != "h" and np.abs(samples).max(initial=0) > LOUDEST:
        raise HybridError("float samples must lie within ±1; scale them, or give int16")
    return samples.astype(np.float32) / (32768 if samples.dtype.char == "h" else 1)


def pcm_of(samples: Floats) -> bytes:
    """As 16-bit little-endian integers."""
    return np.clip(samples * 32768, -32768, 32767).round().astype("<i2").tobytes()


def resample(samples: Floats, rate: int, new_rate: int) -> Floats:
    return samples if rate == new_rate else soxr.resample(samples, rate, new_rate)
