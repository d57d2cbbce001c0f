"""Mono WAV and FLAC files, which corpora mostly are, without FFmpeg.

It takes longer over a short file than its features do, and keeps other threads waiting meanwhile.
Whatever is unusual or damaged is left to it, since it can say what is wrong.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from hybrid.arrays import Floats
from hybrid.audio import wav
from hybrid.audio.samples import BLOCK, check_length, check_rate
from hybrid.errors import HybridError

Blocks = tuple[Iterator[Floats], int]
LONGEST_FLAC = 1 << 22
"""In samples. It is read at once."""


def _wav(path: Path, header: wav.Header) -> Blocks | None:
    if not (header.is_plain and (count := header.size // 2)):
        return None
    check_rate(header.rate)
    check_length(count / header.rate)

    def block(start: int) -> Floats:
        size, offset = min(BLOCK, count - start), header.start + 2 * start
        return np.fromfile(path, "<i2", size, offset=offset) * np.float32(1 / 32768)

    return map(block, range(0, count, BLOCK)), header.rate


def _flac(path: Path) -> Blocks | None:
    import soundfile

    with suppress(soundfile.LibsndfileError), soundfile.SoundFile(path.absolute()) as sound:
        check_rate(sound.samplerate)
        if sound.channels == 1 and 0 < sound.frames <= LONGEST_FLAC:
            samples = sound.read(dtype="float32")
            return (iter([samples]), sound.samplerate) if len(samples) == sound.frames else None
    return None


def read_plain(path: Path) -> Blocks | None:
    with suppress(HybridError, OSError, UnicodeError), path.open("rb") as file:
        if path.suffix.lower() == ".flac" and file.peek().startswith(b"fLaC"):
            return _flac(path)
        return _wav(path, header) if (header := wav.read_header(file)) else None
    return None
