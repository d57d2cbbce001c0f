import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch

from hybrid import storage
from hybrid.features.utterances import Utterances
from hybrid.graph.hmms import phone_loop
from hybrid.hmm.model import Hmm
from hybrid.hmm.phones import ALONE, POSITIONS
from hybrid.nnet import examples, mmi, model
from hybrid.nnet.examples import Examples, LabelledSpeech, as_runs
from hybrid.nnet.export import export
from hybrid.nnet.forward_backward import PhoneGraph
from hybrid.nnet.inputs import network_input
from hybrid.nnet.training import NetworkTrainer
from hybrid.search.beam import Search, Weights
from hybrid.search.scores import Scores
from hybrid.settings import BeamOptions, FeatureOptions
from tests.nnet.test_networks import SHAPES, SMALL

STRIDE, STEPS, STATES = 3, 4, 3


def any_phones(scores, pdfs, initial, arcs):
    """The log of the sum over every path, each written out. `arcs` is (from, to)."""
    terms = []
    for start, *moves in itertools.product(range(STATES), *[[None, *range(STATES)]] * STEPS):
        state, term = start, np.log(initial[start])
        for row, target in zip(scores, moves, strict=True):
            if target is None:
                term = term + row[pdfs[state] + 1]
            else:
                term, state = term + np.log(arcs[state, target]) + row[pdfs[target]], target
        terms.append(term)
    return torch.stack(terms).logsumexp(0)


def own_phones(scores, labels, tolerance):
    runs = [(label, len(list(frames))) for label, frames in itertools.groupby(labels)]
    phone_at = [k for k, (_, length) in enumerate(runs) for _ in range(length)]
    terms = []
    for start, *moves in itertools.product(range(-1, len(runs)), *[[0, 1]] * STEPS):
        phones = start + np.cumsum(moves)
        near = (phone_at[max(0, t - tolerance) : t + tolerance + 1] for t in range(1, 99, STRIDE))
        if all(phone in allowed for phone, allowed in zip(phones, near, strict=False)):
            pdfs = [runs[k][0] // 2 * 2 + 1 - move for k, move in zip(phones, moves, strict=True)]
            terms.append(scores[range(STEPS), pdfs].sum())
    return torch.stack(terms).logsumexp(0) if terms else None


@pytest.mark.parametrize("seed", range(6))
def test_objective_and_gradient_are_those_of_enumeration(seed, monkeypatch):
    rng, tolerance = np.random.default_rng(seed), 1 + seed % 3
    monkeypatch.setattr(mmi, "TOLERANCE", tolerance)
    pdfs, initial = 2 * rng.integers(3, size=STATES), rng.dirichlet(np.ones(STATES))
    arcs = rng.random((STATES, STATES)) * (rng.random((STATES, STATES)) < 0.6)
    graph = PhoneGraph.from_arcs(pdfs, initial, (*arcs.nonzero(), arcs[arcs > 0]), leak=0.1)
    changes = rng.random((3, STRIDE * STEPS)) < np.array([[0.15], [0.3], [1]])
    phones = changes.cumsum(axis=1)
    labels = 2 * rng.integers(3, size=99)[phones] + phones % 2
    scores = torch.tensor(rng.normal(0, 3, (3, STEPS, 6)), dtype=torch.float32, requires_grad=True)

    objective, posteriors = mmi.mmi(scores, labels, graph, STRIDE)

    expected = 0
    for own, said in zip(scores.double(), labels.tolist(), strict=True):
        if (wanted := own_phones(own, said, tolerance)) is not None:
            expected += wanted - any_phones(own, pdfs, initial, arcs + 0.1 * initial)
    assert objective.item() == pytest.approx(expected.item(), abs=1e-3)
    gradients = (torch.autograd.grad(value, scores) for value in (objective, expected))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=0)
    torch.testing.assert_close(posteriors[0].sum(1), torch.ones(STEPS))


def test_scores_that_are_far_off_still_give_a_gradient():
    graph = PhoneGraph.from_arcs(np.array([0, 2]), np.ones(2) / 2, (np.zeros(0, int),) * 3, 0.1)
    scores = torch.tensor([500.0, 500, 0, 0]).repeat(1, 50, 1).requires_grad_()
    mmi.mmi(scores, np.full((1, 150), 2), graph, STRIDE)[0].backward()
    torch.testing.assert_close(scores.grad[0, :, 2:].sum(1), torch.ones(50))


