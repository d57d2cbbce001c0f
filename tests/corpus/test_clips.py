import numpy as np

from hybrid.audio import read_audio
from hybrid.corpus.clips import map_clips
from hybrid.corpus.utterance import Clip
from tests.support import write_wav


def cut(clips):
    return map_clips("", lambda samples, rate: samples, clips)


def test_clips_in_any_order_are_slices_of_the_whole(tmp_path):
    rng = np.random.default_rng(0)
    file = write_wav(tmp_path / "a.wav", rng.uniform(-1, 1, (400_000, 2)))
    whole, _ = read_audio(file, 2)
    spans = [sorted(rng.integers(50_000, size=2) * 8) for _ in range(30)] + [(0, None), (80, None)]
    clips = [Clip(str(file), start / 8000, end and end / 8000, 2) for start, end in spans]
    for (start, end), samples in zip(spans, cut(clips), strict=True):
        assert np.array_equal(samples, whole[start:end])


def test_a_clip_past_the_end_spoils_no_other(tmp_path):
    file = str(write_wav(tmp_path / "a.wav", np.full(16000, 0.5)))
    too_long, good, nearly = cut([Clip(file, 0, 9), Clip(file, 1, 1.5), Clip(file, 1.5, 2.2)])
    assert "lasts 2.00 s" in str(too_long)
    assert len(good) == len(nearly) == 4000
