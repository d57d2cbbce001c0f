"""Lattices whose states know more of the words before them, for a better language model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hybrid.arrays import Floats, Ints, Records, bounds_of, kernel
from hybrid.graph.fst import EPSILON
from hybrid.lang.backoff import Scorer, advance
from hybrid.search.beam import Weights
from hybrid.search.lattice import WORD_ARC, Lattice
from hybrid.search.tokens import NONE

MOST_HISTORIES = 16
"""The copies that a state may get."""
HISTORY_BEAM = 8.0
"""A history is dropped if it reaches a state at this much more cost than another."""
COPY = np.dtype([("old", "<i4"), ("new", "<i4"), ("cost", "<f8")])
"""A state of the lattice in a state of each n-gram, and the cost of the best path to there."""


class Exchange(NamedTuple):
    """The n-gram to take off, and that to put on."""

    old: Scorer
    new: Scorer
    old_words: Ints
    new_words: Ints
    """By the lattice's words, each model's. Where the new has -1, the old one's score stays."""


class Expansion(NamedTuple):
    copies: Records
    first_copy: Ints
    """(states + 1,)"""
    arcs: Records
    arrivals: Records
    """For each of the arcs into the state at hand, the copy that it would lead to."""


@kernel
def _exchanged(exchange: Exchange, old: int, new: int, word: int) -> tuple[float, int, int]:
    """What a word costs more, and the states after it."""
    if word == EPSILON:
        return 0.0, old, new
    was, old = advance(exchange.old, old, exchange.old_words[word])
    now, new = advance(exchange.new, new, exchange.new_words[word])
    return was - now if exchange.new_words[word] >= 0 else 0.0, old, new


@kernel
def _merge(arrivals: Records, arcs: Records, copies: Records, made: int) -> int:
    """Leads `arcs` to a new copy for each of the best histories. Gives the copies made so far."""
    limit = np.inf
    for _ in range(MOST_HISTORIES):
        best = NONE
        for k in range(len(arcs)):
            if arcs[k].target == NONE and (best == NONE or arrivals[k].cost < arrivals[best].cost):
                best = k
        if best == NONE or arrivals[best].cost > limit:
            break
        copies[made], limit = arrivals[best], min(limit, arrivals[best].cost + HISTORY_BEAM)
        for k in range(len(arcs)):
            if arrivals[k].old == arrivals[best].old and arrivals[k].new == arrivals[best].new:
                arcs[k].target = made
        made += 1
    return made


@kernel
def _expand(
    arcs: Records, first_in: Ints, costs: Floats, exchange: Exchange, out: Expansion
) -> int:
    """Composes the lattice with both n-grams, state by state. Gives the number of arcs."""
    last, count = len(first_in) - 2, 0
    for state in range(1, last + 1):
        first = count
        for a in range(first_in[state], first_in[state + 1]):
            for source in range(out.first_copy[arcs[a].source], out.first_copy[arcs[a].source + 1]):
                copy = out.copies[source]
                more, old, new = _exchanged(exchange, copy.old, copy.new, arcs[a].word)
                if state == last:
                    more += advance(exchange.old, old, exchange.old.end)[0]
                    more -= advance(exchange.new, new, exchange.new.end)[0]
                    old = new = 0
                out.arcs[count] = arcs[a]
                arc, arrival = out.arcs[count], out.arrivals[count - first]
                arc.source, arc.target, arc.graph_cost = source, NONE, arc.graph_cost + more
                arrival.old, arrival.new, arrival.cost = old, new, copy.cost + costs[a] + more
                count += 1
        made = _merge(out.arrivals, out.arcs[first:count], out.copies, out.first_copy[state])
        out.first_copy[state + 1] = made
    return count


def with_ngrams_exchanged(lattice: Lattice, exchange: Exchange, weights: Weights) -> Lattice:
    """The paths that are kept have exact scores. Those to drop are chosen at `weights`."""
    out = Expansion(
        np.empty(MOST_HISTORIES * lattice.num_states, COPY),
        np.zeros(lattice.num_states + 1, np.int64),
        np.empty(MOST_HISTORIES * len(lattice.arcs), WORD_ARC),
        np.empty(MOST_HISTORIES * np.diff(lattice.first_in).max(), COPY),
    )
    out.copies[0], out.first_copy[1] = (exchange.old.start, exchange.new.start, 0), 1
    count = _expand(lattice.arcs, lattice.first_in, lattice.costs(weights), exchange, out)
    arcs, end = out.arcs[:count], int(out.first_copy[-1]) - 1
    return Lattice.from_arcs(arcs[arcs["target"] != NONE], lattice.ids, end, lattice.complete)


def side_by_side(lattice: Lattice, routes: Sequence[list[int]]) -> Lattice:
    """Just these paths, with no arc in common. The arcs into the last state are in their order."""
    arcs, bounds = lattice.arcs.take(np.concatenate(routes)), bounds_of(list(map(len, routes)))
    arcs["source"] = np.arange(len(arcs))
    arcs["target"] = arcs["source"] + 1
    arcs["source"][bounds[:-1]], arcs["target"][bounds[1:] - 1] = 0, len(arcs)
    return Lattice.from_arcs(arcs, lattice.ids, len(arcs), lattice.complete)
