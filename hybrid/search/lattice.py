"""Word lattices: the sentences that came close to the best, with one path for each."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, pairwise

import numpy as np

from hybrid.arrays import Floats, Ints, Records, bounds_of, kernel, ranks
from hybrid.graph.fst import EPSILON
from hybrid.search.beam import Hypothesis, Weights
from hybrid.search.tokens import NONE

WORD_ARC = np.dtype(
    [(name, "<i4") for name in ("source", "target", "word", "frame", "frames", "first_id")]
    + [("graph_cost", "<f4"), ("log_likelihood", "<f4")]
)
"""It takes `frames` steps of the search from `frame` on, whose ids start at `first_id`.

It ends where the graph gave out its word, which is seldom where the word ends. The last arc of a
path has no word, and holds the cost of ending.
"""
TIE = 1e-6
_OPEN = -2


@kernel
def _number(first_in: Ints, sources: Ints, end: int, numbers: Ints, stack: Ints) -> None:
    """Depth first, back from `end`. A state gets its number once all before it have theirs."""
    stack[0, 0], stack[0, 1], numbers[end], top, done = end, first_in[end], _OPEN, 0, 0
    while top >= 0:
        state, a = stack[top, 0], stack[top, 1]
        stack[top, 1] += 1
        if a == first_in[state + 1]:
            numbers[state], done, top = done, done + 1, top - 1
        elif numbers[sources[a]] == NONE:
            top += 1
            stack[top, 0], stack[top, 1] = sources[a], first_in[sources[a]]
            numbers[sources[a]] = _OPEN


def topological_numbers(sources: Ints, targets: Ints, states: int, end: int) -> Ints:
    """By state: a number above those of all that lead to it, or NONE if it is a dead end."""
    first_in, numbers = bounds_of(np.bincount(targets, minlength=states)), np.full(states, NONE)
    ordered = sources[np.argsort(targets, kind="stable")].astype(np.int64)
    _number(first_in, ordered, end, numbers, np.empty((states, 2), np.int64))
    return numbers


@kernel
def _viterbi(arcs: Records, scale: float, penalty: float, costs: Floats, winners: Ints) -> None:
    """By state, the cost of the best path to it and its last arc. A tie goes to the first."""
    costs[:] = np.inf
    costs[0] = 0
    for a in range(len(arcs)):
        arc = arcs[a]
        cost = costs[arc.source] + arc.graph_cost - scale * arc.log_likelihood
        cost += penalty * (arc.word != EPSILON)
        if cost < costs[arc.target] - TIE:
            costs[arc.target], winners[arc.target] = cost, a


@kernel
def _sweep(arcs: Records, grid: Floats, costs: Floats, winners: Ints, said: Ints) -> None:
    """Fills a row of `said` with the best words, last first, for each row of `grid`."""
    for cell in range(len(grid)):
        _viterbi(arcs, grid[cell, 0], grid[cell, 1], costs, winners)
        state, length = len(costs) - 1, 0
        while state:
            arc = arcs[winners[state]]
            state, said[cell, length] = arc.source, arc.word
            length += arc.word != EPSILON


@kernel
def _longest(arcs: Records, lengths: Ints) -> int:
    for arc in arcs:
        lengths[arc.target] = max(lengths[arc.target], lengths[arc.source] + 1)
    return lengths[-1]


@kernel
def _forward(arcs: Records, costs: Floats, alphas: Floats) -> None:
    for a in range(len(arcs)):
        arc = arcs[a]
        alphas[arc.target] = np.logaddexp(alphas[arc.target], alphas[arc.source] - costs[a])


@kernel
def _share_out(arcs: Records, shares: Floats, reached: Floats) -> None:
    for a in range(len(arcs) - 1, -1, -1):
        shares[a] *= reached[arcs[a].target]
        reached[arcs[a].source] += shares[a]


@dataclass(frozen=True)
class Lattice:
    arcs: Records
    """By target. Each leads to a higher state, on a path from state 0 to the last."""
    ids: Ints
    """Transition ids. Arcs may share them."""
    complete: bool
    """False if no final state of the graph was in reach."""

    @classmethod
    def from_arcs(cls, arcs: Records, ids: Ints, end: int, complete: bool = True) -> "Lattice":
        """States may be numbered in any order, if one leads to all. Dead ends are dropped."""
        states = 1 + max(arcs["source"].max(), arcs["target"].max())
        numbers, arcs = (
            topological_numbers(arcs["source"], arcs["target"], states, end),
            arcs.copy(),
        )
        arcs["source"], arcs["target"] = numbers[arcs["source"]], numbers[arcs["target"]]
        arcs = arcs[arcs["source"] < arcs["target"]]
        return cls(arcs.take(np.argsort(arcs["target"], kind="stable")), ids, complete)

    @classmethod
    def of_paths(cls, paths: Sequence[Hypothesis]) -> "Lattice":
        """Side by side. The last arc of each has all its ids and scores."""
        bounds = bounds_of([len(path.words) + 1 for path in paths])
        arcs, lasts = np.zeros(bounds[-1], WORD_ARC), bounds[1:] - 1
        arcs["word"] = np.concatenate([[*path.words, EPSILON] for path in paths])
        arcs["source"], arcs["target"] = np.arange(len(arcs)), 1 + np.arange(len(arcs))
        arcs["source"][bounds[:-1]], arcs["target"][lasts] = 0, len(arcs)
        arcs["frames"][lasts] = lengths = [len(path.alignment) for path in paths]
        arcs["first_id"][lasts] = bounds_of(lengths)[:-1]
        arcs["graph_cost"][lasts] = [path.graph_cost for path in paths]
        arcs["log_likelihood"][lasts] = [path.log_likelihood for path in paths]
        ids = np.concatenate([path.alignment for path in paths])
        return cls.from_arcs(arcs, ids, len(arcs), paths[0].complete)

    @property
    def num_states(self) -> int:
        return int(self.arcs["target"][-1]) + 1

    @cached_property
    def first_in(self) -> Ints:
        """(states + 1,): where the arcs into each state start."""
        return bounds_of(np.bincount(self.arcs["target"]))

    def costs(self, weights: Weights) -> Floats:
        """By arc."""
        acoustic = self.arcs["log_likelihood"].astype(np.float64) / weights.lm_weight
        penalties = weights.word_penalty * (self.arcs["word"] != EPSILON)
        return self.arcs["graph_cost"] - acoustic + penalties

    def ids_of(self, arcs: Records) -> Ints:
        return self.ids[np.repeat(arcs["first_id"], arcs["frames"]) + ranks(arcs["frames"])]

    def path(self, numbers: Sequence[int]) -> Hypothesis:
        arcs = self.arcs.take(numbers)
        scores = (float(arcs[n].sum(dtype=np.float64)) for n in ("graph_cost", "log_likelihood"))
        words = arcs["word"][arcs["word"] != EPSILON]
        return Hypothesis(self.ids_of(arcs), words, next(scores), next(scores), self.complete)

    def best_path(self, weights: Weights) -> Hypothesis:
        return next(self.best_paths(weights))

    def best_paths(self, weights: Weights) -> Iterator[Hypothesis]:
        """Every sentence, best first."""
        return map(self.path, self.best_routes(weights))

    def best_routes(self, weights: Weights) -> Iterator[list[int]]:
        """The arcs of those. Each leaves an earlier one by one arc, going backward."""
        reach, winners = np.empty(self.num_states), np.empty(self.num_states, np.int32)
        _viterbi(self.arcs, 1 / weights.lm_weight, float(weights.word_penalty), reach, winners)
        sources, order = self.arcs["source"], count()
        extras = reach[sources] + self.costs(weights) - reach[self.arcs["target"]]
        heap = [(0.0, next(order), NONE, list[int](), 0)]
        while heap:
            behind, _, turn, parent, shared = heapq.heappop(heap)
            backward, states = [*parent[:shared], turn] if parent else [], []
            state = sources[turn] if parent else self.num_states - 1
            while state:
                states.append(state)
                backward.append(winners[state])
                state = sources[winners[state]]
            yield backward[::-1]
            for place, state in enumerate(states, len(backward) - len(states)):
                for a in range(self.first_in[state], self.first_in[state + 1]):
                    if a != backward[place]:
                        detour = behind + extras[a], next(order), a, backward, place
                        heapq.heappush(heap, detour)

    def best_words(self, grid: Sequence[Weights]) -> tuple[list[Ints], list[int]]:
        """The sentences that are best somewhere in `grid`, and which is in each cell."""
        cells = np.array([(1 / cell.lm_weight, cell.word_penalty) for cell in grid], float)
        states = self.num_states
        said = np.zeros((len(grid), _longest(self.arcs, np.zeros(states, np.int32))), np.int32)
        _sweep(self.arcs, cells, np.empty(states), np.empty(states, np.int32), said)
        numbers: dict[bytes, int] = {}
        choices = [numbers.setdefault(row.tobytes(), len(numbers)) for row in said]
        rows = (np.frombuffer(row, np.int32)[::-1] for row in numbers)
        return [row[row != EPSILON] for row in rows], choices

    def _alphas(self, costs: Floats) -> Floats:
        alphas = np.append(0, np.full(self.num_states - 1, -np.inf))
        _forward(self.arcs, costs, alphas)
        return alphas

    def total_cost(self, weights: Weights) -> float:
        """Of all sentences together: a path's probability is exp(this - its cost)."""
        return -float(self._alphas(self.costs(weights))[-1])

    def shares(self, weights: Weights) -> Floats:
        """By arc: the probability that a path into its target comes by it."""
        alphas = self._alphas(costs := self.costs(weights))
        return np.exp(alphas[self.arcs["source"]] - costs - alphas[self.arcs["target"]])

    def posteriors(self, weights: Weights) -> Floats:
        """By arc: the probability of the sentences that take it."""
        shares = self.shares(weights)
        _share_out(self.arcs, shares, np.append(np.zeros(self.num_states - 1), 1))
        return shares.clip(max=1)


@dataclass(frozen=True)
class Lattices:
    """Those of a set, in the form that `storage` takes."""

    arcs: Records
    ids: Ints
    complete: Ints
    arc_bounds: Ints
    id_bounds: Ints

    @classmethod
    def join(cls, lattices: Sequence[Lattice]) -> "Lattices":
        arcs, ids = [each.arcs for each in lattices], [each.ids for each in lattices]
        complete = np.array([each.complete for each in lattices])
        bounds = (bounds_of(list(map(len, parts))) for parts in (arcs, ids))
        return cls(np.concatenate(arcs), np.concatenate(ids), complete, *bounds)

    def __iter__(self) -> Iterator[Lattice]:
        spans = pairwise(self.arc_bounds), pairwise(self.id_bounds)
        for arcs, ids, complete in zip(*spans, self.complete.tolist(), strict=True):
            yield Lattice(self.arcs[slice(*arcs)], self.ids[slice(*ids)], complete)
