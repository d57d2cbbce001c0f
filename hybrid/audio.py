"""Reading audio files of any usual format."""

import io
import math
import stat
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
import soxr
from av.container import InputContainer
from numpy.typing import NDArray

from hybrid import wav
from hybrid.arrays import Floats
from hybrid.console import warn
from hybrid.errors import HybridError
from hybrid.textfile import read_bytes

Audio = str | Path | NDArray[Any]

LOWEST_RATE, HIGHEST_RATE = 1000, 768_000
MOST_CHANNELS = 64
MOST_HOURS = 24
BLOCK = 1 << 16
"""In samples of one channel."""
LOUDEST = 10
"""Float samples may pass full scale, but beyond this they are on the scale of integers."""
SILENT_SHARE = 1e-3
"""A channel with less than this share of the loudest one's energy is silent."""
ALIKE = 0.5
"""Channels that correlate this much hold the same sound."""

_OPTIONS = {
    "max_probe_packets": "1",
    # Left out: playlists, which name other files and network addresses, and bare samples, whose
    # rate FFmpeg would guess.
    "protocol_whitelist": "file",
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,flac,flv,g722,gsm,matroska,mov,"
    "mp3,mpeg,mpegts,nistsphere,ogg,shn,sln,w64,wav,wv",
}
_EXACT_LENGTH = {"aiff", "au", "flac", "nistsphere"}
_ROUGH_LENGTH = {"matroska", "mov", "mp3", "ogg"}
"""Their encoders count delay and padding in different ways."""
_MISREAD = {"g726", "pcm_f16le", "pcm_f24le"}
"""FFmpeg's guesses at headers that mean different things to different programs."""
_CONVERT = "convert it to 16-bit WAV"


def _is_special(path: Path) -> bool:
    """True of a pipe, which can be read only once, and of a device."""
    with suppress(OSError):
        return stat.S_IFMT(path.stat().st_mode) not in (stat.S_IFREG, stat.S_IFDIR)
    return False


def _open(path: Path, piped: bytes) -> InputContainer:
    with io.BytesIO(piped) if piped else path.open("rb") as file:
        if (header := wav.read_header(file)) and (raw := header.raw_format()):
            file.seek(header.start)
            shape = {"sample_rate": str(header.rate), "ch_layout": f"{header.channels}C"}
            return av.open(io.BytesIO(file.read(header.size)), "r", format=raw, options=shape)
    source = io.BytesIO(piped) if piped else f"file:{path}"
    return av.open(source, "r", options=_OPTIONS, metadata_errors="replace")


def _checked_stream(container: InputContainer) -> av.AudioStream:
    if not container.streams.audio:
        raise HybridError("the file holds no audio")
    stream = container.streams.audio[0]
    if stream.codec_context is None or stream.codec_context.name in _MISREAD:
        raise HybridError(f"its samples are coded in an unusual way; {_CONVERT}")
    stream.codec_context.thread_count = 1
    if stream.codec_context.name == "flac":
        stream.codec_context.options = {"err_detect": "crccheck+explode"}
    return stream


def check_rate(rate: int) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise HybridError(f"its rate is {rate} Hz; it must be {LOWEST_RATE} to {HIGHEST_RATE}")


def _check_shape(rate: int, channels: int) -> None:
    check_rate(rate)
    if not 1 <= channels <= MOST_CHANNELS:
        raise HybridError(f"it has {channels} channels; it must have 1 to {MOST_CHANNELS}")


def _check_length(seconds: float) -> None:
    if seconds > MOST_HOURS * 3600:
        raise HybridError(f"it lasts over {MOST_HOURS} hours; cut it into parts")


def _stated_seconds(container: InputContainer, stream: av.AudioStream) -> float:
    """The length in the header, or 0 where that is absent, a placeholder or FFmpeg's estimate."""
    if (name := container.format.name.partition(",")[0]) not in _EXACT_LENGTH | _ROUGH_LENGTH:
        return 0
    if stream.duration and stream.time_base:
        seconds = float(stream.duration * stream.time_base)
    else:
        seconds = (container.duration or 0) / 1e6 if len(container.streams) == 1 else 0
    size = seconds * (stream.bit_rate or 0) / 8
    estimated = name == "mp3" and size < 1.01 * (container.size or 0)
    return 0 if estimated or size >= wav.PLACEHOLDER_SIZE else seconds


def _frames(container: InputContainer, stream: av.AudioStream) -> Iterator[av.AudioFrame]:
    """Tags and padding that do not decode are passed over, unless sound is missing for it."""
    stated, seconds, broken = _stated_seconds(container, stream), 0.0, False
    _check_length(stated)
    for packet in container.demux(stream):
        try:
            frames = stream.decode(packet)
        except av.InvalidDataError:
            broken |= seconds > 0 and not bytes(packet).startswith(wav.TAGS)
            continue
        for frame in frames:
            if broken:
                raise HybridError(f"it is damaged at {seconds:.2f} s; get a whole copy")
            if not seconds:
                _check_shape(frame.sample_rate, frame.layout.nb_channels)
            _check_length(seconds := seconds + frame.samples / frame.sample_rate)
            yield frame
    if stated - seconds > (0.01 if container.format.name in _EXACT_LENGTH else 0.1 + stated / 100):
        missing = f"{seconds:.2f} s of {stated:.2f} s can be read"
        raise HybridError(f"it is cut short or damaged: {missing}; get a whole copy")


