"""Audio formats. Files are put together here, byte by byte where no library writes them."""

import random
import struct
import warnings
from contextlib import suppress

import av
import numpy as np
import pytest
from scipy.io import wavfile

from hybrid.audio import read_audio, resample
from hybrid.errors import HybridError
from tests.support import SHARED, needs_shared, write, write_wav

RATE = 8000
TIMES = np.arange(3 * RATE) / RATE
SOUND = 0.4 * np.sin(2 * np.pi * (300 + 100 * TIMES) * TIMES) * (1 - TIMES / 4)
SHORTS = (SOUND * 32768).round().astype("<i2")
SAMPLES = SHARED / "formats/audio"


@pytest.fixture
def read(tmp_path):
    def read(data, name="a.wav"):
        (tmp_path / name).write_bytes(data)
        return read_audio(tmp_path / name)[0]

    return read


def wav(data, bits=16, coding=1, order="<", *, rate=RATE, channels=1, size=None, valid=0, room=0):
    """With `valid` bits the header is an extensible one. `room` is the bytes of a sample."""
    block = channels * (room or bits // 8)
    shape = struct.pack(f"{order}HIIHH", channels, rate, RATE * block, block, bits)
    form = struct.pack(f"{order}H", 0xFFFE if valid else coding) + shape
    if valid:
        form += struct.pack(f"{order}HHIIHH", 22, valid, 0, coding, 0, 16)
        form += bytes.fromhex("800000aa00389b71")
    body = struct.pack(f"{order}4s4sI", b"WAVE", b"fmt ", len(form)) + form
    body += struct.pack(f"{order}4sI4s", b"note", 3, b"odd")
    body += struct.pack(f"{order}4sI", b"data", len(data) if size is None else size) + data
    return struct.pack(f"{order}4sI", b"RIFF" if order == "<" else b"RIFX", len(body)) + body


def sphere(data, coding="pcm", order="01"):
    fields = (
        f"NIST_1A\n   1024\nsample_count -i {len(SOUND)}\nsample_n_bytes -i 2\nchannel_count -i 1\n"
        f"sample_byte_format -s2 {order}\nsample_rate -i {RATE}\n"
        f"sample_coding -s{len(coding)} {coding}\nend_head\n"
    )
    return fields.encode().ljust(1024) + data


def shortened(samples, block=250):
    """Shorten 2 at its plainest: Rice codes of the samples themselves."""

    def rice(value, bits):
        return "0" * (value >> bits) + "1" + f"{value % (1 << bits):0{bits}b}"

    code = "".join(rice(8, 2) + rice(field, 8) for field in (5, 1, block, 0, 0, 0))
    for part in samples.reshape(-1, block).tolist():
        code += rice(0, 2) + rice(12, 3)
        code += "".join(rice(2 * x if x >= 0 else -2 * x - 1, 13) for x in part)
    code += rice(4, 2)
    code += "0" * (-len(code) % 32)
    return b"ajkg\2" + int(code, 2).to_bytes(len(code) // 8)


def encoded(path, codec, **options):
    frame = av.AudioFrame.from_ndarray(SHORTS[None], "s16", "mono")
    frame.rate, frame.pts = RATE, 0
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, RATE, layout="mono")
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path.read_bytes()


def error_share(samples, rate=RATE):
    heard = resample(samples, rate, RATE)
    assert 0 <= len(heard) - len(SOUND) < 0.15 * RATE
    return np.std(heard[: len(SOUND)] - SOUND) / np.std(SOUND)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("extensible", [False, True])
@pytest.mark.parametrize("kind", ["u1", "i2", "i3", "i4", "f4", "f8"])
def test_every_width_and_byte_order_has_one_scale(read, order, extensible, kind):
    width = int(kind[1])
    if kind[0] == "f":
        data = SOUND.astype(order + kind).tobytes()
    else:
        numbers = (SOUND * 2 ** (8 * width - 1)).round().astype(int) + 128 * (width == 1)
        ends = "little" if order == "<" else "big"
        data = b"".join(n.to_bytes(width, ends, signed=width > 1) for n in numbers.tolist())
    file = wav(data, 8 * width, 3 if kind[0] == "f" else 1, order, valid=8 * width * extensible)
    np.testing.assert_allclose(read(file), SOUND, atol=max(256.0**-width, 1e-7) * 1.01)


def test_24_bits_in_32_are_read_only_where_the_header_says_which(read):
    numbers = (SOUND * 2**23).astype("<i4")
    np.testing.assert_allclose(read(wav((numbers << 8).tobytes(), 32, valid=24)), SOUND, atol=1e-6)
    with pytest.raises(HybridError, match="unusual way"):
        read(wav(numbers.tobytes(), 24, room=4))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0x80000000, 0xFFFFFFFF, SHORTS.nbytes + 44])
