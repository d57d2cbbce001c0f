"""What a graph of units makes of the beginning of a sentence: L ∘ G, determinised on demand."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from math import inf
from typing import NamedTuple

import numpy as np

from hybrid.arrays import Floats
from hybrid.graph.fst import EPSILON, Fst
from hybrid.graph.topology import unit_of
from hybrid.search.joint import Joint

Gains = Callable[[tuple[int, ...]], Floats]
"""For each word of a sentence and its end: another model's log probability, less the graph's."""
STATES_KEPT = 1 << 14


class Way(NamedTuple):
    """The best path to a state of the graph."""

    cost: float
    """With the penalties of its words."""
    words: tuple[int, ...]


@dataclass(frozen=True)
class Prefix:
    units: tuple[int, ...]
    prediction: Floats
    ways: dict[int, Way]
    """By state. Back-off and homophones make several."""
    cost: float
    next_costs: Floats
    """By unit, the cost once that is added too. Infinite where the graph forbids it."""
    longer: dict[int, "Prefix"] = field(default_factory=dict)


class Prefixes:
    def __init__(self, fst: Fst, joint: Joint, word_penalty: float, gains: Gains | None) -> None:
        self._fst, self._joint, self._penalty, self._gains = fst, joint, word_penalty, gains
        self._leaving = lru_cache(STATES_KEPT)(self._arcs_from)

    def _arcs_from(self, state: int) -> tuple[dict[int, list[tuple[int, float, int]]], Floats]:
        """By unit, or -1 for epsilon: the word, cost and target of each arc, and the least cost."""
        arcs = self._fst.arcs[self._fst.first_arc[state] : self._fst.first_arc[state + 1]]
        by_unit: dict[int, list[tuple[int, float, int]]] = {}
        least = np.full(len(self._joint.bias), inf)
        for label, word, cost, target in arcs.tolist():
            cost += self._penalty * (word != EPSILON)
            by_unit.setdefault(unit := int(unit_of(label)), []).append((word, cost, target))
            if label != EPSILON:
                least[unit] = min(least[unit], cost)
        return by_unit, least

    def _follow(self, state: int, way: Way, unit: int, found: dict[int, Way]) -> None:
        """Adds to `found` where `unit` leads, and where epsilons lead from there."""
        for word, cost, target in self._leaving(state)[0].get(unit, ()):
            words = (*way.words, word) if word else way.words
            cost += way.cost - (self._gains(words)[-2] if word and self._gains else 0)
            if target not in found or cost < found[target].cost:
                found[target] = Way(cost, words)
                self._follow(target, found[target], -1, found)

    def _prefix(self, units: tuple[int, ...], ways: dict[int, Way]) -> Prefix:
        onward = [way.cost + self._leaving(state)[1] for state, way in ways.items()]
        cost = min(way.cost for way in ways.values())
        return Prefix(units, self._joint.after(units), ways, cost, np.minimum.reduce(onward))

    def empty(self) -> Prefix:
        ways = {self._fst.start: Way(0, ())}
        self._follow(self._fst.start, ways[self._fst.start], -1, ways)
        return self._prefix((), ways)

    def longer(self, prefix: Prefix, unit: int) -> Prefix:
        if unit not in prefix.longer:
            ways: dict[int, Way] = {}
            for state, way in prefix.ways.items():
                self._follow(state, way, unit, ways)
            prefix.longer[unit] = self._prefix((*prefix.units, unit), ways)
        return prefix.longer[unit]

    def endings(self, prefix: Prefix) -> list[Way]:
        """The whole sentences that `prefix` spells."""
        return [
            Way(cost + final - (self._gains(words)[-1] if self._gains else 0), words)
            for state, (cost, words) in prefix.ways.items()
            if (final := float(self._fst.final[state])) < inf
        ]
