"""Reading audio files of any usual format."""

import math
import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from hybrid.arrays import Floats
from hybrid.audio import wav
from hybrid.audio.channels import mixed
from hybrid.audio.plain import read_plain
from hybrid.audio.samples import LOUDEST, check_rate, checked_samples, pcm_of, resample
from hybrid.errors import HybridError
from hybrid.textfile import read_bytes

__all__ = [
    "Audio", "check_rate", "checked_samples", "pcm_of", "read_audio", "read_blocks", "read_clip",
    "resample", "wav",
]  # fmt: skip

Audio = str | Path | NDArray[Any]


def _is_special(path: Path) -> bool:
    """True of a pipe, which can be read only once, and of a device."""
    with suppress(OSError):
        return stat.S_IFMT(path.stat().st_mode) not in (stat.S_IFREG, stat.S_IFDIR)
    return False


def _picked(path: Path, samples: Floats, channel: int | None) -> Floats:
    """(samples, channels), of the picked channel alone if there is one."""
    channels = samples.shape[1]
    if channel is not None and not 1 <= channel <= channels:
        raise HybridError(f"{path}: there is no channel {channel}; the file has {channels}")
    samples = samples[:, channel - 1 : channel] if channel else samples
    if not math.isfinite(peak := np.abs(samples).max()):
        raise HybridError(f"{path}: some samples are not finite numbers")
    if peak > LOUDEST:
        raise HybridError(f"{path}: its samples reach {peak:.0f}; scale them to lie within ±1")
    return np.ascontiguousarray(samples, np.float32)


def read_blocks(
    path: Path, channel: int | None = None, live: BinaryIO | None = None
) -> tuple[Iterator[Floats], int]:
    """Samples with full scale at 1, and their rate. Channels are mixed unless one is picked.

    An unbuffered pipe that is `live` is decoded as it fills, and `path` only names it.
    """
    is_special = not live and _is_special(path)
    if not (live or is_special) and channel in (None, 1) and (plain := read_plain(path)):
        return plain
    from hybrid.audio.ffmpeg import decode  # slow to load

    decoded = decode(path, read_bytes(path) if is_special else b"", live)
    if (first := next(decoded, None)) is None:
        return iter([np.empty(0, np.float32)]), 48000  # any rate suits no samples
    return mixed(_picked(path, block, channel) for block, _ in chain([first], decoded)), first[1]


def read_audio(path: Path, channel: int | None = None) -> tuple[Floats, int]:
    blocks, rate = read_blocks(path, channel)
    if not len(samples := np.concatenate(list(blocks))):
        raise HybridError(f"{path}: the file holds no audio")
    return samples, rate


def read_clip(
    audio: Audio, rate: int | None, channel: int | None, most_seconds: int
) -> tuple[Floats, int]:
    """The samples and the rate of a short file, or of an array that a program hands over."""
    if isinstance(audio, str | Path):
        name, (blocks, rate) = audio, read_blocks(Path(audio), channel)
    else:
        if not rate or rate < 0:
            raise HybridError("give a file, or an array of samples and its rate")
        name, blocks = "the audio", iter([checked_samples(audio)])
    kept, length = [], 0
    for block in blocks:
        kept.append(block)
        if (length := length + len(block)) > most_seconds * rate:
            raise HybridError(f"{name}: it lasts over {most_seconds} s; cut out the request")
    return np.concatenate(kept), rate
