"""Decoding audio of any usual format with FFmpeg, and refusing what it would misread."""

import io
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

from hybrid.arrays import Floats
from hybrid.audio import wav
from hybrid.audio.samples import BLOCK, check_length, check_shape
from hybrid.errors import HybridError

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
    check_length(stated)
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
                check_shape(frame.sample_rate, frame.layout.nb_channels)
            check_length(seconds := seconds + frame.samples / frame.sample_rate)
            yield frame
    if stated - seconds > (0.01 if container.format.name in _EXACT_LENGTH else 0.1 + stated / 100):
        missing = f"{seconds:.2f} s of {stated:.2f} s can be read"
        raise HybridError(f"it is cut short or damaged: {missing}; get a whole copy")


def decode(path: Path, piped: bytes, live: BinaryIO | None) -> Iterator[tuple[Floats, int]]:
    """Blocks (samples, channels) with their rate, from a `live` pipe, `piped` bytes or the file.

    Those of several channels are long, to compare them on.
    """
    try:
        with av.open(live, "r", options=_OPTIONS) if live else _open(path, piped) as container:
            stream = _checked_stream(container)
            if stream.rate and stream.channels:
                check_shape(stream.rate, stream.channels)
            size = BLOCK if stream.channels <= 1 else (1 << 21) // stream.channels
            convert = av.AudioResampler(format="flt", frame_size=0 if live else size)
            for frame in chain(_frames(container, stream), [None]):
                for block in convert.resample(frame):
                    samples = block.to_ndarray().reshape(-1, block.layout.nb_channels)
                    yield samples.astype(np.float32, copy=False), block.sample_rate
    except HybridError as error:
        raise HybridError(f"{path}: {error}") from None
    except av.FFmpegError:
        why = "it is damaged, or is not audio in a usual format"
        raise HybridError(f"{path}: cannot read audio: {why}; if it plays, {_CONVERT}") from None
    except OSError as error:
        raise HybridError(f"{path}: cannot read audio: {error.strerror}") from None
    except ValueError:
        raise HybridError(f"{path}: the rate or the channels change midway; {_CONVERT}") from None
