"""The kernels of the beam search: passing tokens from one frame to the next.

Tokens live in one array, frame after frame. Those of the current frame are `tokens[begin:end]`,
and `lost` counts the losers.
"""

from typing import Any, NamedTuple

import numpy as np

from hybrid.arrays import Floats, Ints, Records, index, kernel
from hybrid.search.scores import Scores, log_likelihood
from hybrid.search.tokens import NONE, copy

BEAM_PRECISION = 0.05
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
    limit: int
    """On tokens and on losers. Beyond it, each array has room for one more frame."""
    taken: Ints
    """By state: 1 more than the slot of its token in the frame being made, or else 0."""
    costs: Floats
    chosen: Ints
    """Room for the costs of a frame's tokens, and for the slots of those that go on."""


class Rules(NamedTuple):
    beam: float
    min_active: int
    max_active: int
    acoustic_scale: np.float32
    word_penalty: np.float32
    lattice_beam: np.float32


@kernel
def _graph_cost(graph: Graph, rules: Rules, a: int) -> np.float32:
    arc = graph.arcs[index(a)]
    return arc.cost + rules.word_penalty * np.float32(min(arc.output, 1))


@kernel
def _offer(
    graph: Graph, memory: Memory, rules: Rules, end: int, lost: int,
    i: int, a: int, cost: Any, score: Any,
) -> tuple[int, int, int]:  # fmt: skip
    """Passes token `i` along arc `a`, unless the state there has a better one.

    Returns the slot written or NONE, and `end` and `lost` anew.
    """
    state = graph.arcs[index(a)].target
    slot, loser = memory.taken[index(state)] - 1, NONE
    if slot == NONE:
        slot, end = end, end + 1
        way, memory.taken[index(state)] = memory.tokens[index(slot)], end
    else:
        way = memory.tokens[index(slot)]
        loser, wins = way.loser, cost < way.cost
        if abs(cost - way.cost) < rules.lattice_beam and way.arc != a and lost < len(memory.losers):
            if wins:
                copy(way, memory.losers[index(lost)])
                loser = lost
            else:
                way.loser = lost
                way, slot = memory.losers[index(lost)], NONE
            lost += 1
        elif not wins:
            return NONE, end, lost
    way.state, way.cost, way.arc, way.previous = state, cost, a, i
    way.log_likelihood, way.loser = score, loser
    return slot, end, lost


@kernel
def close_frame(
    graph: Graph, memory: Memory, rules: Rules, begin: int, end: int, lost: int, cutoff: np.float32
) -> tuple[int, int]:
    """Follows epsilon arcs, sweeping again from any token that improved too late."""
    tokens, again, no_score = memory.tokens, begin, np.float32(0)
    while again < end:
        i, again = again, len(tokens)
        while i < end:
            token, source = tokens[index(i)], index(tokens[index(i)].state)
            for a in range(graph.first_arc[source], graph.first_emitting[source]):
                cost, state = token.cost + _graph_cost(graph, rules, a), graph.arcs[a].target
                if max(cost, token.cost) < cutoff:
                    slot, end, lost = _offer(graph, memory, rules, end, lost, i, a, cost, no_score)
                    if NONE < slot <= i and graph.first_arc[state] < graph.first_emitting[state]:
                        again = min(again, slot)
            i += 1
    for token in tokens[begin:end]:
        memory.taken[index(token.state)] = 0
    return end, lost


@kernel
def _count_within(costs: Floats, most: float) -> int:
    count = 0
    for i in range(len(costs)):
        count += costs[i] <= np.float32(most)
    return count


@kernel
def _bounds(costs: Floats, rank: int, least: float, high: float) -> tuple[float, float]:
    """On how far behind the token of that rank is, up to `high`, by bisection."""
    low = 0.0
    while high - low > BEAM_PRECISION:
        middle = (low + high) / 2
        low, high = (low, middle) if _count_within(costs, least + middle) > rank else (middle, high)
    return low, high


@kernel
def _prune(memory: Memory, rules: Rules, begin: int, end: int) -> tuple[Ints, float]:
    """The tokens within the beam, and that beam, which holds from `min_active` to `max_active`.

    The best comes first, to tighten the next frame's cutoff at once.
    """
    tokens, costs = memory.tokens[begin:end], memory.costs[: end - begin]
    best, least = 0, tokens[0].cost
    for i in range(len(tokens)):
        costs[i] = tokens[i].cost
        if costs[i] < least:
            best, least = i, costs[i]
    beam, inside = rules.beam, _count_within(costs, least + rules.beam)
    if inside > rules.max_active:
        beam = _bounds(costs, rules.max_active, least, min(rules.beam, WIDEST_BEAM))[0]
    elif inside <= rules.min_active:
        beam = _bounds(costs, rules.min_active, least, WIDEST_BEAM)[1]
    memory.chosen[0], count = begin + best, 1
    for i in range(len(costs)):  # without a branch, which the processor could not foresee
        memory.chosen[index(count)] = begin + i
        count += (costs[i] <= np.float32(least + beam)) & (i != best)
    return memory.chosen[:count], beam


@kernel
def pass_tokens(
    graph: Graph, memory: Memory, rules: Rules, scores: Scores,
    t: int, begin: int, end: int, lost: int,
) -> tuple[int, int, int, int]:  # fmt: skip
    """From frame `t` until the block ends, memory fills or no token is left.

    Costs are kept relative to the best of the frame before. Returns the last four arguments anew.
    """
    tokens = memory.tokens
    while t < scores.frames and begin < end and max(end, lost) <= memory.limit:
        chosen, beam = _prune(memory, rules, begin, end)
        next_beam = np.float32(beam if beam == rules.beam else beam + BEAM_SLACK)
        least, cutoff, begin = tokens[chosen[0]].cost, np.float32(np.inf), end
        for i in chosen:
            behind, state = tokens[index(i)].cost - least, tokens[index(i)].state
            for a in range(graph.first_emitting[index(state)], graph.first_arc[index(state + 1)]):
                score = log_likelihood(scores, t, graph.pdf_of[index(graph.arcs[index(a)].input)])
                cost = behind + _graph_cost(graph, rules, a) - rules.acoustic_scale * score
                if cost < cutoff:
                    cutoff = min(cutoff, cost + next_beam)
                    _, end, lost = _offer(graph, memory, rules, end, lost, i, a, cost, score)
        end, lost = close_frame(graph, memory, rules, begin, end, lost, cutoff)
        t += 1
    return t, begin, end, lost
