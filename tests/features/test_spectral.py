import kaldi_native_fbank as knf
import numpy as np
import pytest

from hybrid.errors import HybridError
from hybrid.features.spectral import fbank, mfcc
from hybrid.settings import FeatureOptions


def kaldi(kind, samples, options):
    settings = knf.MfccOptions() if kind is mfcc else knf.FbankOptions()
    settings.use_energy = False
    settings.frame_opts.samp_freq, settings.frame_opts.dither = options.sample_rate, 0
    mel = settings.mel_opts
    mel.num_bins, mel.low_freq, mel.high_freq = options.mel_bins, options.low_hz, options.high_hz
    computer = (knf.OnlineMfcc if kind is mfcc else knf.OnlineFbank)(settings)
    computer.accept_waveform(options.sample_rate, (samples * 32768).tolist())
    computer.input_finished()
    return np.array([computer.get_frame(t) for t in range(computer.num_frames_ready)])


@pytest.mark.parametrize("kind", [mfcc, fbank])
@pytest.mark.parametrize(
    ("rate", "bins", "low", "high"),
    [(16000, 23, 20, 0), (8000, 40, 20, 0), (8000, 23, 100, -300), (22050, 40, 60, 7600)],
)
def test_agrees_with_kaldi(kind, rate, bins, low, high):
    options = FeatureOptions(rate, bins, low_hz=low, high_hz=high, dither=0)
    time = np.arange(3 * rate + 17) / rate
    noise = np.random.default_rng(0).normal(0, 0.02, len(time))
    samples = (0.05 + 0.3 * np.sin(1500 * time**2) + noise).astype(np.float32)
    np.testing.assert_allclose(kind(samples, options), kaldi(kind, samples, options), atol=0.01)


def test_digital_silence_varies_but_repeatably():
    first, second = (mfcc(np.zeros(8000), FeatureOptions(8000)) for _ in range(2))
    assert np.array_equal(first, second)
    assert first.std(axis=0).min() > 0.1


def test_audio_shorter_than_a_window_has_no_frames():
    assert mfcc(np.zeros(199), FeatureOptions(8000)).shape == (0, 13)


def test_a_band_beyond_the_audio_is_refused():
    with pytest.raises(HybridError, match="high_hz"):
        fbank(np.zeros(800), FeatureOptions(8000, high_hz=7600))
