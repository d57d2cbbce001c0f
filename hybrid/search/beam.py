"""Viterbi beam search by token passing.

Tokens live in one array, frame after frame, each pointing back at the token it came from. Those of
the current frame are `tokens[begin:end]`. When the array fills, dead ends are swept out of it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hybrid.arrays import Floats, Ints, Records, kernel
from hybrid.graph.fst import EPSILON, Fst
from hybrid.search.scores import Scores, table_row, work_out
from hybrid.settings import BeamOptions

TOKEN = np.dtype([("state", "<i4"), ("cost", "<f4"), ("arc", "<i4"), ("previous", "<i4")])
NONE = -1
INITIAL_TOKENS = 1 << 16
HISTOGRAM_BINS = 256
BEAM_LM_WEIGHT = 12
"""Below this LM weight the beam widens, so that it spans the same log-likelihood."""
BEAM_SLACK = 0.5
"""Added to the beam that `max_active` implies, when guessing the next frame's cutoff."""


@dataclass(frozen=True)
class Weights:
    """A path costs: graph cost - log-likelihood / `lm_weight` + `word_penalty` for each word."""

    lm_weight: float = 10.0
    word_penalty: float = 0.0


@dataclass(frozen=True)
class Hypothesis:
    alignment: Ints
    """A transition id for each frame."""
    words: Ints
    graph_cost: float
    log_likelihood: float
    complete: bool
    """False if no final state was in reach, and this is only the best beginning."""

    def cost(self, weights: Weights) -> float:
        acoustic = self.log_likelihood / weights.lm_weight
        return self.graph_cost - acoustic + weights.word_penalty * len(self.words)


class _Graph(NamedTuple):
    first_arc: Ints
    first_emitting: Ints
    arcs: Records
    pdf_of: Ints


class _Memory(NamedTuple):
    tokens: Records
    newest: Ints
    """By state, its latest token. It is checked before use, and so never needs clearing."""
    histogram: Ints


class _Rules(NamedTuple):
    beam: float
    max_active: int
    acoustic_scale: float
    word_penalty: float


@kernel
def _offer(
    memory: _Memory, begin: int, end: int, state: int, cost: float, arc: int, previous: int
) -> int:
    """Gives `state` this token unless it has a better one. Returns the slot written, or NONE."""
    slot = memory.newest[state]
    if not (begin <= slot < end and memory.tokens[slot].state == state):
        slot = memory.newest[state] = end
    elif memory.tokens[slot].cost <= np.float32(cost):
        return NONE
    token = memory.tokens[slot]
    token.state, token.cost, token.arc, token.previous = state, cost, arc, previous
    return slot


@kernel
def _follow_epsilons(
    graph: _Graph, memory: _Memory, rules: _Rules, begin: int, end: int, cutoff: float
) -> int:
    """Closes a frame under epsilon arcs, sweeping again from any token that improved too late."""
    again = begin
    while again < end:
        i, again = again, len(memory.tokens)
        while i < end:
            state = memory.tokens[i].state
            for a in range(graph.first_arc[state], graph.first_emitting[state]):
                arc = graph.arcs[a]
                cost = memory.tokens[i].cost + arc.cost + rules.word_penalty * (arc.output != 0)
                if cost < cutoff:
                    slot = _offer(memory, begin, end, arc.target, cost, a, i)
                    end = max(end, slot + 1)
                    if (
                        NONE < slot < i
                        and graph.first_arc[arc.target] < graph.first_emitting[arc.target]
                    ):
                        again = min(again, slot)
            i += 1
    return end


@kernel
def _prune(memory: _Memory, rules: _Rules, begin: int, end: int) -> tuple[int, float]:
    """The best token, and the beam: narrowed by a histogram to hold `max_active` tokens."""
    tokens, histogram = memory.tokens, memory.histogram
    best = begin
    for i in range(begin, end):
        if tokens[i].cost < tokens[best].cost:
            best = i
    if end - begin > rules.max_active:
        histogram[:] = 0
        width = min(rules.beam, 1000.0) / HISTOGRAM_BINS
        for i in range(begin, end):
            histogram[int(min((tokens[i].cost - tokens[best].cost) / width, HISTOGRAM_BINS))] += 1
        kept = 0
        for b in range(HISTOGRAM_BINS):
            kept += histogram[b]
            if kept > rules.max_active:
                return best, max(b, 1) * width
    return best, rules.beam


