"""Tokens, and the paths that they record.

A token points back at the token it came from. Where paths meet in a state, those that lose narrowly
can be kept for a lattice. They are records of the same kind, in a chain that hangs on the winner.
"""

from typing import Any

import numpy as np

from hybrid.arrays import Floats, Ints, Records, index, kernel
from hybrid.graph.fst import EPSILON

TOKEN = np.dtype(
    [
        ("state", "<i4"),
        ("cost", "<f4"),
        ("arc", "<i4"),
        ("previous", "<i4"),
        ("log_likelihood", "<f4"),  # of its own frame
        ("loser", "<i4"),
    ]
)
NONE = -1


@kernel
def copy(source: Any, target: Any) -> None:
    """Assigning a whole record would move it byte by byte."""
    target.state, target.cost, target.arc = source.state, source.cost, source.arc
    target.previous, target.log_likelihood = source.previous, source.log_likelihood
    target.loser = source.loser


@kernel
def _spread(tokens: Records, losers: Records, excess: Floats, beam: float, stack: Ints) -> None:
    """Gives each token what the best path through it costs more than the best of all."""
    for turn in range(len(tokens) - 1, -1, -1):
        if excess[index(turn)] > beam:
            continue
        stack[0], waiting = turn, 1
        while waiting:
            waiting -= 1
            way = winner = tokens[stack[waiting]]
            own = excess[stack[waiting]]
            while way.previous != NONE:
                more = own + (way.cost - winner.cost)
                if more <= beam and more < excess[way.previous]:
                    excess[way.previous] = more
                    # An epsilon arc can come from a token that has had its turn.
                    stack[waiting] = way.previous
                    waiting += way.previous > turn
                if way.loser == NONE:
                    break
                way = losers[way.loser]


@kernel
def _compact(
    tokens: Records, losers: Records, excess: Floats, beam: float, moved_to: Ints,
    winners: Records, spared: Records,
) -> tuple[int, int]:  # fmt: skip
    kept = lost = 0
    for i in range(len(tokens)):
        moved_to[i] = NONE
        if excess[i] <= beam:
            copy(tokens[i], winners[kept])
            moved_to[i], excess[kept] = kept, excess[i]
            kept += 1
    for i in range(kept):
        way = winner = winners[i]
        if winner.previous != NONE:
            winner.previous = moved_to[winner.previous]
        n, winner.loser = winner.loser, NONE
        while n != NONE:
            is_close = excess[i] + (losers[n].cost - winner.cost) <= beam
            if is_close and moved_to[losers[n].previous] != NONE:
                copy(losers[n], spared[lost])
                way.loser = lost
                way, lost = spared[lost], lost + 1
                way.state, way.previous, way.loser = i, moved_to[way.previous], NONE
            n = losers[n].loser
    return kept, lost


def sweep(tokens: Records, losers: Records, ends: Floats, beam: float) -> tuple[Records, Records]:
    """Copies of the tokens and losers of paths within `beam`.

    Paths end in the last tokens, each of which starts out `ends` behind. A loser's `state` becomes
    the number of its winner.
    """
    excess = np.full(len(tokens), np.inf, np.float32)
    excess[len(tokens) - len(ends) :] = ends
    room = np.empty(len(tokens) + len(losers) + 1, np.int32)
    winners, spared = np.empty_like(tokens), np.empty_like(losers)
    _spread(tokens, losers, excess, beam, room)
    kept, lost = _compact(tokens, losers, excess, beam, room, winners, spared)
    return winners[:kept], spared[:lost]


@kernel
def trace_back(
    tokens: Records, arcs: Records, i: int, labels: Ints
) -> tuple[int, int, float, float]:
    """Writes the inputs and the outputs of the path to token `i` in two rows, last first.

    Returns the number of each, and the path's graph cost and log-likelihood.
    """
    inputs, outputs, graph_cost, log_likelihood = 0, 0, 0.0, 0.0
    while tokens[i].previous != NONE:
        arc = arcs[tokens[i].arc]
        labels[0, inputs], labels[1, outputs] = arc.input, arc.output
        inputs, outputs = inputs + (arc.input != EPSILON), outputs + (arc.output != EPSILON)
        graph_cost += arc.cost
        log_likelihood += tokens[i].log_likelihood
        i = tokens[i].previous
    return inputs, outputs, graph_cost, log_likelihood


@kernel
def count_frames(tokens: Records, arcs: Records, frames: Ints) -> None:
    """By token, the frames that lie before it."""
    for i in range(len(tokens)):
        token = tokens[i]
        while token.previous != NONE and arcs[token.arc].input == EPSILON:
            token = tokens[token.previous]
        frames[i] = 0 if token.previous == NONE else frames[token.previous] + 1
