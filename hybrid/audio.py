"""Reading audio files of any usual format."""

from pathlib import Path

import av
import numpy as np
import soxr

from hybrid.arrays import Floats
from hybrid.errors import HybridError


def _decode(path: Path) -> list[av.AudioFrame]:
    # A playlist posing as audio could otherwise make FFmpeg open a network address.
    options = {"max_probe_packets": "1", "protocol_whitelist": "file"}
    with av.open(f"file:{path}", "r", options=options, metadata_errors="replace") as container:
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            return []
        container.streams.audio[0].codec_context.thread_count = 1
        convert = av.AudioResampler(format="flt", frame_size=1 << 16)
        frames = [block for frame in container.decode(audio=0) for block in convert.resample(frame)]
        return frames + convert.resample(None)


def read_audio(path: Path, channel: int | None = None) -> tuple[Floats, int]:
    """Samples with full scale at 1, and their rate. Channels are averaged unless one is picked."""
    try:
        frames = _decode(path)
    except av.FFmpegError as error:
        raise HybridError(f"{path}: cannot read audio: {error.strerror}") from None
    except ValueError:
        raise HybridError(f"{path}: the rate or the channels change midway") from None
    if not frames:
        raise HybridError(f"{path}: the file holds no audio")
    channels = frames[0].layout.nb_channels
    if channel is not None and not 1 <= channel <= channels:
        raise HybridError(f"{path}: there is no channel {channel}; the file has {channels}")
    samples = np.concatenate([frame.to_ndarray().reshape(-1, channels) for frame in frames])
    mono = samples[:, (channel or 1) - 1] if channel or channels == 1 else samples.mean(axis=1)
    if not np.isfinite(mono).all():
        raise HybridError(f"{path}: some samples are not finite numbers")
    return np.ascontiguousarray(mono, np.float32), frames[0].sample_rate


def resample(samples: Floats, rate: int, new_rate: int) -> Floats:
    return samples if rate == new_rate else soxr.resample(samples, rate, new_rate)