def test_streamed_headers(read, order, size):
    assert (
        error_share(read(wav(SHORTS.astype(f"{order}i2").tobytes(), 16, 1, order, size=size)))
        < 1e-4
    )


@pytest.mark.parametrize(
    "tail", [bytes(5000), b"ID3" + b"x" * 999, b"LIST" + struct.pack("<I", 900) + b"x" * 900]
)
def test_what_follows_the_samples_is_not_sound(read, tail):
    assert len(read(wav(SHORTS.tobytes()) + tail)) == len(SOUND)


def test_sphere(read):
    for file in (
        sphere(SHORTS.tobytes()),
        sphere(SHORTS.byteswap().tobytes(), order="10"),
        sphere(shortened(SHORTS), "pcm,embedded-shorten-v2.00"),
    ):
        assert np.array_equal(read(file), SHORTS / 32768)
        with pytest.raises(HybridError, match=r"a.wav: .*(cut short|damaged)"):
            read(file[: len(file) // 2])


CODED = [
    ("a.wav", "pcm_alaw", {}),
    ("a.wav", "pcm_mulaw", {}),
    ("a.wav", "adpcm_ima_wav", {}),
    ("a.wav", "pcm_s16le", {"rf64": "always"}),
    ("a.aiff", "pcm_s16be", {}),
    ("a.au", "pcm_mulaw", {}),
    ("a.flac", "flac", {}),
    ("a.mp3", "libmp3lame", {}),
    ("a.m4a", "aac", {"movflags": "faststart"}),
    ("a.webm", "libopus", {}),
]


@pytest.mark.parametrize(("name", "codec", "options"), [*CODED, ("a.opus", "libopus", {})])
def test_coded_audio_keeps_its_scale_and_its_times(tmp_path, name, codec, options):
    encoded(tmp_path / name, codec, **options)
    assert error_share(*read_audio((tmp_path / name).rename(tmp_path / "misnamed.wav"))) < 0.2


@pytest.mark.parametrize(("name", "codec", "options"), CODED)
def test_half_a_file_is_refused(read, tmp_path, name, codec, options):
    data = encoded(tmp_path / name, codec, **options)
    with pytest.raises(HybridError, match=f"{name}: it is cut short"):
        read(data[: len(data) * 2 // 3], name)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.flac", "flac"), ("a.mp3", "libmp3lame"), ("a.opus", "libopus")]
)
def test_a_hole_is_noticed(read, tmp_path, name, codec):
    data = encoded(tmp_path / name, codec)
    middle = len(data) * 2 // 3
    with pytest.raises(HybridError, match="damaged"):
        read(data[:middle] + bytes(500) + data[middle + 500 :], name)


def test_mp3_padded_or_joined(read, tmp_path):
    data = encoded(tmp_path / "a.mp3", "libmp3lame")
    assert error_share(read(data + bytes(3000), "a.mp3")) < 0.2
    assert len(read(data + data, "a.mp3")) == pytest.approx(2 * len(SOUND), rel=0.06)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (wav(SHORTS.tobytes(), size=2048), "more than its header announces"),
        (wav(SHORTS.tobytes()) * 2, "more than its header announces"),
        (wav(SHORTS.tobytes(), order=">")[:-9999], "cut short"),
        (wav(SHORTS.tobytes(), rate=1), "its rate is 1 Hz"),
        (wav(SHORTS.tobytes(), rate=2**31 - 1), "its rate is 2147483647 Hz"),
        (wav(SHORTS.tobytes(), rate=0), "damaged"),
        (wav(SHORTS.tobytes(), channels=500), "500 channels"),
        (wav(SHORTS.tobytes(), channels=0), "damaged"),
        (wav(SHORTS.tobytes(), 40), "unusual way"),
        (wav(SHORTS.tobytes(), 4, coding=0x40, room=64), "unusual way"),
        (wav(SHORTS.astype("<f4").tobytes(), 32, 3), "scale them"),
        (wav(np.full(9, np.nan, "<f4").tobytes(), 32, 3), "not finite"),
        (sphere(shortened(SHORTS), "ulaw,embedded-shorten-v2.00"), "unusual way"),
        (b"hola, buenos dias\n" * 999, "not audio"),
        (b"P5 80 80 255\n" + bytes(6400), "not audio"),
        (SHORTS.tobytes(), "not audio"),
        (b"", "not audio"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_says_why(read, file, message):
    with pytest.raises(HybridError, match=f"a.wav: .*{message}"):
        read(file)


@pytest.mark.parametrize("name", ["a.ul", "a.al", "a.sw", "a.raw"])
def test_the_rate_of_bare_samples_is_not_guessed(read, name):
    with pytest.raises(HybridError, match="not audio"):
        read(SHORTS.tobytes(), name)


def test_a_playlist_is_not_followed(tmp_path):
    write_wav(tmp_path / "other.wav", SOUND)
    with pytest.raises(HybridError, match="not audio"):
        read_audio(write(tmp_path / "a.wav", "ffconcat version 1.0\nfile other.wav\n"))


def test_length_has_a_limit(read, monkeypatch):
    with pytest.raises(HybridError, match="over 24 hours"):
        read(sphere(SHORTS.tobytes()).replace(b"-i 24000\n", b"-i 700000000\n"))
    monkeypatch.setattr("hybrid.audio.samples.MOST_HOURS", 1 / 3600)
    with pytest.raises(HybridError, match="it lasts over"):
        read(wav(SHORTS.tobytes()))


def test_a_garbled_header_gives_samples_or_a_message(read):
    rng, data = random.Random(0), SHORTS[:400].tobytes()
    for _ in range(200):
        file = bytearray(wav(data, order=rng.choice("<>"), valid=rng.choice([0, 16])))
        for place in rng.sample(range(80), 2):
            file[place] = rng.choice([0, 1, 255, rng.randrange(256)])
        with suppress(HybridError):
            assert np.isfinite(read(file)).all()


REFUSED = {
    "test1_empty.wav": "holds no audio",
    "test-44100Hz-le-1ch-4bytes-early-eof.wav": "cut short",
    "test-44100Hz-le-1ch-4bytes-early-eof-no-data.wav": "damaged",
    "test-44100Hz-le-1ch-4bytes-incomplete-chunk.wav": "damaged",
    **{f"test-8000Hz-le-3ch-5S-{bits}bit.wav": "unusual way" for bits in (36, 45, 53)},
}
# What SciPy cannot read: the seconds, and the first channel's standard deviation. They are
# libsndfile's, but for the M4A, the WebM and FLAC in Ogg, which FFmpeg alone reads.
MEASURED = {
    "2412-153948-0000.flac": (11.660, 0.0373),
    "common_voice_en_651325.mp3": (2.376, 0.0165),
    "mono_c0.opus": (0.505, 0.00289),
    "stereo.mp3": (1.000, 0.067),
    "stereo.opus": (1.005, 0.0356),
    "alaw.wav": (0.100, 0.000407),
    "gsm610.wav": (0.120, 0.00342),
    "mpeglayer3.wav": (0.131, 0.000264),
    "mulaw.wav": (0.100, 0.000363),
    "bach.ogg": (3.030, 0.125),
    "format_test.m4a": (9.660, 0.0205),
    "test5.webm": (1.480, 0.0872),
    "test-8000Hz-le-1ch-1byte-ulaw.wav": (0.001, 0.596),
    "test-8000Hz-le-3ch-5S-24bit-inconsistent.wav": (0.001, 0.707),
    "4-bit-imaadpcm-8kHz-noBext-mono-reaper.wav": (7.654, 0.256),
    "8bit-alaw-8kHz-noBext-mono-encoded.wav": (6.000, 0.0777),
    "8bit-mulaw-8kHz-noBext-mono-encoded.wav": (6.000, 0.0777),
    "ima22m.wav": (6.642, 0.305),
}


def by_scipy(path):
    with warnings.catch_warnings(action="ignore"):
        rate, samples = wavfile.read(path)
    if samples.dtype.kind != "f":
        samples = samples / 2.0 ** (8 * samples.itemsize - 1) - (samples.dtype.kind == "u")
    return samples.reshape(len(samples), -1), rate


@needs_shared
def test_other_programs_files():
    paths = [p for p in SAMPLES.glob("*/*") if p.suffix not in (".upstream", ".transcription")]
    assert {path.name for path in paths} > {*REFUSED, *MEASURED}
    for path in paths:
        if path.name in REFUSED:
            with pytest.raises(HybridError, match=REFUSED[path.name]):
                read_audio(path)
        elif path.name in MEASURED:
            (samples, rate), (seconds, level) = read_audio(path, 1), MEASURED[path.name]
            assert len(samples) / rate == pytest.approx(seconds, abs=1e-3), path
            if path.suffix == ".opus":  # libsndfile decodes these at their original rate.
                samples = resample(samples, rate, 8000)
            assert np.std(samples) == pytest.approx(level, rel=0.02), path
        else:
            expected, rate = by_scipy(path.with_suffix(".wav"))
            for number, channel in enumerate(expected.T, 1):
                assert read_audio(path, number)[1] == rate
                np.testing.assert_allclose(read_audio(path, number)[0], channel, atol=1e-6)