@kernel
def _advance(
    graph: _Graph, memory: _Memory, rules: _Rules, scores: Scores, t: int, begin: int, end: int
) -> tuple[int, int, int, float]:
    """Passes tokens from frame `t` until the block ends, memory fills or no token is left.

    Costs are kept relative to each frame's best. Returns t, begin, end and what was subtracted.
    """
    tokens, subtracted = memory.tokens, 0.0
    while t < len(scores.inputs) and begin < end <= len(tokens) - len(memory.newest):
        best, beam = _prune(memory, rules, begin, end)
        next_beam = min(beam + BEAM_SLACK, rules.beam)
        known, cutoff, next_end = scores.table[table_row(scores, t)], np.inf, end
        # The best token goes first, to tighten the cutoff at once.
        for turn in range(begin - 1, end):
            i = best if turn < begin else turn
            behind, state = tokens[i].cost - tokens[best].cost, tokens[i].state
            if behind > beam or turn == best:
                continue
            for a in range(graph.first_emitting[state], graph.first_arc[state + 1]):
                arc = graph.arcs[a]
                pdf = graph.pdf_of[arc.input]
                if np.isnan(known[pdf]):
                    work_out(scores, t, pdf)
                cost = behind + arc.cost + rules.word_penalty * (arc.output != 0)
                cost -= rules.acoustic_scale * known[pdf]
                if cost < cutoff:
                    cutoff = min(cutoff, cost + next_beam)
                    slot = _offer(memory, end, next_end, arc.target, cost, a, i)
                    next_end = max(next_end, slot + 1)
        subtracted += tokens[best].cost
        t, begin, end = t + 1, end, _follow_epsilons(graph, memory, rules, end, next_end, cutoff)
    return t, begin, end, subtracted


@kernel
def _sweep(tokens: Records, begin: int, end: int, moved_to: Ints) -> int:
    """Moves the current tokens and their ancestors to the front, and returns their number."""
    moved_to[:] = NONE
    for i in range(begin, end):
        while i != NONE and moved_to[i] == NONE:
            moved_to[i], i = 0, tokens[i].previous
    kept = 0
    for i in range(end):
        if moved_to[i] != NONE:
            moved_to[i], tokens[kept], kept = kept, tokens[i], kept + 1
    for i in range(kept):
        if tokens[i].previous != NONE:
            tokens[i].previous = moved_to[tokens[i].previous]
    return kept


@kernel
def _trace_back(tokens: Records, i: int, arcs: Ints) -> int:
    """Fills the end of `arcs` with the path to token `i`, and returns where it starts."""
    start = len(arcs)
    while tokens[i].previous != NONE:
        start -= 1
        arcs[start], i = tokens[i].arc, tokens[i].previous
    return start


class Search:
    """One search at a time over one graph: `start`, `advance` by each block, then `best_path`."""

    def __init__(self, fst: Fst, pdf_of: Ints) -> None:
        self._fst = fst
        self._graph = _Graph(fst.first_arc, fst.first_emitting, fst.arcs, pdf_of)
        self._memory = _Memory(
            np.empty(INITIAL_TOKENS + fst.num_states, TOKEN),
            np.zeros(fst.num_states, np.int32),
            np.empty(HISTOGRAM_BINS + 1, np.int32),
        )

    def start(self, options: BeamOptions, weights: Weights, state: int | None = None) -> None:
        self._rules = _Rules(
            options.beam * max(1.0, BEAM_LM_WEIGHT / weights.lm_weight),
            options.max_active,
            1 / weights.lm_weight,
            float(weights.word_penalty),
        )
        self._memory.tokens[0] = (
            (first := self._fst.start if state is None else state),
            0,
            NONE,
            NONE,
        )
        self._memory.newest[first] = 0
        self._begin, self._subtracted = 0, 0.0
        self._end = _follow_epsilons(self._graph, self._memory, self._rules, 0, 1, np.inf)

    def advance(self, scores: Scores) -> None:
        t = 0
        while True:
            t, self._begin, self._end, subtracted = _advance(
                self._graph, self._memory, self._rules, scores, t, self._begin, self._end
            )
            self._subtracted += subtracted
            if t == len(scores.inputs) or self._begin == self._end:
                return
            self._make_room()

    def run(
        self,
        blocks: Iterable[Scores],
        options: BeamOptions,
        weights: Weights,
        state: int | None = None,
    ) -> Hypothesis:
        self.start(options, weights, state)
        for block in blocks:
            self.advance(block)
        return self.best_path()

    def _make_room(self) -> None:
        tokens = self._memory.tokens
        kept = _sweep(tokens, self._begin, self._end, np.empty(self._end, np.int32))
        self._begin, self._end = kept - (self._end - self._begin), kept
        if 4 * kept > len(tokens) - self._fst.num_states:
            larger = np.empty(8 * kept + self._fst.num_states, TOKEN)
            larger[:kept] = tokens[:kept]
            self._memory = self._memory._replace(tokens=larger)

    def best_path(self) -> Hypothesis:
        tokens, last = self._memory.tokens, self._memory.tokens[self._begin : self._end]
        if not len(last):
            return Hypothesis(np.empty(0, np.int32), np.empty(0, np.int32), np.inf, 0, False)
        endings: Floats = self._fst.final[last["state"]]
        if not (complete := bool(endings.min() < np.inf)):
            endings = np.zeros_like(endings)
        best = int((last["cost"] + endings).argmin())
        room = np.empty(self._end, np.int32)
        arcs = self._fst.arcs.take(room[_trace_back(tokens, self._begin + best, room) :])
        alignment, words = (arcs[side][arcs[side] != EPSILON] for side in ("input", "output"))
        along_arcs = float(arcs["cost"].sum(dtype=np.float64))
        total = self._subtracted + float(last["cost"][best])
        acoustic = along_arcs + self._rules.word_penalty * len(words) - total
        log_likelihood = acoustic / self._rules.acoustic_scale
        return Hypothesis(
            alignment, words, along_arcs + float(endings[best]), log_likelihood, complete
        )
