import numpy as np
import pytest

from hybrid.audio import read_audio
from hybrid.errors import HybridError
from hybrid.features.extraction import Extractor
from hybrid.settings import FeatureOptions
from tests.support import SHARED, needs_shared, write, write_wav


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


@needs_shared
def test_formats_are_read_at_one_scale():
    wav, sphere = (
        read_audio(SHARED / f"formats/audio/pocketsphinx/chan3.{e}") for e in ("wav", "sph")
    )
    assert np.array_equal(wav[0], sphere[0])
    for name in ("music-metadata/gsm610.wav", "lhotse/stereo.mp3", "pydub/format_test.m4a"):
        assert 0.001 < np.abs(read_audio(SHARED / "formats/audio" / name)[0]).max() < 1.5
