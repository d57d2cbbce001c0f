import numpy as np
import pytest

from hybrid.features.utterances import Utterances
from hybrid.hmm.model import STAY, Hmm
from hybrid.hmm.phones import ALONE, POSITIONS
from hybrid.hmm.questions import find_questions
from hybrid.hmm.tying import tie_states
from hybrid.settings import GmmOptions

MONO = Hmm.monophones(8)
TARGET, CAUSES = 3, (4, 5)
"""The first state of phone 3 sounds different after phones 4 and 5, which sound alike."""
SOUNDS = np.array([0, 0, 0, -10, 10, 11, 25, 26])


def ids_of(hmm, phones):
    marked = np.pad(np.array(phones) * POSITIONS + ALONE, 1)
    return hmm.entering_ids(np.lib.stride_tricks.sliding_window_view(marked, 3))[0]


def planted(speakers_with_causes):
    rng = np.random.default_rng(0)
    parts, alignment = [], []
    for speaker in range(20):
        phones = rng.choice([3, 4, 5, 6, 7] if speaker < speakers_with_causes else [3, 6, 7], 600)
        means = np.repeat(SOUNDS[phones], 3).astype(float)
        means[::3] += 5 * ((phones == TARGET) & np.isin(np.pad(phones, (1, 0))[:-1], CAUSES))
        parts.append(rng.normal(means.repeat(2)[:, None], 1, (6 * len(phones), 2)).astype("f4"))
        alignment.append((ids_of(MONO, phones)[:, None] + [0, STAY]).ravel())
    features = Utterances.join(parts, range(20))
    return np.concatenate(alignment), features, np.ones(len(features.frames), "f4")


def test_the_tree_makes_the_planted_split_and_no_other():
    hmm = tie_states(MONO, *planted(20), GmmOptions())
    after = [hmm.pdf_of[ids_of(hmm, [left, TARGET])[3]] for left in (4, 5, 6, 7)]
    assert hmm.num_pdfs == MONO.num_pdfs + 1
    assert after[0] == after[1] != after[2] == after[3]


@pytest.mark.parametrize(
    ("speakers", "options"),
    [
        (1, GmmOptions(leaf_frames=10)),
        (20, GmmOptions(leaves=5)),
        (20, GmmOptions(leaf_frames=1e5)),
    ],
)
def test_no_split_without_speakers_frames_or_room_for_it(speakers, options):
    assert tie_states(MONO, *planted(speakers), options).num_pdfs == MONO.num_pdfs


def test_questions_group_phones_that_sound_alike():
    means = np.array([0, 10, 0.5, 10.5, 30])
    moments = 100 * np.column_stack([np.ones(5), means, means**2 + 1])
    sets = find_questions(moments[None], np.array([0.01]))[:, ::POSITIONS]
    assert {(0, 2), (1, 3)} <= {tuple(np.flatnonzero(row)) for row in sets}


def test_transitions_are_learnt_from_durations():
    enter = ids_of(MONO, [TARGET])[0]
    hmm = MONO.with_transitions_from(np.tile([enter] + [enter + STAY] * 9, 500))
    assert hmm.loop_probability[hmm.pdf_of[enter]] == pytest.approx(0.9, abs=0.001)
