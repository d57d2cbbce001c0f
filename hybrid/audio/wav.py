"""WAV headers. FFmpeg passes over a wrong length in silence, and misreads some layouts."""

import os
import re
import struct
import wave
from dataclasses import dataclass
from typing import BinaryIO

from hybrid.errors import HybridError

PLACEHOLDER_SIZE = 0x7E000000
"""A program that writes to a pipe announces 0 bytes, or more than this."""
SLACK = 256
"""In bytes. Some programs count the header in with the samples."""
MOST_CHUNKS = 1000
PCM, FLOAT, EXTENSIBLE = 1, 3, 0xFFFE
TAGS = (b"ID3", b"TAG", b"APETAG")
"""How the notes start that music players append to a file of any format."""
_WIDTHS = {PCM: (16, 24, 32), FLOAT: (32, 64)}


@dataclass(frozen=True)
class Header:
    big_endian: bool
    coding: int
    channels: int
    rate: int
    bits: int
    """That each sample takes up."""
    valid_bits: int
    start: int
    size: int
    """Of the samples, in bytes."""

    @property
    def is_plain(self) -> bool:
        return (self.coding, self.channels, self.bits, self.big_endian) == (PCM, 1, 16, False)

    def raw_format(self) -> str | None:
        """FFmpeg's name for these samples without their header, if it would misread that."""
        if self.coding == PCM and (self.bits, self.valid_bits) == (32, 24):
            return "s32be" if self.big_endian else "s32le"
        if not self.big_endian:
            return None
        if self.bits == 8:
            return "u8" if self.coding == PCM else None
        if self.bits not in _WIDTHS.get(self.coding, ()):
            raise HybridError("its samples are coded in an unusual way; convert it to 16-bit WAV")
        return f"{'f' if self.coding == FLOAT else 's'}{self.bits}be"


def _is_sound(file: BinaryIO, left: int, order: str) -> bool:
    """Whether the `left` bytes that follow are neither a chunk, nor a tag, nor padding."""
    rest = file.read(1 << 20).lstrip(b"\0")
    if len(rest) <= SLACK or rest.startswith(TAGS):
        return False
    name, size = struct.unpack_from(f"{order}4sI", rest)
    return name == b"RIFF" or not (re.fullmatch(rb"[\w ]{4}", name) and size <= left)


def _true_size(file: BinaryIO, stated: int | None, order: str) -> int:
    start = file.tell()
    present = file.seek(0, os.SEEK_END) - start
    if not stated:
        return present
    if present < stated - SLACK:
        share = f"{present} of the {stated} bytes that its header announces"
        raise HybridError(f"it is cut short: it holds {share}; get a whole copy")
    file.seek(start + stated)
    if _is_sound(file, present - stated, order):
        raise HybridError(
            "it holds more than its header announces; mend it with "
            "sox --ignore-length OLD.wav NEW.wav"
        )
    return min(stated, present)


def read_header(file: BinaryIO) -> Header | None:
    """None for other formats. A file whose length belies its header is refused."""
    opening = file.read(12)
    if opening[:4] not in (b"RIFF", b"RIFX", b"RF64") or opening[8:] != b"WAVE":
        return None
    order = ">" if opening[:4] == b"RIFX" else "<"
    chunks: dict[bytes, bytes] = {}
    for _ in range(MOST_CHUNKS):
        name, size = struct.unpack(f"{order}4sI", file.read(8).ljust(8, b"\0"))
        if name == b"data" or not any(name):
            break
        start = file.tell()
        chunks.setdefault(name, file.read(min(size, 28)).ljust(28, b"\0"))
        file.seek(start + size + size % 2)
    if name != b"data" or b"fmt " not in chunks:
        if order == ">":
            raise HybridError("its header is damaged; get a whole copy")
        return None  # FFmpeg finds its way through some of these
    fields = struct.unpack(f"{order}HHI6xH2xH4xHH", chunks[b"fmt "])
    coding, channels, rate, bits, valid_bits, *subformat = fields
    if b"ds64" in chunks:
        stated = struct.unpack_from("<8xQ", chunks[b"ds64"])[0]
    else:
        stated = size if size < PLACEHOLDER_SIZE else None
    if coding == EXTENSIBLE:
        coding = max(subformat)  # Big-endian files have it in either half.
    else:
        valid_bits = bits
    start = file.tell()
    size = _true_size(file, stated, order)
    return Header(order == ">", coding, channels, rate, -(-bits // 8) * 8, valid_bits, start, size)


def write(file: BinaryIO, pcm: bytes, rate: int) -> None:
    """One channel of 16-bit samples."""
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, rate, 0, "NONE", ""))
        sound.writeframes(pcm)