def _decode(path: Path, live: BinaryIO | None) -> Iterator[av.AudioFrame]:
    """Blocks of interleaved floats. Those of several channels are long, to compare them on."""
    piped = read_bytes(path) if not live and _is_special(path) else b""
    try:
        with av.open(live, "r", options=_OPTIONS) if live else _open(path, piped) as container:
            stream = _checked_stream(container)
            if stream.rate and stream.channels:
                _check_shape(stream.rate, stream.channels)
            size = BLOCK if stream.channels <= 1 else (1 << 21) // stream.channels
            convert = av.AudioResampler(format="flt", frame_size=0 if live else size)
            for frame in _frames(container, stream):
                yield from convert.resample(frame)
            yield from convert.resample(None)
    except HybridError as error:
        raise HybridError(f"{path}: {error}") from None
    except av.FFmpegError:
        why = "it is damaged, or is not audio in a usual format"
        raise HybridError(f"{path}: cannot read audio: {why}; if it plays, {_CONVERT}") from None
    except OSError as error:
        raise HybridError(f"{path}: cannot read audio: {error.strerror}") from None
    except ValueError:
        raise HybridError(f"{path}: the rate or the channels change midway; {_CONVERT}") from None


def _samples(path: Path, frame: av.AudioFrame, channel: int | None) -> Floats:
    """(samples, channels), of the picked channel alone if there is one."""
    channels = frame.layout.nb_channels
    if channel is not None and not 1 <= channel <= channels:
        raise HybridError(f"{path}: there is no channel {channel}; the file has {channels}")
    samples = frame.to_ndarray().reshape(-1, channels)
    samples = samples[:, channel - 1 : channel] if channel else samples
    if not math.isfinite(peak := np.abs(samples).max()):
        raise HybridError(f"{path}: some samples are not finite numbers")
    if peak > LOUDEST:
        raise HybridError(f"{path}: its samples reach {peak:.0f}; scale them to lie within ±1")
    return np.ascontiguousarray(samples, np.float32)


@cache
def _mention_mixing() -> None:
    warn(
        "channels that hold different sounds are mixed into one; to take just one, "
        "give --channel or set channel under [corpus]"
    )


def _mixing_weights(scatter: NDArray[np.float64]) -> Floats:
    """A mean that silent channels do not weaken, and that inverted ones do not cancel."""
    energy = scatter.diagonal()
    loudest = energy.argmax()
    heard = energy >= SILENT_SHARE * energy[loudest]
    shared, needed = scatter[loudest], ALIKE * np.sqrt(energy * energy[loudest])
    if (heard & (np.abs(shared) < needed)).any():
        _mention_mixing()
    signs = np.where(heard & (shared < -needed), -1, 1)
    return (signs * signs[heard.argmax()] / heard.sum()).astype(np.float32)


def _mono(blocks: Iterator[Floats]) -> Iterator[Floats]:
    scatter = np.zeros((1, 1))
    for block in blocks:
        if block.shape[1] == 1:
            yield block[:, 0]
        else:
            centred = block - np.ones(len(block), np.float32) @ block / len(block)
            scatter = scatter + centred.T @ centred
            yield block @ _mixing_weights(scatter)


def _plain_wav(path: Path) -> tuple[Iterator[Floats], int] | None:
    """Of 16-bit mono WAV, which FFmpeg takes longer to open than its features take to compute."""
    header = None
    with suppress(HybridError, OSError), path.open("rb") as file:  # FFmpeg's turn explains those.
        header = wav.read_header(file)
    if not (header and header.is_plain and LOWEST_RATE <= header.rate <= HIGHEST_RATE):
        return None
    if not 0 < (count := header.size // 2) <= MOST_HOURS * 3600 * header.rate:
        return None

    def block(start: int) -> Floats:
        samples = np.fromfile(
            path, "<i2", min(BLOCK, count - start), offset=header.start + 2 * start
        )
        return samples * np.float32(1 / 32768)

    return map(block, range(0, count, BLOCK)), header.rate


def read_blocks(
    path: Path, channel: int | None = None, live: BinaryIO | None = None
) -> tuple[Iterator[Floats], int]:
    """Samples with full scale at 1, and their rate. Channels are mixed unless one is picked.

    An unbuffered pipe that is `live` is decoded as it fills, and `path` only names it.
    """
    if not (live or _is_special(path)) and channel in (None, 1) and (plain := _plain_wav(path)):
        return plain
    frames = _decode(path, live)
    if (first := next(frames, None)) is None:
        return iter([np.empty(0, np.float32)]), 48000  # any rate suits no samples
    blocks = (_samples(path, frame, channel) for frame in chain([first], frames))
    return _mono(blocks), first.sample_rate


def read_audio(path: Path, channel: int | None = None) -> tuple[Floats, int]:
    blocks, rate = read_blocks(path, channel)
    if not len(samples := np.concatenate(list(blocks))):
        raise HybridError(f"{path}: the file holds no audio")
    return samples, rate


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


def pcm_of(samples: Floats) -> bytes:
    """As 16-bit little-endian integers."""
    return np.clip(samples * 32768, -32768, 32767).round().astype("<i2").tobytes()


def resample(samples: Floats, rate: int, new_rate: int) -> Floats:
    return samples if rate == new_rate else soxr.resample(samples, rate, new_rate)
