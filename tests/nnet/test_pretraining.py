from copy import deepcopy
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import torch
from scipy.special import expit, log_softmax, rel_entr, softmax

from hybrid.nnet.examples import Examples
from hybrid.nnet.networks import Network, Student
from hybrid.nnet.pretraining import Rbm, SparseAutoencoder, pretrain
from hybrid.nnet.training import NetworkTrainer
from hybrid.settings import NetworkOptions, Pretraining

SMALL = NetworkOptions(
    architecture="mlp", mel_bins=20, context=1, layers=1, width=16, activation="sigmoid",
    epochs=3, pretraining_epochs=3, learning_rate=0.02, augment=False, batch_size=4,
)  # fmt: skip


@pytest.fixture(scope="module")
def batches(speech):
    return Examples(speech, SMALL)(np.random.default_rng(0))[:40]


def built(**settings):
    torch.manual_seed(0)
    return Network(replace(SMALL, **settings), 3)


def changed(network, before):
    """The layers whose parameters differ from those of `before`."""
    pairs = zip(network.named_parameters(), before.parameters(), strict=True)
    return {name.rpartition(".")[0] for (name, now), then in pairs if not torch.equal(now, then)}


@pytest.mark.parametrize("method", get_args(Pretraining))
@pytest.mark.parametrize(("architecture", "activation"), [("mlp", "relu"), ("highway", "sigmoid")])
def test_each_phase_lowers_its_loss_and_trains_only_its_layers(
    method, architecture, activation, batches
):
    network = built(pretraining=method, architecture=architecture, activation=activation)
    expected = [{"encoder.layers.0"}, {"encoder.layers.1"}]
    if method == "discriminative":
        expected[1] |= expected[0] | ({"encoder.gates"} if architecture == "highway" else set())
    before = deepcopy(network)
    for losses, layers in zip(pretrain(network, batches, seed=0), expected, strict=True):
        assert losses[-1] < 0.99 * losses[0]
        assert changed(network, before) == layers
        before = deepcopy(network)
    assert all(module.training for module in network.modules())


@pytest.mark.parametrize("method", get_args(Pretraining))
def test_only_some_methods_look_at_the_labels(method, batches):
    others = [(frames, (pdfs + 1) % 3) for frames, pdfs in batches[:3]]
    one, other = (built(pretraining=method, pretraining_epochs=1) for _ in range(2))
    list(pretrain(one, batches[:3], seed=0))
    list(pretrain(other, others, seed=0))
    assert bool(changed(one, other)) == (method in ("discriminative", "hybrid"))


@pytest.mark.parametrize("depth", [0, 1], ids=["gaussian", "bernoulli"])
def test_an_rbms_gradient_is_one_step_of_contrastive_divergence(depth, batches, monkeypatch):
    rbm, frames = Rbm(built(), depth), torch.tensor(batches[0][0])
    parameters = rbm.weight, rbm.layer.bias, rbm.visible_bias
    for parameter in parameters:
        parameter.data.normal_(0, 0.3)
    chance = torch.rand(4, 75, 16)
    monkeypatch.setattr(torch, "rand_like", lambda _: chance)

    (loss := rbm.loss(frames, None)).backward()

    w, b, a = (parameter.detach().numpy() for parameter in parameters)
    v0 = rbm.visible(frames).flatten(0, 1).numpy()
    h0 = expit(v0 @ w.T + b)
    v1 = (chance.flatten(0, 1).numpy() < h0) @ w + a
    v1 = expit(v1) if depth else v1
    h1 = expit(v1 @ w.T + b)
    updates = (h0.T @ v0 - h1.T @ v1) / len(v0), (h0 - h1).mean(axis=0), (v0 - v1).mean(axis=0)
    for parameter, update in zip(parameters, updates, strict=True):
        np.testing.assert_allclose(-parameter.grad, update, atol=1e-4)
    assert loss.item() == pytest.approx(((v0 - v1) ** 2).mean(), rel=1e-3)


def test_sparsity_makes_units_less_often_on(batches, monkeypatch):
    def activity():
        trainer = NetworkTrainer(lambda: SparseAutoencoder(built(), 0), SMALL, seed=0)
        list(trainer.train(lambda _: batches))
        phase = trainer.network.cpu()
        return phase.hidden(phase.visible(torch.tensor(batches[0][0]))).mean()

    sparse = activity()
    monkeypatch.setattr("hybrid.nnet.pretraining.SPARSITY_WEIGHT", 0)
    assert sparse < 0.8 * activity()


def test_a_students_loss_mixes_the_labels_with_the_softened_teacher(batches):
    teacher, (frames, pdfs) = built(width=32), map(torch.tensor, batches[0])
    student = Student(SMALL, 3, teacher)
    own, taught = (network(frames).detach().numpy() for network in (student, teacher))
    divergence = rel_entr(softmax(taught / 2, 2), softmax(own / 2, 2)).sum(axis=2).mean()
    entropy = -((0.9 * np.eye(3)[pdfs] + 0.1 / 3) * log_softmax(own, 2)).sum(axis=2).mean()
    assert student.loss(frames, pdfs).item() == pytest.approx(
        0.25 * entropy + 0.75 * 4 * divergence, rel=1e-4
    )


def test_a_student_follows_its_teacher_which_neither_trains_nor_is_saved(batches):
    """The teacher has learnt other labels, so only it can have taught them."""
    options = replace(SMALL, architecture="dnn")
    school = NetworkTrainer(lambda: Network(options, 3), options, seed=0)
    list(school.train(lambda _: [(frames, (pdfs + 1) % 3) for frames, pdfs in batches]))
    teacher, before = school.network, deepcopy(school.network.state_dict())

    trainer = NetworkTrainer(lambda: Student(SMALL, 3, teacher), SMALL, seed=0)
    list(trainer.train(lambda _: batches))

    frames, pdfs = batches[0]
    heard = trainer.network.cpu()(torch.tensor(frames)).argmax(2).numpy()
    assert (heard == (pdfs + 1) % 3).mean() > 0.9
    torch.testing.assert_close(teacher.state_dict(), before, atol=0, rtol=0)
    assert trainer.network.state_dict().keys() == built().state_dict().keys()