def test_a_phone_that_is_said_twice_gets_two_labels():
    assert as_runs(np.array([4, 5, 5, 4, 5, 2, 7])).tolist() == [4, 4, 4, 5, 5, 2, 2]


@pytest.fixture(scope="module")
def phones():
    """Speech in which each of three phones lights up a third of the bands, and those phones."""
    rng, hmm = np.random.default_rng(0), Hmm.monophones(4)
    said = 1 + rng.integers(1, 3, size=(60, 20)).cumsum(axis=1) % 3
    marked = said.ravel() * POSITIONS + ALONE
    ids, _ = hmm.entering_ids(np.column_stack([marked] * 3))
    alignment = (ids[:, None] + [0, 1, 1, 1]).ravel()
    frames = rng.normal(5 + 8 * (np.arange(20) // 7 == said.repeat(12)[:, None] - 1)).astype("f4")
    fbank, biphones = Utterances.join(np.split(frames, 60), [0] * 60), Hmm.monophones(4, 1)
    options = FeatureOptions(8000, mel_bins=20)
    return LabelledSpeech(fbank, options, alignment, hmm, biphones.at_step(STRIDE)), said


def trainer_for(speech, options):
    triphones, _ = speech.hmm.triphones_in(speech.alignment, speech.fbank.bounds)
    graph = mmi.denominator_graph(speech.target, triphones)
    priors = speech.log_priors()
    return NetworkTrainer(lambda: mmi.SequenceNetwork(options, priors, graph), options, seed=1)


@pytest.mark.parametrize("shape", ["cnn", "convnext", "highway", "full+limited", "chunked"])
def test_any_network_learns_the_phones(shape, phones):
    speech, said = phones
    options = replace(SMALL, **SHAPES[shape], loss="mmi", augment=False, epochs=6, batch_size=8)
    trainer, hmm = trainer_for(speech, options), speech.target
    list(trainer.train(Examples(speech, options)))
    frames = torch.tensor(network_input(speech.fbank[0], options))
    table = trainer.network.eval()(frames[None])[0].detach().numpy()
    path = Search(phone_loop(hmm), hmm.pdf_of).run([Scores.known(table)], BeamOptions(), Weights(1))
    heard = hmm.phone_of_pdf[hmm.pdf_of[path.alignment]]
    assert len(table) == len(frames) // STRIDE
    assert [phone for phone, _ in itertools.groupby(heard)] == said[0].tolist()


def test_it_resumes_in_pools_and_exports_a_row_for_each_step(phones, tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "POOL_FRAMES", 4000)
    monkeypatch.setattr(model, "BLOCK_FRAMES", 30)
    speech, options = phones[0], replace(SMALL, architecture="tdnn", loss="mmi", epochs=2)
    whole, first, second = (trainer_for(speech, options) for _ in range(3))
    losses = list(whole.train(epochs := Examples(speech, options)))
    next(first.train(epochs))
    storage.save_arrays(tmp_path / "checkpoint.npz", first.checkpoint())
    second.restore(storage.load_arrays(tmp_path / "checkpoint.npz"))
    assert list(second.train(epochs)) == losses[1:]

    export(whole.network, priors := speech.log_priors(), tmp_path / "network.onnx")
    acoustic = model.NetworkModel(tmp_path / "network.onnx")
    for count in (1, 3, 31, 200):
        frames = speech.fbank[0][:count]
        expected = whole.network(torch.tensor(frames)[None])[0].detach().numpy()
        found = np.concatenate([block.table for block in acoustic.scores(frames)])
        np.testing.assert_allclose(found, 10 * (expected - 0.7 * priors), atol=1e-2)


def test_pools_hold_each_utterance_once(phones, monkeypatch):
    monkeypatch.setattr(examples, "POOL_FRAMES", 4000)
    speech, options = phones[0], replace(SMALL, features="fmllr", augment=False, batch_size=2)
    epoch = Examples(speech, options)(np.random.default_rng(0))
    drawn = np.concatenate([frames for frames, _ in epoch])
    assert np.array_equal(np.unique(drawn), np.unique(speech.fbank.frames[:]))
    assert len(drawn) == pytest.approx(2 * len(epoch), rel=0.1)
