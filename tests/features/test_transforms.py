import numpy as np

from hybrid.features.transforms import cmvn, delta_projection, project, splice
from hybrid.features.utterances import Utterances


def test_splicing_repeats_the_edges():
    frames = np.array([[1, 10], [2, 20], [3, 30]])
    expected = [[1, 10, 1, 10, 2, 20], [1, 10, 2, 20, 3, 30], [2, 20, 3, 30, 3, 30]]
    assert splice(frames, 1).tolist() == expected


def test_deltas_are_the_derivatives_of_a_parabola():
    t = np.arange(20, dtype=np.float32)
    result = project(np.column_stack([t**2, 3 * t]), delta_projection(2))
    expected = np.column_stack([t**2, 3 * t, 2 * t, 3 + 0 * t, 2 + 0 * t, 0 * t])
    np.testing.assert_allclose(result[4:-4], expected[4:-4], atol=1e-3)


def test_cmvn_takes_the_speakers_mean_and_the_utterances_spread():
    parts = [np.array(values, "f4").reshape(-1, 1) for values in ([0, 0], [3, 5], [], [7, 9])]
    result = cmvn(Utterances.join(parts, [0, 0, 1, 2])).frames.ravel()
    np.testing.assert_allclose(result, [-1, -1, 1 / 5**0.5, 3 / 5**0.5, -1, 1], atol=1e-5)


def test_only_speakers_over_their_share_are_weighted_down():
    utterances = Utterances.join([np.zeros((n, 1)) for n in (40, 40, 15, 5)], [0, 0, 1, 2])
    assert utterances.speaker_weights(0.2).tolist() == [0.25, 1, 1]


def test_shards_hold_every_utterance_once():
    rng = np.random.default_rng(0)
    for count in (1, 2, 9, 50):
        for longest in (1, 3, 100):
            parts = [np.zeros((n, 1)) for n in rng.integers(longest, size=count)]
            shards = Utterances.join(parts, [0] * count).shards()
            assert [index for shard in shards for index in shard] == list(range(count))
