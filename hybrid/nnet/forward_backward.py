"""The forward-backward algorithm for a batch of sequences on one graph of one-state phones.

The batch is the innermost axis, so that each arc is a few vector instructions. Probabilities are
rescaled at every step, rather than kept as logs.
"""

from typing import NamedTuple

import numpy as np

from hybrid.arrays import Floats, Ints, bounds_of, kernel


class PhoneGraph(NamedTuple):
    """A step either follows an arc and emits its target's pdf, or stays and emits the next pdf.

    A path starts in a state before its first step, and may end anywhere.
    """

    pdfs: Ints
    initial: Floats
    """(states,)"""
    first_arc: Ints
    """(states + 1,): arcs are sorted by their targets."""
    sources: Ints
    probabilities: Floats
    leaks: Floats
    """(states,): the probability of a further arc to here, from every state."""

    @classmethod
    def from_arcs(
        cls, pdfs: Ints, initial: Floats, arcs: tuple[Ints, Ints, Floats], leak: float = 0
    ) -> "PhoneGraph":
        """`arcs` are the sources, the targets and the probabilities."""
        sources, targets, probabilities = arcs
        order, initial = np.argsort(targets, kind="stable"), initial.astype(np.float32)
        first_arc = bounds_of(np.bincount(targets, minlength=len(pdfs)))
        sources, probabilities = sources[order].astype("u4"), probabilities[order].astype("f4")
        return cls(pdfs.astype("i8"), initial, first_arc, sources, probabilities, leak * initial)


@kernel
def _forward(graph: PhoneGraph, emissions: Floats, alpha: Floats, scales: Floats) -> None:
    lanes = emissions.shape[2]
    for t in range(len(emissions)):
        before, after, total = alpha[t], alpha[t + 1], scales[t]
        for s in range(len(graph.pdfs)):
            row, pdf = after[s], graph.pdfs[s]
            row[:] = graph.leaks[s]
            for a in range(graph.first_arc[s], graph.first_arc[s + 1]):
                source, p = before[graph.sources[a]], graph.probabilities[a]
                for n in range(lanes):
                    row[n] += p * source[n]
            enter, stay, own = emissions[t, pdf], emissions[t, pdf + 1], before[s]
            for n in range(lanes):
                row[n] = row[n] * enter[n] + own[n] * stay[n]
                total[n] += row[n]
        for s in range(len(graph.pdfs)):
            for n in range(lanes):
                after[s, n] /= total[n]


@kernel
def _backward(
    graph: PhoneGraph, emissions: Floats, alpha: Floats, scales: Floats, room: Floats, gamma: Floats
) -> None:
    """Row `states` of a beta holds what leaks add to every other row."""
    states, lanes, entering = len(graph.pdfs), emissions.shape[2], room[2, 0]
    room[len(emissions) % 2, states] = 1
    for t in range(len(emissions) - 1, -1, -1):
        beta, later = room[t % 2], room[1 - t % 2]
        beta[:] = 0
        for s in range(states):
            pdf = graph.pdfs[s]
            for n in range(lanes):
                onward = later[s, n] + later[states, n]
                staying = onward * emissions[t, pdf + 1, n] / scales[t, n]
                entering[n] = onward * emissions[t, pdf, n] / scales[t, n]
                gamma[t, pdf + 1, n] += alpha[t, s, n] * staying
                gamma[t, pdf, n] += alpha[t + 1, s, n] * onward - alpha[t, s, n] * staying
                beta[s, n] += staying
                beta[states, n] += graph.leaks[s] * entering[n]
            for a in range(graph.first_arc[s], graph.first_arc[s + 1]):
                source, p = beta[graph.sources[a]], graph.probabilities[a]
                for n in range(lanes):
                    source[n] += p * entering[n]


def forward_backward(graph: PhoneGraph, emissions: Floats) -> tuple[Floats, Floats]:
    """For likelihoods (steps, pdfs, batch): the log of the sum over all paths (batch,), and the
    posterior of each pdf at each step. A sequence that has no path gets NaN in both."""
    (steps, _, lanes), states, kind = emissions.shape, len(graph.pdfs), emissions.dtype
    alpha, scales = np.empty((steps + 1, states, lanes), kind), np.zeros((steps, lanes), kind)
    alpha[0], gamma = graph.initial[:, None], np.zeros_like(emissions)
    _forward(graph, emissions, alpha, scales)
    _backward(graph, emissions, alpha, scales, np.zeros((3, states + 1, lanes), kind), gamma)
    return np.log(np.where(scales > 0, scales, np.nan)).sum(axis=0), gamma
