"""Mono 16-bit WAV and FLAC files, which corpora mostly are, without FFmpeg.

It takes longer over a short file than its features do, and keeps other threads waiting meanwhile.
Whatever is unusual or damaged is left to it, since it can say what is wrong.
"""

from collections.abc import Iterator
from contextlib import suppress
from hashlib import md5
from pathlib import Path

import numpy as np

from hybrid.arrays import Floats
from hybrid.audio import wav
from hybrid.audio.samples import BLOCK, check_length, check_rate
from hybrid.errors import HybridError

Blocks = tuple[Iterator[Floats], int]
STEP = np.float32(1 / 32768)
FLAC, FLAC_CHECKSUM = b"fLaC", slice(26, 42)
LONGEST_FLAC = 1 << 22
"""In samples. It is read at once."""


def _wav(path: Path, header: wav.Header) -> Blocks | None:
    if not (header.is_plain and (count := header.size // 2)):
        return None
    check_rate(header.rate)
    check_length(count / header.rate)

    def block(start: int) -> Floats:
        size, offset = min(BLOCK, count - start), header.start + 2 * start
        return np.fromfile(path, "<i2", size, offset=offset) * STEP

    return map(block, range(0, count, BLOCK)), header.rate


def _flac(path: Path) -> Blocks | None:
    """libsndfile stops where the header says, so only the checksum tells that this was the end."""
    import soundfile

    with suppress(soundfile.LibsndfileError), soundfile.SoundFile(path.absolute()) as sound:
        check_rate(sound.samplerate)
        if (sound.channels, sound.subtype) == (1, "PCM_16") and 0 < sound.frames <= LONGEST_FLAC:
            samples, data = sound.read(dtype="int16"), path.read_bytes()
            checksum = md5(samples.tobytes(), usedforsecurity=False).digest()
            if checksum == data[FLAC_CHECKSUM] and data.count(FLAC) == 1:
                return iter([samples * STEP]), sound.samplerate
    return None


def read_plain(path: Path) -> Blocks | None:
    with suppress(HybridError, OSError, UnicodeError), path.open("rb") as file:
        if path.suffix.lower() == ".flac" and file.peek().startswith(FLAC):
            return _flac(path)
        return _wav(path, header) if (header := wav.read_header(file)) else None
    return None
