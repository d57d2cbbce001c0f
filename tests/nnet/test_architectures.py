"""Each architecture against its equations, written out in loops."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import expit

from hybrid.nnet.inputs import network_input
from hybrid.nnet.layers import Window
from hybrid.nnet.networks import Network
from hybrid.settings import NetworkOptions

SMALL = NetworkOptions(mel_bins=20, context=1, layers=2, width=16)
PDFS = 3
ACTIVATIONS = {"relu": lambda x: np.maximum(x, 0), "sigmoid": expit}


def built(architecture, **settings):
    """With noise on every parameter, so that none hides behind a zero."""
    torch.manual_seed(0)
    network = Network(replace(SMALL, architecture=architecture, **settings), PDFS).double().eval()
    for parameter in network.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    return network


def features(network, count=9):
    return np.random.default_rng(0).standard_normal((count, network.options.inputs))


def applied(module, frames):
    return module(torch.tensor(frames)[None])[0].detach().numpy()


def weights(module):
    return [parameter.detach().numpy() for parameter in module.parameters()]


def at(frames, time):
    return frames[time] if 0 <= time < len(frames) else 0 * frames[0]


def slopes(frames):
    times = range(len(frames))
    return np.array([sum(n * at(frames, t + n) for n in range(-2, 3)) / 3 for t in times])


def windows(frames, options):
    """(steps, maps, bins): at every other frame, each neighbour with its deltas."""
    streams = [frames, slopes(frames), slopes(slopes(frames))] if options.deltas else [frames]
    near = range(-options.context, options.context + 1)
    times = range(0, len(frames), 2)
    return np.array([[at(stream, t + n) for n in near for stream in streams] for t in times])


@pytest.mark.parametrize("deltas", [False, True])
@pytest.mark.parametrize("count", [1, 2, 13])
def test_a_window_holds_the_neighbours_and_their_deltas(deltas, count):
    options = replace(SMALL, context=3, deltas=deltas)
    frames = np.random.default_rng(0).standard_normal((count, 20))
    expected = windows(frames, options)
    np.testing.assert_allclose(
        applied(Window(options), frames), expected.reshape(len(expected), -1), atol=1e-9
    )


def test_energy_is_that_of_all_bands_together():
    fbank = np.log(np.random.default_rng(0).uniform(1, 9, (50, 20))).astype("f4")
    found = network_input(fbank, replace(SMALL, architecture="convnext", energy=True))
    np.testing.assert_array_equal(found[:, :20], fbank)
    np.testing.assert_allclose(np.exp(found[:, 20]), np.exp(fbank).sum(axis=1), rtol=1e-5)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_an_mlp_is_plain_layers(activation):
    network = built("mlp", activation=activation)
    h = windows(frames := features(network), network.options).reshape(5, -1)
    assert len(network.encoder.layers) == 3
    for w, b in map(weights, network.encoder.layers):
        h = ACTIVATIONS[activation](h @ w.T + b)
    np.testing.assert_allclose(applied(network.encoder, frames), h)


def test_every_highway_layer_uses_the_same_two_gates():
    network = built("highway", activation="sigmoid", layers=4)
    (w, b), *others = map(weights, network.encoder.layers)
    (w_t, w_c), (b_t, b_c) = (np.split(both, 2) for both in weights(network.encoder.gates))
    h = expit(windows(frames := features(network), network.options).reshape(5, -1) @ w.T + b)
    for w, b in others:
        h = expit(h @ w.T + b) * expit(h @ w_t.T + b_t) + h * expit(h @ w_c.T + b_c)
    np.testing.assert_allclose(applied(network.encoder, frames), h)


def ply_output(ply, x, energy, options, depth):
    """From (input maps, bands) to (maps, sections). Bands beyond the last are zero."""
    maps, size, pool, shift = (
        v[depth] for v in (options.maps, options.filter, options.pool, options.shift)
    )
    filters, biases, *of_energy = weights(ply)
    filters, bands, sections = filters.reshape(len(filters), size, len(x)), x.T, []
    while not sections or (len(sections) - 1) * shift + pool + size - 1 < len(bands):
        first, pooled = len(sections) * shift, []
        for map_ in range(maps):
            own = map_ + maps * len(sections) * (options.sharing[depth] == "limited")
            bias = biases[own] + sum(w[own] @ energy for w in of_energy)
            sums = [
                bias + sum(filters[own, n] @ at(bands, place + n) for n in range(size))
                for place in range(first, first + pool)
            ]
            units = ACTIVATIONS[options.activation](np.array(sums))
            pooled.append(units.max() if options.pooling == "max" else units.mean())
        sections.append(pooled)
    return np.array(sections).T


@pytest.mark.parametrize(
    "sharing", [("full",), ("limited",), ("full", "full"), ("full", "limited")], ids="+".join
)
@pytest.mark.parametrize("pooling", ["max", "average"])
@pytest.mark.parametrize(
    "settings",
    [
        {"pool": (3, 2), "shift": (2, 1), "energy": True, "deltas": True},
        {"pool": (2, 1), "shift": (3, 2), "activation": "sigmoid"},
    ],
    ids=["overlapping", "apart"],
)
def test_plies_convolve_and_pool_along_frequency(sharing, pooling, settings):
    network = built(
        "frequency_cnn", sharing=sharing, pooling=pooling, maps=(4, 3), filter=(5, 2), **settings
    )
    options, front, frames, expected = network.options, network.encoder.front, features(network), []
    for window in windows(frames, options):
        x, energy = window[:, :20], window[:, -1]
        for depth, ply in enumerate(front.plies):
            x = ply_output(ply, x, energy, options, depth)
        expected.append(x.T.ravel())
    np.testing.assert_allclose(applied(front, frames), expected, atol=1e-9)


@pytest.mark.parametrize(("sharing", "sections"), [("full", range(5)), ("limited", [0])])
def test_a_filter_serves_one_section_only_if_sharing_is_limited(sharing, sections):
    network = built("frequency_cnn", sharing=(sharing,), maps=(4,), activation="sigmoid")
    front, frames = network.encoder.front, features(network)
    before = applied(front, frames)
    front.plies[0].weight.data[0] += 0.1
    changed = (applied(front, frames) != before).any(axis=0).reshape(5, 4)
    assert np.argwhere(changed).tolist() == [[section, 0] for section in sections]


def frames_seen(network, frame, count=120):
    """The first and the last frame on which the output for `frame` depends."""
    frames = torch.tensor(features(network, count))[None].requires_grad_()
    network(frames)[0, frame, 0].backward()
    seen = frames.grad[0].any(dim=1).nonzero()
    return int(seen.min()), int(seen.max())


@pytest.mark.parametrize(
    ("architecture", "settings", "seen"),
    [
        ("mlp", {"context": 5}, (55, 65)),
        ("highway", {"context": 5, "deltas": True}, (51, 69)),
        ("frequency_cnn", {"context": 3, "deltas": True}, (53, 67)),
        ("dnn", {"layers": 4}, (59, 61)),
        ("tdnn", {"layers": 4}, (47, 73)),  # dilations of 1, 1, 2 and 2 steps
        ("cnn", {}, (52, 68)),
        ("recurrent", {}, (0, 61)),
        ("recurrent", {"cell": "gru"}, (0, 61)),
        ("recurrent", {"bidirectional": True}, (0, 119)),
        ("recurrent", {"bidirectional": True, "cell": "gru"}, (0, 119)),
        ("recurrent", {"bidirectional": True, "chunk": 16, "look_ahead": 6}, (41, 69)),
        ("recurrent", {"bidirectional": True, "chunk": 16, "look_ahead": 0}, (47, 63)),
        ("transformer", {"layers": 2, "look_back": 8, "look_ahead": 6}, (40, 70)),
    ],
)
def test_an_output_depends_on_just_these_frames(architecture, settings, seen):
    network = built(architecture, **settings)
    assert frames_seen(network, 60) == seen
    assert network.options.streams or network.context >= max(60 - seen[0], seen[1] - 60)


def test_a_chunk_gives_what_the_same_network_gives_for_its_steps_alone():
    shape = {"bidirectional": True}
    whole, chunked = (
        built("recurrent", **shape, **more).encoder[-1]
        for more in ({}, {"chunk": 8, "look_ahead": 4})
    )
    steps = np.random.default_rng(0).standard_normal((15, 16))
    expected = [
        applied(whole, np.array([at(steps, t) for t in range(start - 2, start + 6)]))[2:6]
        for start in range(0, 15, 4)
    ]
    np.testing.assert_allclose(applied(chunked, steps), np.concatenate(expected)[:15], atol=1e-9)


FIRST, HIDDEN, OUTPUT = 60 * 16, 16 * 16, 16 * 2 * PDFS
"""The weights of a layer over three frames of 20 bands, of one of 16 units, and of the softmax."""
FILTERS, ABOVE = 4 * 3 * 8, 5 * 4 * 16 + 2 * HIDDEN
"""Of four maps of filter 8, and of the layers over their five sections."""


@pytest.mark.parametrize(
    ("architecture", "settings", "parameters", "products"),
    [
        ("mlp", {}, FIRST + 2 * HIDDEN + 3 * 16, FIRST + 2 * HIDDEN),
        ("highway", {"layers": 5}, FIRST + 7 * HIDDEN + 8 * 16, FIRST + 15 * HIDDEN),
        ("tdnn", {}, FIRST + 6 * HIDDEN + 6 * 16, FIRST + 6 * HIDDEN),
        ("recurrent", {}, FIRST + 16 * HIDDEN + 18 * 16, FIRST + 16 * HIDDEN),
        ("recurrent", {"cell": "gru"}, FIRST + 12 * HIDDEN + 14 * 16, FIRST + 12 * HIDDEN),
        ("frequency_cnn", {"maps": (4,)}, FILTERS + 4 + ABOVE + 3 * 16, 14 * FILTERS + ABOVE),
        (
            "frequency_cnn",
            {"maps": (4,), "sharing": ("limited",)},
            5 * (FILTERS + 4) + ABOVE + 3 * 16,
            5 * 6 * FILTERS + ABOVE,
        ),
    ],
)
def test_costs_are_those_counted_by_hand(architecture, settings, parameters, products):
    assert built(architecture, **settings).float().costs() == {
        "parameters": parameters + OUTPUT + 2 * PDFS,
        "multiply_adds": (products + OUTPUT) // 2,  # a step scores two frames
    }
