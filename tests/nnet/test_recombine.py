import numpy as np

from hybrid.features.utterances import Utterances
from hybrid.hmm.model import STAY, Hmm
from hybrid.hmm.phones import ALONE, POSITIONS
from hybrid.nnet.recombine import recombined


def test_new_utterances_keep_their_speaker_and_join_only_within_a_phone():
    rng, hmm = np.random.default_rng(0), Hmm.monophones(7)
    phones = rng.integers(1, 7, 400) * POSITIONS + ALONE
    ids = hmm.entering_ids(phones.repeat(3).reshape(-1, 3))[0]
    alignment = (ids[:, None] + [0, STAY]).ravel()
    speech = Utterances.join([np.zeros((120, 1))] * 20, np.arange(20) // 10)

    utterances = recombined(rng, speech, alignment, hmm)

    for index, frames in enumerate(utterances):
        assert frames[0] in speech.bounds
        assert frames[-1] + 1 in speech.bounds
        assert (speech.frame_speakers()[frames] == speech.speakers[index]).all()
        assert np.array_equal(alignment[frames[1:]], alignment[frames[:-1] + 1])
    used = np.concatenate(utterances)
    assert len(set(used)) == len(used) > 0.9 * len(alignment)
    assert sum((np.diff(frames) != 1).sum() for frames in utterances) > 25
