"""The kernels of the beam search: passing tokens from one frame to the next.

Tokens live in one array, frame after frame. Those of the current frame are `tokens[begin:end]`.
"""

from typing import NamedTuple

import numpy as np

from hybrid.arrays import Ints, Records, kernel
from hybrid.search.scores import Scores, table_row, work_out
from hybrid.search.tokens import NONE

HISTOGRAM_BINS = 256
BEAM_PRECISION = 0.07
WIDEST_BEAM = 1000.0
BEAM_SLACK = 0.5
"""Added to the beam that a limit on tokens implies, when guessing the next frame's cutoff."""


class Graph(NamedTuple):
    first_arc: Ints
    first_emitting: Ints
    arcs: Records
    pdf_of: Ints


class Memory(NamedTuple):
    tokens: Records
    losers: Records
    lost: Ints
    """(1,): the number of losers."""
    limit: int
    """On tokens and on losers. Beyond it, each array has room for one more frame."""
    newest: Ints
    """By state, its latest token. It is checked before use, and so never needs clearing."""
    histogram: Ints


class Rules(NamedTuple):
    beam: float
    min_active: int
    max_active: int
    acoustic_scale: float
    word_penalty: float
    lattice_beam: float


@kernel
def _offer(
    graph: Graph, memory: Memory, rules: Rules, begin: int, end: int,
    i: int, a: int, cost: float, log_likelihood: float,
) -> tuple[int, int]:  # fmt: skip
    """Passes token `i` along arc `a`, unless the state there has a better one.

    Returns the slot written or NONE, and the frame's new end.
    """
    state = graph.arcs[a].target
    slot, loser = memory.newest[state], NONE
    if not (begin <= slot < end and memory.tokens[slot].state == state):
        slot = memory.newest[state] = end
        way, end = memory.tokens[slot], end + 1
    else:
        way, n = memory.tokens[slot], memory.lost[0]
        loser, wins = way.loser, np.float32(cost) < way.cost
        if abs(cost - way.cost) < rules.lattice_beam and way.arc != a and n < len(memory.losers):
            memory.lost[0] = n + 1
            if wins:
                memory.losers[n], loser = way, n
            else:
                way.loser = n
                way, slot = memory.losers[n], NONE
        elif not wins:
            return NONE, end
    way.state, way.cost, way.arc, way.previous = state, cost, a, i
    way.log_likelihood, way.loser = log_likelihood, loser
    return slot, end


@kernel
def follow_epsilons(
    graph: Graph, memory: Memory, rules: Rules, begin: int, end: int, cutoff: float
) -> int:
    """Closes a frame under epsilon arcs, sweeping again from any token that improved too late."""
    again = begin
    while again < end:
        i, again = again, len(memory.tokens)
        while i < end:
            token, i = memory.tokens[i], i + 1
            if token.cost >= cutoff:
                continue
            for a in range(graph.first_arc[token.state], graph.first_emitting[token.state]):
                arc = graph.arcs[a]
                cost = token.cost + arc.cost + rules.word_penalty * (arc.output != 0)
                if cost < cutoff:
                    slot, end = _offer(graph, memory, rules, begin, end, i - 1, a, cost, 0.0)
                    state = arc.target
                    if NONE < slot < i and graph.first_arc[state] < graph.first_emitting[state]:
                        again = min(again, slot)
    return end


@kernel
def _cost_at(
    rank: int, tokens: Records, histogram: Ints, best: float, high: float
) -> tuple[float, float]:
    """Bounds, up to `high`, on how far behind the token of that rank is, by ever finer bins."""
    low = 0.0
    while high - low > BEAM_PRECISION:
        histogram[:], width = 0, (high - low) / HISTOGRAM_BINS
        for token in tokens:
            histogram[int(min(max((token.cost - best - low) / width, 0), HISTOGRAM_BINS))] += 1
        b, held = 0, histogram[0]
        while held <= rank and b < HISTOGRAM_BINS - 1:
            b += 1
            held += histogram[b]
        low, high = low + b * width, low + (b + 1) * width
    return low, high


@kernel
def _prune(memory: Memory, rules: Rules, begin: int, end: int) -> tuple[int, float]:
    """The best token, and the beam: changed to hold from `min_active` to `max_active` tokens."""
    tokens, best, least = memory.tokens[begin:end], 0, memory.tokens[begin].cost
    for i in range(len(tokens)):
        if tokens[i].cost < least:
            best, least = i, tokens[i].cost
    beam, inside = rules.beam, 0
    if rules.min_active or len(tokens) > rules.max_active:
        for token in tokens:
            inside += token.cost <= least + beam
        if inside > rules.max_active:
            widest = min(beam, WIDEST_BEAM)
            beam = _cost_at(rules.max_active, tokens, memory.histogram, least, widest)[0]
        elif inside <= rules.min_active:
            beam = _cost_at(rules.min_active, tokens, memory.histogram, least, WIDEST_BEAM)[1]
    return begin + best, beam


@kernel
def pass_tokens(
    graph: Graph, memory: Memory, rules: Rules, scores: Scores, t: int, begin: int, end: int
) -> tuple[int, int, int]:
    """From frame `t` until the block ends, memory fills or no token is left.

    Costs are kept relative to the best of the frame before. Returns t, begin and end.
    """
    tokens = memory.tokens
    while t < scores.frames and begin < end and max(end, memory.lost[0]) <= memory.limit:
        best, beam = _prune(memory, rules, begin, end)
        next_beam = beam if beam == rules.beam else beam + BEAM_SLACK
        known, cutoff, next_end = scores.table[table_row(scores, t)], np.inf, end
        least = tokens[best].cost
        # The best token goes first, to tighten the cutoff at once.
        for turn in range(begin - 1, end):
            i = best if turn < begin else turn
            behind, state = tokens[i].cost - least, tokens[i].state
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
                    next_end = _offer(graph, memory, rules, end, next_end, i, a, cost, known[pdf])[
                        1
                    ]
        t, begin, end = t + 1, end, follow_epsilons(graph, memory, rules, end, next_end, cutoff)
    return t, begin, end
