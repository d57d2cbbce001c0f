"""A small corpus goes the way of a large one here, because the limits are lowered."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from hybrid import parallel, storage
from hybrid.errors import HybridError
from hybrid.features import utterances
from hybrid.features.utterances import Utterances
from hybrid.gmm import schedule, training
from hybrid.gmm.schedule import Schedule
from hybrid.gmm.suspicion import suspicion
from hybrid.gmm.training import GmmTrainer, TrainingData, TrainingState
from hybrid.hmm.phones import FIRST_SPEECH_PHONE, POSITIONS, SILENCE
from hybrid.search import misfit
from hybrid.settings import GmmOptions
from tests.support import PRONOUNCER

OPTIONS = GmmOptions(passes=10, align_every=1, gaussians=60)
DIM = 13
SOUNDS = np.random.default_rng(0).normal(0, 2, (len(PRONOUNCER.phones), DIM))
SOUNDS[:, 0] = np.where(np.arange(len(SOUNDS)) < FIRST_SPEECH_PHONE, -10, 10)


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(utterances, "HELD_FRAMES", 6000)
    monkeypatch.setattr(utterances, "SHARD_FRAMES", 1500)
    monkeypatch.setattr(training, "HELD_FRAMES", 6000)
    monkeypatch.setattr(schedule, "SAMPLE_FRAMES", 4000)
    monkeypatch.setattr(schedule, "SPEAKER_FRAMES", 1000)
    monkeypatch.setattr(misfit, "BATCH_FRAMES", 400)


def planted(count, speakers=4):
    """A corpus whose frames are made on demand, and the phone of each."""
    rng = np.random.default_rng(1)
    texts = [rng.choice(["aba", "cab", "ab"], 5).tolist() for _ in range(count)]
    said = [[p // POSITIONS for w in text for p in PRONOUNCER.likeliest(w)] for text in texts]
    phones = [np.repeat([SILENCE, *s, SILENCE], rng.integers(6, 14, len(s) + 2)) for s in said]

    def frames(index):
        return np.random.default_rng(index).normal(SOUNDS[phones[index]]).astype("f4")

    lengths, voices = np.array([len(p) for p in phones]), np.arange(count) * speakers // count
    mfcc = Utterances.made_by(frames, lengths, voices)
    return TrainingData(mfcc, texts, PRONOUNCER), np.concatenate(phones)


def trained(method, data, previous=None):
    trainer = GmmTrainer(method, data, OPTIONS, 0)
    return trainer, list(trainer.train(trainer.start(previous)))


def test_every_system_finds_the_planted_phones_in_the_whole_corpus():
    (data, phones), state = planted(150), None
    assert data.mfcc.is_large
    for method in ("mono", "deltas", "lda_mllt", "sat"):
        state = trained(method, data, state)[1][-1]
        assert (state.hmm.marked_phone_of[state.alignment] // POSITIONS == phones).mean() > 0.85


@pytest.mark.parametrize("method", ["mono", "lda_mllt", "sat"])
def test_neither_resuming_nor_jobs_change_the_result(method, tmp_path, monkeypatch):
    data, _ = planted(80)
    monkeypatch.setattr(parallel, "_jobs", 1)
    _, states = trained(method, data, None if method == "mono" else trained("mono", data)[1][-1])
    storage.save(tmp_path / "state.npz", states[2])

    monkeypatch.setattr(parallel, "_jobs", 3)
    trainer = GmmTrainer(method, data, OPTIONS, 0)
    *_, last = trainer.train(trainer.resume(storage.load(tmp_path / "state.npz", TrainingState)))

    assert np.array_equal(last.gmm.means, states[-1].gmm.means)
    assert np.array_equal(last.alignment, states[-1].alignment)


def test_memory_grows_by_far_less_than_the_features(monkeypatch):
    monkeypatch.setattr(parallel, "_jobs", 1)
    peaks, frames = [], []
    for count in (80, 280):
        data, _ = planted(count, speakers=1)
        mono = GmmTrainer("mono", data, OPTIONS, 0).start(None)
        trainer = GmmTrainer("sat", data, replace(OPTIONS, passes=5, align_every=5), 0)
        list(trainer.train(trainer.start(mono)))  # Loads the kernels.
        tracemalloc.start()
        list(trainer.train(trainer.start(mono)))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        frames.append(len(data.mfcc.frames))
    assert np.diff(peaks) / np.diff(frames) < 4 * DIM


def test_wrong_transcripts_are_found_without_checking_all():
    data, _ = planted(150)
    wrong = list(range(3, 150, 15))
    texts = [["cab"] if index in wrong else text for index, text in enumerate(data.transcripts)]
    trainer, (*_, state) = trained("mono", replace(data, transcripts=texts))

    doubts = suspicion(state.hmm, state.gmm, trainer.features, state.alignment)
    found = misfit.misfits(state.hmm, state.gmm, PRONOUNCER, trainer.features, texts, doubts)

    assert np.flatnonzero(found > misfit.TOO_BAD).tolist() == wrong
    assert (found == 0).mean() > 0.5

    doubts[:3] = doubts[4:15] = np.inf  # These must be checked, and they fit.
    found = misfit.misfits(state.hmm, state.gmm, PRONOUNCER, trainer.features, texts, doubts)
    assert np.flatnonzero(found > misfit.TOO_BAD).tolist() == wrong


def test_triphones_need_some_alignment_to_start_from():
    data, _ = planted(20)
    flat = GmmTrainer("mono", data, OPTIONS, 0).start(None)
    with pytest.raises(HybridError, match="no training utterance fits"):
        trained("deltas", data, replace(flat, alignment=0 * flat.alignment))


def test_samples_hold_every_speaker_and_take_turns():
    corpus = planted(200, speakers=10)[0].mfcc
    samples = [Schedule(corpus, OPTIONS, False).sample(len(corpus.frames) / 4, n) for n in range(4)]
    assert sorted(np.concatenate(samples)) == list(range(200))
    assert all(len(set(corpus.speakers[sample])) == 10 for sample in samples)


@pytest.mark.parametrize("passes", range(1, 8))
def test_a_large_corpus_is_aligned_whole_however_few_the_passes(passes):
    plan = Schedule(planted(100)[0].mfcc, GmmOptions(passes=passes), True)
    assert max(len(plan.aligned_after(n)) for n in range(passes)) == 100 * (passes > 1)
    assert len(plan.learnt_from(passes - 1, 1)) == 100


def test_a_small_corpus_is_never_sampled():
    plan = Schedule(planted(20)[0].mfcc, GmmOptions(passes=8, align_every=3), False)
    assert [len(plan.learnt_from(n, 1)) for n in range(8)] == [20] * 8
    assert [len(plan.aligned_after(n)) for n in range(8)] == [0, 20, 0, 0, 20, 0, 0, 20]
