"""A transducer as flat arrays: what we build on, and what search reads."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hybrid.arrays import Floats, Ints, Records, bounds_of, owners

EPSILON = 0
ARC = np.dtype([("input", "<i4"), ("output", "<i4"), ("cost", "<f4"), ("target", "<i4")])
"""OpenFst's own layout of a standard arc."""

ArcTuple = tuple[int, int, int, float, int]
"""Source, input, output, cost, target."""


def make_arcs(inputs: ArrayLike, outputs: ArrayLike, costs: ArrayLike, targets: Ints) -> Records:
    arcs = np.empty(len(targets), ARC)
    arcs["input"], arcs["output"], arcs["cost"], arcs["target"] = inputs, outputs, costs, targets
    return arcs


def final_costs(states: int, costs: dict[int, float]) -> Floats:
    final = np.full(states, np.inf, np.float32)
    final[list(costs)] = list(costs.values())
    return final


@dataclass(frozen=True)
class Fst:
    """Arcs in compressed sparse rows, sorted by input label within a state, so epsilons first."""

    start: int
    final: Floats
    """(states,): the cost of ending here, or infinity."""
    first_arc: Ints
    """(states + 1,)"""
    arcs: Records

    @classmethod
    def from_arcs(cls, start: int, final: Floats, sources: Ints, arcs: Records) -> "Fst":
        order = np.argsort(sources.astype(np.int64) << 32 | arcs["input"], kind="stable")
        first_arc = bounds_of(np.bincount(sources, minlength=len(final)))
        return cls(start, final.astype(np.float32), first_arc.astype(np.int32), arcs.take(order))

    @classmethod
    def from_tuples(cls, start: int, final: Floats, arcs: Iterable[ArcTuple]) -> "Fst":
        table = np.fromiter(arcs, [("source", "<i4"), *ARC.descr])
        rest = make_arcs(table["input"], table["output"], table["cost"], table["target"])
        return cls.from_arcs(start, final, table["source"], rest)

    @property
    def num_states(self) -> int:
        return len(self.final)

    @property
    def sources(self) -> Ints:
        return owners(np.diff(self.first_arc))

    @cached_property
    def first_emitting(self) -> Ints:
        """(states,): where a state's epsilon arcs end and its other arcs begin."""
        silent = self.sources[self.arcs["input"] == EPSILON]
        return (self.first_arc[:-1] + np.bincount(silent, minlength=self.num_states)).astype("i4")
