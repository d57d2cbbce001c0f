import os
import threading
from pathlib import Path

import numpy as np
import pytest
import soundfile

from hybrid.audio import read_audio
from hybrid.audio.channels import _mention_mixing
from hybrid.audio.plain import read_plain
from hybrid.errors import HybridError
from hybrid.features.extraction import Extractor, _mention_upsampling
from hybrid.settings import FeatureOptions
from tests.support import write, write_wav

VOICE = np.random.default_rng(0).uniform(-0.5, 0.5, 8000)


def test_channels_are_averaged_or_picked(tmp_path):
    samples = np.random.default_rng(0).uniform(-1, 1, (70001, 2))
    path = write_wav(tmp_path / "año 1: estéreo.wav", samples, 44100)
    assert read_audio(path)[1] == 44100
    np.testing.assert_allclose(read_audio(path)[0], samples.mean(axis=1), atol=1e-4)
    np.testing.assert_allclose(read_audio(path, 2)[0], samples[:, 1], atol=1e-4)
    with pytest.raises(HybridError, match="no channel 3"):
        read_audio(path, 3)


def test_any_rate_gives_the_same_features(tmp_path):
    extractor = Extractor("fbank", FeatureOptions(8000))
    loudest = []
    for rate in (8000, 44100):
        tone = 0.5 * np.sin(2 * np.pi * 1000 * np.arange(rate) / rate)
        loudest.append(extractor.read(write_wav(tmp_path / "a.wav", tone, rate)).max(axis=1))
    np.testing.assert_allclose(*loudest, atol=0.05)


def test_unreadable_files_are_named(tmp_path):
    empty = write_wav(tmp_path / "empty.wav", np.zeros(0))
    for path in (tmp_path / "absent.wav", write(tmp_path / "text.wav", "hello"), empty, tmp_path):
        with pytest.raises(HybridError, match=path.name):
            read_audio(path)


def test_up_sampling_is_mentioned_once(tmp_path, capsys):
    _mention_upsampling.cache_clear()
    for name in ("a.wav", "b.wav"):
        Extractor("fbank", FeatureOptions(16000)).read(write_wav(tmp_path / name, VOICE, 8000))
    assert capsys.readouterr().err.count("up-sampled") == 1


@pytest.mark.parametrize("gains", [(1, 1), (1, -1), (1, 0), (0, 1), (0, 1, -1, 1, 0, 0)])
def test_one_sound_in_several_channels_is_that_sound(tmp_path, gains, capsys):
    _mention_mixing.cache_clear()
    hiss = np.random.default_rng(1).normal(0, 1e-4, (len(VOICE), len(gains)))
    path = write_wav(tmp_path / "a.wav", np.outer(VOICE, gains) + hiss)
    np.testing.assert_allclose(read_audio(path)[0], VOICE, atol=1e-3)
    assert not capsys.readouterr().err


def test_a_channel_that_starts_late_is_heard_and_mixing_is_mentioned_once(tmp_path, capsys):
    _mention_mixing.cache_clear()
    call = np.zeros((1_200_000, 2))
    call[: len(VOICE), 0] = call[-len(VOICE) :, 1] = VOICE
    for name in ("a.wav", "b.wav"):
        samples, _ = read_audio(write_wav(tmp_path / name, call))
        np.testing.assert_allclose(samples[-len(VOICE) :], VOICE / 2, atol=1e-4)
    assert capsys.readouterr().err.count("--channel") == 1


def test_a_pipe_is_read_and_never_waited_for(tmp_path):
    data, (reading, writing) = write_wav(tmp_path / "a.wav", VOICE).read_bytes(), os.pipe()

    def feed():
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(data)

    threading.Thread(target=feed).start()
    with os.fdopen(reading, "rb"):
        np.testing.assert_allclose(read_audio(Path(f"/dev/fd/{reading}"))[0], VOICE, atol=1e-4)
    os.mkfifo(tmp_path / "idle.wav")
    with pytest.raises(HybridError, match=r"idle.wav: nothing came"):
        read_audio(tmp_path / "idle.wav")
    with pytest.raises(HybridError, match="this is a device"):
        read_audio(Path("/dev/zero"))


def test_flac_is_the_same_with_and_without_ffmpeg(tmp_path):
    soundfile.write(path := tmp_path / "a.flac", np.sin(np.arange(9000) / 9) / 2, 8000)
    blocks, rate = read_plain(path)
    misnamed = path.rename(tmp_path / "a.wav")
    assert read_plain(misnamed) is None
    samples, same_rate = read_audio(misnamed)
    assert rate == same_rate == 8000
    assert np.array_equal(np.concatenate(list(blocks)), samples)


def test_flac_is_heard_beyond_the_length_in_its_header(tmp_path):
    soundfile.write(path := tmp_path / "a.flac", np.sin(np.arange(40_000) / 9) / 2, 8000)
    data = path.read_bytes()
    understated = data[:22] + (4096).to_bytes(4) + data[26:]
    for contents, length in (2 * data, 80_000), (understated, 40_000):
        path.write_bytes(contents)
        assert len(read_audio(path)[0]) == length
