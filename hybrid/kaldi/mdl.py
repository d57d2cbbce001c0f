"""Kaldi's model file: its transitions, and then its mixtures."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hybrid.arrays import Records, bounds_of
from hybrid.errors import HybridError
from hybrid.gmm.mixtures import DiagGmm
from hybrid.kaldi.stream import Stream, opened

TRANSITION = np.dtype(
    [
        ("phone", "i4"),
        ("state", "i4"),
        ("pdf", "i4"),
        ("stays", "?"),
        ("ends_phone", "?"),
        ("probability", "f8"),
    ]
)
"""All in Kaldi's numbers. `state` is the HMM state that the transition leaves."""


@dataclass(frozen=True)
class State:
    pdf_class: int
    """What the decision tree calls it; -1 if it emits nothing."""
    targets: list[int]


@dataclass(frozen=True)
class Transitions:
    topology: dict[int, list[State]]
    """By phone. The last state is the final one."""
    by_id: Records
    """Of TRANSITION. Kaldi's ids count from 1."""


def _refuse_chain(path: Path) -> HybridError:
    return HybridError(f"{path}: this is a chain model; only GMM systems can be read")


def _text_topology(stream: Stream, path: Path) -> dict[int, list[State]]:
    topology: dict[int, list[State]] = {}
    while stream.token() == "<TopologyEntry>":
        stream.expect("<ForPhones>")
        phones, states = [int(token) for token in iter(stream.token, "</ForPhones>")], []
        while stream.token() == "<State>":
            stream.integer()
            pdf_class, targets = -1, []
            for token in iter(stream.token, "</State>"):
                if token == "<ForwardPdfClass>":
                    raise _refuse_chain(path)
                if token == "<PdfClass>":
                    pdf_class = stream.integer()
                else:
                    targets.append(stream.integer())
                    stream.real()
            states.append(State(pdf_class, targets))
        topology |= dict.fromkeys(phones, states)
    return topology


def _binary_topology(stream: Stream, path: Path) -> dict[int, list[State]]:
    def state() -> State:
        pdf_class = stream.integer()
        arcs = [(stream.integer(), stream.real()) for _ in range(stream.integer())]
        return State(pdf_class, [target for target, _ in arcs])

    phones, entry_of_phone = stream.integers(), stream.integers()
    if (count := stream.integer()) == -1:
        raise _refuse_chain(path)
    entries = [[state() for _ in range(stream.integer())] for _ in range(count)]
    stream.expect("</Topology>")
    return {phone: entries[entry_of_phone[phone]] for phone in phones}


def _transitions(stream: Stream, path: Path) -> Transitions:
    stream.expect("<TransitionModel>", "<Topology>")
    topology = (_binary_topology if stream.binary else _text_topology)(stream, path)
    stream.expect("<Triples>")
    rows = [(0, 0, 0, False, False, 0)]
    for _ in range(stream.integer()):
        phone, state, pdf = (stream.integer() for _ in range(3))
        last, targets = len(topology[phone]) - 1, topology[phone][state].targets
        rows += [(phone, state, pdf, target == state, target == last, 0) for target in targets]
    stream.expect("</Triples>", "<LogProbs>")
    by_id = np.array(rows, TRANSITION)
    by_id["probability"] = np.exp(np.minimum(stream.matrix()[0], 0))
    stream.expect("</LogProbs>", "</TransitionModel>")
    return Transitions(topology, by_id)


def _mixtures(stream: Stream) -> DiagGmm:
    stream.expect("<DIMENSION>")
    stream.integer()
    stream.expect("<NUMPDFS>")
    pdfs = []
    for _ in range(stream.integer()):
        stream.expect("<DiagGMM>")
        parts = {name: stream.matrix() for name in iter(stream.token, "</DiagGMM>")}
        pdfs.append((parts["<WEIGHTS>"][0], parts["<MEANS_INVVARS>"], parts["<INV_VARS>"]))
    weights, scaled_means, precisions = map(np.concatenate, zip(*pdfs, strict=True))
    fit = scaled_means.shape == precisions.shape and len(weights) == len(precisions)
    if not (fit and (precisions > 0).all() and np.isfinite(scaled_means + precisions).all()):
        raise ValueError
    return DiagGmm(
        bounds_of([len(pdf[0]) for pdf in pdfs]).astype(np.int32),
        np.fmax(weights, 1e-30).astype(np.float32),
        (scaled_means / precisions).astype(np.float32),
        (1 / precisions).astype(np.float32),
    )


def read_transitions(path: Path) -> Transitions:
    with opened(path, "a Kaldi model") as stream:
        return _transitions(stream, path)


def read_gmm(path: Path) -> tuple[Transitions, DiagGmm]:
    with opened(path, "a Kaldi model") as stream:
        transitions = _transitions(stream, path)
        if stream.peek().lower().startswith(("<nnet", "<sgmm", "<numpdfs")):
            raise HybridError(
                f"{path}: this is a neural network (nnet3, nnet2) or an SGMM; "
                "only GMM systems can be imported"
            )
        gmm = _mixtures(stream)
        if not np.isin(transitions.by_id["pdf"], range(len(gmm.sizes))).all():
            raise ValueError
        return transitions, gmm
