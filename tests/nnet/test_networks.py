import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
import torch

from hybrid import storage
from hybrid.nnet import model
from hybrid.nnet.augment import Augmenter
from hybrid.nnet.examples import Examples, log_priors
from hybrid.nnet.export import export, is_quantised, load_network, quantise
from hybrid.nnet.muon import orthogonalised
from hybrid.nnet.networks import Network
from hybrid.nnet.training import NetworkTrainer
from hybrid.settings import Architecture, NetworkOptions

SMALL = NetworkOptions(mel_bins=20, layers=2, width=16, epochs=3, learning_rate=0.02)
PRIORS = np.log([0.1, 0.2, 0.7])
SHAPES = {
    **{name: {"architecture": name} for name in ("dnn", "cnn", "convnext", "tdnn")},
    "mlp": {"architecture": "mlp", "context": 2},
    "highway": {"architecture": "highway", "activation": "sigmoid", "context": 1},
    "full+limited": {
        "architecture": "frequency_cnn", "context": 1, "energy": True, "deltas": True,
        "sharing": ("full", "limited"), "maps": (4,), "filter": (5, 2), "pool": (3, 2),
    },
    "limited average": {
        "architecture": "frequency_cnn", "context": 1, "energy": True,
        "sharing": ("limited",), "maps": (4,), "pool": (2,), "pooling": "average",
    },
    "lstm": {"architecture": "recurrent", "context": 1},
    "bgru": {"architecture": "recurrent", "context": 1, "cell": "gru", "bidirectional": True},
    "chunked": {
        "architecture": "recurrent", "context": 1, "layers": 1,
        "bidirectional": True, "chunk": 16, "look_ahead": 6,
    },
    "transformer": {"architecture": "transformer", "look_back": 8, "look_ahead": 6},
}  # fmt: skip


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Gives the network of a shape, and its file. An export takes seconds, so each is made once."""

    @cache
    def made(shape):
        torch.manual_seed(0)
        network = Network(replace(SMALL, **SHAPES[shape]), 3)
        network(torch.randn(2, 50, network.options.inputs))  # moves batch norm's statistics
        export(network, PRIORS, path := tmp_path_factory.mktemp("onnx") / "network.onnx")
        return network.eval(), path

    return made


def floats(network):
    return {name: w for name, w in network.state_dict().items() if w.is_floating_point()}


def test_every_architecture_is_tried():
    assert {shape["architecture"] for shape in SHAPES.values()} == set(get_args(Architecture))


@pytest.mark.parametrize("shape", SHAPES)
def test_onnx_in_blocks_is_the_network_over_the_priors(shape, exported, monkeypatch):
    network, path = exported(shape)
    if network.options.architecture != "recurrent":
        monkeypatch.setattr(model, "BLOCK_FRAMES", 40)
    monkeypatch.setattr(model, "STREAM_BLOCK_FRAMES", 40)
    acoustic = model.NetworkModel(path)
    assert b".py" not in path.read_bytes()
    for count in (1, 2, 16, 41, 233):
        size = count, network.options.inputs
        frames = 10 * np.random.default_rng(0).standard_normal(size, "f4")
        expected = network(torch.tensor(frames)[None])[0].detach().numpy()[:count]
        found = np.concatenate([block.table for block in acoustic.scores(frames)])
        np.testing.assert_allclose(found, 2.5 * (expected - 0.7 * PRIORS), atol=1e-3)


@pytest.mark.parametrize("shape", ["convnext", "chunked", "transformer"])
def test_a_stream_gives_the_offline_rows_as_soon_as_it_can(shape, exported):
    network, path = exported(shape)
    acoustic, rng = model.NetworkModel(path), np.random.default_rng(0)
    late = acoustic.timing.lags[-1] + acoustic.timing.block
    for count in (0, 1, 5, 64, 201):
        frames, stream = rng.normal(13, 4, (count, 20)).astype("f4"), acoustic.stream()
        rows = [stream.feed(part) for part in np.split(frames, sorted(rng.integers(201, size=40)))]
        assert sum(map(len, rows)) > count - late
        found = np.concatenate([*rows, stream.finish()])
        assert len(found) == count
        if count:
            expected = network(torch.tensor(frames)[None])[0].detach().numpy()[:count]
            np.testing.assert_allclose(found, 2.5 * (expected - 0.7 * PRIORS), atol=1e-4)


@pytest.mark.parametrize(
    "shape", [s for s in SHAPES if s not in ("tdnn", "limited average", "lstm", "bgru")]
)
def test_training_learns_and_resumes_to_the_same_weights(shape, speech, tmp_path):
    options = replace(SMALL, **SHAPES[shape], dropout=0.05, augment=shape in ("cnn", "convnext"))
    whole, first, second = (
        NetworkTrainer(lambda: Network(options, speech.hmm.num_pdfs), options, seed=1)
        for _ in range(3)
    )
    examples = Examples(speech, options)
    losses = list(whole.train(examples))
    next(first.train(examples))
    storage.save_arrays(tmp_path / "checkpoint.npz", first.checkpoint())
    second.restore(storage.load_arrays(tmp_path / "checkpoint.npz"))

    assert list(second.train(examples)) == losses[1:]
    assert torch.equal(second.network.output.weight, whole.network.output.weight)
    assert losses[-1] < min(0.9, losses[0])


def test_augmentation_keeps_labels_with_their_frames(speech):
    augment, rng = Augmenter(speech.fbank, speech.options, SMALL), np.random.default_rng(0)
    results = [augment(rng, speech.fbank[0], speech.labels[:400]) for _ in range(50)]
    frames, labels = (np.concatenate(side) for side in zip(*results, strict=True))
    assert frames.dtype == np.float32
    assert len({len(labels) for _, labels in results}) > 20
    assert (frames[:, :18].reshape(-1, 3, 6).sum(axis=2).argmax(axis=1) == labels).mean() > 0.85


@pytest.mark.parametrize("shape", [(8, 40), (40, 8)])
def test_muon_approaches_the_nearest_orthogonal_matrix(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    u, _, vt = torch.linalg.svd(matrix, full_matrices=False)
    torch.testing.assert_close(u.T @ orthogonalised(matrix) @ vt.T, torch.eye(8), atol=0.35, rtol=0)


def test_an_unseen_pdf_gains_nothing_from_its_prior(speech):
    priors = log_priors(speech.labels, speech.hmm.num_pdfs)
    assert priors[3] >= priors[:3].min()


@pytest.mark.parametrize("layers", [1, 3, 8, 20])
def test_convnext_looks_at_most_300_ms_ahead(layers):
    network = Network(replace(SMALL, architecture="convnext", layers=layers), 3).eval()
    frames = torch.randn(1, 200, 20, generator=torch.Generator().manual_seed(0)).requires_grad_()
    network(frames)[0, :101, 0].sum().backward()
    assert frames.grad[0, 101:].any()
    assert not frames.grad[0, 129:].any()


@pytest.mark.parametrize("shape", SHAPES)
def test_weights_come_back_from_onnx(shape, exported):
    network, path = exported(shape)
    loaded, priors = load_network(path)
    assert not is_quantised(path)
    np.testing.assert_allclose(priors, PRIORS, rtol=1e-6)
    torch.testing.assert_close(floats(loaded), floats(network), atol=0, rtol=0)


@pytest.mark.parametrize("shape", ["cnn", "convnext"])
def test_weights_come_back_from_int8(shape, exported, speech, tmp_path):
    network, path = exported(shape)
    quantise(path := Path(shutil.copy(path, tmp_path)), [speech.fbank[0]])
    assert is_quantised(path)
    torch.testing.assert_close(floats(load_network(path)[0]), floats(network), atol=0.01, rtol=0)
