import numpy as np

from hybrid.features.utterances import Utterances
from hybrid.nnet.augment import Augmenter
from hybrid.nnet.inputs import less_speaker_means, network_input
from hybrid.settings import FeatureOptions, NetworkOptions

BY_SPEAKER = NetworkOptions(normalise="speaker", energy=True)


def inputs(utterances, speakers):
    fbank = less_speaker_means(Utterances.join(utterances, speakers), BY_SPEAKER)
    return [network_input(fbank[index], BY_SPEAKER) for index in range(len(fbank))]


def test_a_speakers_microphone_drops_out_but_what_sets_a_word_apart_stays():
    rng = np.random.default_rng(0)
    words = [rng.normal(12, 2, (50, 40)).astype("f4") + rng.normal(0, 2, 40) for _ in range(2)]
    coloured = [word + np.linspace(-3, 5, 40) for word in words]
    first, second, *others = inputs([*words, *coloured], [0, 0, 1, 1])
    np.testing.assert_allclose([first, second], others, atol=1e-4)
    assert np.abs(first.mean(axis=0) - second.mean(axis=0)).mean() > 0.3


def test_only_the_distorted_share_gets_noise_and_masks():
    flat = Utterances.join([np.full((60, 40), 10, "f4")], [0])
    options = NetworkOptions(normalise="speaker", distorted_share=0.3)
    augment, rng = Augmenter(flat, FeatureOptions(8000, 40), options), np.random.default_rng(0)
    drawn = [augment(rng, flat[0], np.zeros(60, int))[0] for _ in range(300)]
    assert 0.2 < np.mean([np.ptp(frames) > 1e-3 for frames in drawn]) < 0.4
