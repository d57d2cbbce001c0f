import bz2
import gzip
import lzma
import os
import random
from pathlib import Path

import pytest

from hybrid.errors import HybridError
from hybrid.textfile import MEGABYTE, numbered_lines, read_text
from tests.support import write

PACKERS = {"gz": gzip.compress, "GZ": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}


def test_lines_keep_their_numbers(tmp_path):
    rng = random.Random(0)
    for _ in range(100):
        lines = ["".join(rng.choices("añ \t\xa0\x0c\u2028", k=rng.randrange(5))) for _ in range(9)]
        path = write(tmp_path / "a", "\ufeff" + rng.choice(["\n", "\r\n", "\r"]).join(lines))
        expected = [(n, line.strip()) for n, line in enumerate(lines, 1) if line.strip()]
        assert list(numbered_lines(path)) == expected


@pytest.mark.parametrize("suffix", PACKERS)
def test_packed_files(tmp_path, suffix):
    path, packed = tmp_path / f"a.{suffix}", PACKERS[suffix]("señor\r\n".encode() * 99)
    path.write_bytes(packed)
    assert read_text(path) == "señor\n" * 99
    for damaged in (packed[:-9], packed[:15] + bytes(9) + packed[24:], b"plain text, unpacked"):
        path.write_bytes(damaged)
        with pytest.raises(HybridError, match=f"a.{suffix}: .*it is damaged"):
            read_text(path)


@pytest.mark.parametrize("suffix", PACKERS)
def test_the_limit_is_on_the_unpacked_size(tmp_path, suffix):
    (path := tmp_path / f"a.{suffix}").write_bytes(PACKERS[suffix](b"a" * MEGABYTE) * 9999)
    with pytest.raises(HybridError, match="over 2 MB"):
        read_text(path, most_megabytes=2)


def test_a_huge_file_is_refused_unread(tmp_path):
    os.truncate(path := write(tmp_path / "a", ""), 1025 * MEGABYTE)
    with pytest.raises(HybridError, match="over 1024 MB"):
        read_text(path)


@pytest.mark.parametrize(
    ("encoding", "end", "line"),
    [("cp1252", "\r\n", 2), ("mac-roman", "\r", 2), ("utf-16", "\r\n", 1), ("utf-16-le", "\n", 2)],
)
def test_other_encodings_are_told_how_to_save(tmp_path, encoding, end, line):
    (path := tmp_path / "a").write_bytes(f"hola{end}señor".encode(encoding))
    with pytest.raises(HybridError, match=f'a:{line}: .*Excel as "CSV UTF-8", in Notepad'):
        list(numbered_lines(path))


def test_pipes_are_read_and_devices_refused(tmp_path):
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb"):
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(b"hola\n")
        assert read_text(Path(f"/dev/fd/{reading}")) == "hola\n"
    os.mkfifo(tmp_path / "idle")
    with pytest.raises(HybridError, match="idle: nothing came through this pipe"):
        read_text(tmp_path / "idle")
    with pytest.raises(HybridError, match="this is a device"):
        read_text(Path("/dev/zero"))
