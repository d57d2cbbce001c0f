"""Token passing that keeps every arc it takes, and prunes just as Kaldi's gmm-latgen-faster does.

`beam` is the faster search, for when the best path is enough. Here a token is a node of the
lattice. Those of the current frame are `nodes[begin:end]`.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hybrid.arrays import Floats, Ints, Records, kernel
from hybrid.graph.fst import EPSILON, Fst
from hybrid.search.beam import BEAM_SLACK
from hybrid.search.lattice import LINK, Lattice, costs_onward, log_likelihood
from hybrid.search.scores import Scores, table_row
from hybrid.settings import BeamOptions

MIN_ACTIVE = 200
"""The beam widens until it holds this many tokens."""
INITIAL_ROOM = 1 << 18
NODE = np.dtype([("state", "i8"), ("cost", "f8")])


class _Work(NamedTuple):
    first_arc: Ints
    first_emitting: Ints
    arcs: Records
    pdf_of: Ints
    nodes: Records
    links: Records
    newest: Ints
    """By state, its latest node. It is checked before use, and so never needs clearing."""
    marks: Ints
    """BEGIN, END, LINKS and FRAME."""


BEGIN, END, LINKS, FRAME = range(4)


@kernel
def _reach(work: _Work, state: int, cost: float) -> bool:
    """True if that is the best way so far to `state` in this frame."""
    n = work.newest[state]
    if not (work.marks[BEGIN] <= n < work.marks[END] and work.nodes[n].state == state):
        n = work.newest[state] = work.marks[END]
        work.marks[END] += 1
    elif cost > work.nodes[n].cost - 1e-6:
        return False
    work.nodes[n].state, work.nodes[n].cost = state, cost
    return True


@kernel
def _link(work: _Work, source: int, a: int, score: float) -> None:
    link, arc = work.links[work.marks[LINKS]], work.arcs[a]
    link.source, link.target, link.frame = source, work.newest[arc.target], work.marks[FRAME]
    link.input, link.output = arc.input, arc.output
    link.graph_cost, link.log_likelihood = arc.cost, score
    work.marks[LINKS] += 1


@kernel
def _follow_epsilons(work: _Work, cutoff: float) -> None:
    """Sweeps until no token improves after its turn, and keeps the links of the last sweep."""
    links, again = work.marks[LINKS], True
    while again:
        work.marks[LINKS], i, again = links, work.marks[BEGIN], False
        while i < work.marks[END]:
            node = work.nodes[i]
            for a in range(work.first_arc[node.state], work.first_emitting[node.state]):
                target, cost = work.arcs[a].target, node.cost + work.arcs[a].cost
                if max(cost, node.cost) < cutoff:
                    again |= _reach(work, target, cost) and work.newest[target] < i
                    _link(work, i, a, 0.0)
            i += 1


@kernel
def _within(tokens: Records, cutoff: float) -> int:
    count = 0
    for token in tokens:
        count += token.cost <= cutoff
    return count


@kernel
def _width(tokens: Records, best: float, beam: float, max_active: int) -> float:
    """The beam, or else the cost behind the best of the first token beyond either limit."""
    inside = _within(tokens, best + beam)
    if MIN_ACTIVE < inside <= max_active:
        return beam
    rank = max_active if inside > max_active else MIN_ACTIVE
    if len(tokens) <= rank:
        return np.inf
    low, high = 0.0, 1e6
    while high - low > 1e-4:
        middle = (low + high) / 2
        low, high = (low, middle) if _within(tokens, best + middle) > rank else (middle, high)
    return high


@kernel
def _advance(
    work: _Work, scores: Scores, t: int, scale: float, beam: float, max_active: int
) -> int:
    """Passes tokens from frame `t` until the block ends, memory fills or no token is left."""
    nodes, marks = work.nodes, work.marks
    while t < len(scores.inputs) and marks[BEGIN] < marks[END]:
        if max(marks[END], marks[LINKS]) + len(work.arcs) > len(work.links):
            break
        best = begin = marks[BEGIN]
        marks[BEGIN] = end = marks[END]
        for i in range(begin, end):
            best = i if nodes[i].cost < nodes[best].cost else best
        width = _width(nodes[begin:end], nodes[best].cost, beam, max_active)
        next_beam = beam if width == beam else width + BEAM_SLACK
        known, cutoff = scores.table[table_row(scores, t)], np.inf
        # The best token has an extra turn first, only to tighten the cutoff.
        for turn in range(begin - 1, end):
            node = nodes[best if turn < begin else turn]
            if node.cost > nodes[best].cost + width:
                continue
            for a in range(work.first_emitting[node.state], work.first_arc[node.state + 1]):
                arc = work.arcs[a]
                score = log_likelihood(scores, known, t, work.pdf_of[arc.input])
                cost = node.cost + arc.cost - scale * score
                cutoff = min(cutoff, cost + next_beam)
                if cost < cutoff and turn >= begin:
                    _reach(work, arc.target, cost)
                    _link(work, turn, a, score)
        t, marks[FRAME] = t + 1, marks[FRAME] + 1
        _follow_epsilons(work, cutoff)
    return t


class LatticeSearch:
    def __init__(self, fst: Fst, pdf_of: Ints, lm_weight: float, lattice_beam: float) -> None:
        self._fst, self._lm_weight, self._lattice_beam = fst, lm_weight, lattice_beam
        room = INITIAL_ROOM + 2 * len(fst.arcs)
        self._work = _Work(
            fst.first_arc, fst.first_emitting, fst.arcs, pdf_of, np.empty(room, NODE),
            np.empty(room, LINK), np.zeros(fst.num_states, np.int32), np.zeros(4, np.int64),
        )  # fmt: skip

    def run(self, blocks: Iterable[Scores], options: BeamOptions) -> Lattice:
        marks, rules = self._work.marks, (1 / self._lm_weight, options.beam, options.max_active)
        marks[:] = 0
        _reach(self._work, self._fst.start, 0.0)
        _follow_epsilons(self._work, options.beam)
        for block in blocks:
            t = _advance(self._work, block, 0, *rules)
            while t < len(block.inputs) and marks[BEGIN] < marks[END]:
                self._make_room()
                t = _advance(self._work, block, t, *rules)
        return self._finish()

    def _tokens(self) -> Records:
        return self._work.nodes[self._work.marks[BEGIN] : self._work.marks[END]]

    def _prune(self, excess: Floats) -> None:
        """Keeps the paths within the lattice beam, if each token ends `excess` behind the best."""
        begin, end, count, _ = marks = self._work.marks
        nodes, links = self._work.nodes[:end], self._work.links[:count]
        ahead = np.append(np.full(begin, np.inf), excess - self._tokens()["cost"])
        onward = costs_onward(links, self._lm_weight, ahead)
        links = links[nodes["cost"][links["source"]] + onward <= self._lattice_beam]
        used = np.arange(end) >= begin
        used[0] = used[links["source"]] = used[links["target"]] = True
        numbers = np.cumsum(used) - 1
        links["source"], links["target"] = numbers[links["source"]], numbers[links["target"]]
        kept = nodes[used]
        self._work.nodes[: len(kept)], self._work.links[: len(links)] = kept, links
        marks[:FRAME] = len(kept) - (end - begin), len(kept), len(links)

    def _make_room(self) -> None:
        self._prune(np.zeros(len(self._tokens())))
        work = self._work
        if (room := 4 * work.marks[:FRAME].max() + 2 * len(work.arcs)) > len(work.links):
            nodes, links = np.resize(work.nodes, 2 * room), np.resize(work.links, 2 * room)
            self._work = work._replace(nodes=nodes, links=links)

    def _finish(self) -> Lattice:
        tokens = self._tokens()
        if not len(tokens):
            return Lattice(np.empty(0, LINK), complete=False)
        endings = self._fst.final[tokens["state"]]
        complete = bool(endings.min() < np.inf)
        endings = endings if complete else np.zeros_like(endings)
        excess = tokens["cost"] + endings - (tokens["cost"] + endings).min()
        self._prune(excess)
        begin, end, count, frame = self._work.marks
        close = np.flatnonzero(excess <= self._lattice_beam)
        exits = [(begin + n, end, frame, EPSILON, EPSILON, endings[n], 0) for n in close]
        return Lattice(np.append(self._work.links[:count], np.array(exits, LINK)), complete)
