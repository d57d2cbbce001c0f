import numpy as np
import pytest

from hybrid.errors import HybridError
from hybrid.features import store, utterances
from hybrid.features.transforms import by_speaker, normalise
from hybrid.features.utterances import LazyFrames

LENGTHS, SPEAKERS = np.array([0, 7, 1, 0, 0, 30, 12, 0]), np.array([0, 0, 0, 1, 2, 2, 2, 2])
FRAMES = np.random.default_rng(0).normal(50, 2, (50, 3)).astype("f4")
PARTS = np.split(FRAMES, LENGTHS.cumsum()[:-1])


@pytest.fixture(params=[10, 1000], ids=["large", "small"])
def folder(request, tmp_path, monkeypatch):
    monkeypatch.setattr(utterances, "HELD_FRAMES", request.param)
    monkeypatch.setattr(utterances, "SHARD_FRAMES", 10)
    with store.appending(tmp_path, 0) as even, store.appending(tmp_path, 1) as odd:
        places = [(even, odd)[n % 2](PARTS[n]) for n in reversed(range(len(PARTS)))][::-1]
    store.write_index(tmp_path, places, SPEAKERS, 3)
    return tmp_path


def test_stored_features_read_like_an_array(folder):
    features, rng = store.open_features(folder), np.random.default_rng(0)
    assert isinstance(features.frames, LazyFrames) == features.is_large
    assert all(np.array_equal(features[index], part) for index, part in enumerate(PARTS))
    for _ in range(300):
        span = slice(*rng.integers(-60, 60, 2), rng.choice([1, 1, 3, -1, -4]))
        assert np.array_equal(features.frames[span], FRAMES[span])
    chosen = np.array([1, 3, 6])
    assert np.array_equal(features.subset(chosen).frames[:], FRAMES[features.frames_of(chosen)])


def test_a_speaker_is_normalised_over_all_their_shards(folder):
    found = by_speaker(store.open_features(folder), normalise).frames[:]
    expected = [(x - x.mean(axis=0)) / x.std(axis=0) for x in np.split(FRAMES, [8])]
    np.testing.assert_allclose(found, np.concatenate(expected), atol=1e-4)


def test_a_file_that_is_cut_short_or_gone_is_named(folder):
    path = folder / store.FRAMES.format(0)
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(HybridError, match=r"frames0\.f32: the file is damaged"):
        store.open_features(folder).frames[:]
    path.unlink()
    with pytest.raises(HybridError, match=r"frames0\.f32: the file is missing"):
        store.open_features(folder)
