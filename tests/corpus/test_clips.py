import numpy as np

from hybrid.audio import read_audio
from hybrid.corpus.clips import map_clips
from hybrid.corpus.utterance import Clip
from hybrid.errors import HybridError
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


def test_a_faulty_recording_is_read_only_once(monkeypatch):
    opened = []

    def blocks(name):
        opened.append(name)
        yield np.ones(20, np.float32)
        if name == "damaged":
            raise HybridError("it is damaged")

    monkeypatch.setattr("hybrid.corpus.clips.read_blocks", lambda path, _: (blocks(path.name), 10))
    for name, fault in ("damaged", "damaged"), ("short", "too short"):
        good, *lost = cut([Clip(name, 1, 2), *(Clip(name, start, 30) for start in range(20))])
        assert len(good) == 10
        assert all(fault in str(error) for error in lost)
    assert opened == ["damaged", "short"]
