"""Each hot loop by itself. Its peer is the machine: the same arithmetic, or the same bytes."""

from collections.abc import Callable, Iterator

import numpy as np
import onnx

from hybrid.arrays import Floats
from hybrid.features.spectral import BLOCK_FRAMES, mfcc
from hybrid.gmm.mixtures import DiagGmm
from hybrid.gmm.statistics import accumulate
from hybrid.gmm.transforms import weighted_stats
from hybrid.graph.fst import ARC
from hybrid.graph.hmms import phone_loop
from hybrid.model import SPANISH, Model
from hybrid.nnet.forward_backward import PhoneGraph, forward_backward
from hybrid.nnet.model import NetworkModel
from hybrid.search.beam import Search, Weights
from hybrid.search.loop import PhoneLoop
from hybrid.search.scores import Scores
from hybrid.search.tokens import TOKEN
from hybrid.settings import BeamOptions, FeatureOptions

from .timing import Places, call, row

FRAMES, DIM, PDFS, MIXTURE = 1024, 40, 1000, 16
Job = tuple[str, str, int, Callable[[], object], float]
"""A name, a unit of work, how many of those the call does, and the least seconds for each."""
STATE_BYTES = 36
"""What the dense loop moves for a state: four indices, four scores in, and one out."""
_rng = np.random.default_rng(0)


def _noise(*shape: int) -> Floats:
    return _rng.standard_normal(shape, np.float32)


def _seconds(work: Callable[[], object]) -> float:
    return call(work, 7).seconds


def _gaussians(multiply_add: float) -> Iterator[Job]:
    count, many = PDFS * MIXTURE, 100 * FRAMES
    first, means = np.arange(0, count + 1, MIXTURE, dtype=np.int32), _noise(count, DIM)
    gmm = DiagGmm(first, np.full(count, 1 / MIXTURE, "f4"), means, np.ones_like(means))
    frames, pdfs, ones = _noise(many, DIM), _rng.integers(PDFS, size=many), np.ones(many, "f4")
    unit, each, pairs = "Gaussian and frame", 2 * DIM * multiply_add, (DIM + 1) * (DIM + 2) // 2

    def score() -> object:
        return [block.whole_table() for block in gmm.scores(frames[:FRAMES])]

    yield "Scoring Gaussians", unit, count * FRAMES, score, each
    yield (
        "Their statistics",
        unit,
        MIXTURE * many,
        lambda: accumulate(gmm, frames, pdfs, ones),
        each,
    )
    each = pairs * DIM * multiply_add
    yield (
        "fMLLR's statistics",
        "frame",
        many,
        lambda: weighted_stats(frames, ones, frames, frames),
        each,
    )


def _features() -> Iterator[Job]:
    samples, block = _noise(160 * FRAMES) / 10, _noise(BLOCK_FRAMES, 512)
    fft = _seconds(lambda: np.fft.rfft(block, norm="forward")) / BLOCK_FRAMES
    yield (
        "MFCCs, beside the FFT",
        "frame",
        FRAMES,
        lambda: mfcc(samples, FeatureOptions(16000)),
        fft,
    )


def _searches(model: Model, byte: float) -> Iterator[Job]:
    """Through a loop of phones with no pruning, so that every arc is followed in every frame."""
    hmm, steps = model.hmm, FRAMES // 16
    graph, loop, table = phone_loop(hmm), PhoneLoop.of(hmm), _noise(steps, hmm.pdf_of.max() + 1)
    search, beam = Search(graph, hmm.pdf_of, room=16), BeamOptions(1000, graph.num_states)

    def pass_tokens() -> object:
        return search.run([Scores.known(table)], beam, Weights())

    each = (ARC.itemsize + 2 * TOKEN.itemsize) * byte
    yield "Passing tokens", "arc", steps * len(graph.arcs), pass_tokens, each
    states = steps * len(loop.sources)
    yield (
        "The dialer's loop",
        "state",
        states,
        lambda: loop.along_best_path(table),
        STATE_BYTES * byte,
    )


def _networks(multiply_add: float) -> Iterator[Job]:
    network, weights = (
        NetworkModel(path := SPANISH / "network.onnx"),
        onnx.load(path).graph.initializer,
    )
    products = sum(int(np.prod(each.dims)) for each in weights if len(each.dims) == 2)
    frames, each = _noise(FRAMES, DIM), products / network.options.stride * multiply_add
    yield "The shipped network", "frame", FRAMES, lambda: list(network.scores(frames)), each
    states, arcs, steps, batch = 3000, 30_000, 50, 48
    ways = _rng.integers(states, size=arcs), _rng.integers(states, size=arcs), np.full(arcs, 0.1)
    graph = PhoneGraph.from_arcs(2 * _rng.integers(PDFS, size=states), np.ones(states), ways)
    emissions, count = np.exp(_noise(steps, 2 * PDFS, batch)), arcs * steps * batch
    yield (
        "MMI's denominator",
        "arc",
        count,
        lambda: forward_backward(graph, emissions),
        2 * multiply_add,
    )


def kernels(_: Places) -> Iterator[str]:
    square, large, model = _noise(1024, 1024), _noise(2, 1 << 24), Model(SPANISH)
    multiply_add = _seconds(lambda: square @ square) / len(square) ** 3
    byte = _seconds(lambda: np.copyto(*large)) / large.nbytes
    print(f"A second: {1e-9 / multiply_add:.0f} billion multiply-adds, or {1e-9 / byte:.0f} GB")
    for name, unit, count, work, least in (
        *_gaussians(multiply_add),
        *_features(),
        *_searches(model, byte),
        *_networks(multiply_add),
    ):
        timed = call(work, 7)
        note = f"{1e9 * timed.seconds / count:.4g} ns each, against {1e9 * least:.4g}"
        yield row(name, f"{count:,} × {unit}", "Python", timed, count * least, note)
