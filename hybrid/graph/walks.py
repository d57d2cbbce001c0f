"""Random paths through a graph."""

import numpy as np

from hybrid.arrays import Ints, bounds_of
from hybrid.graph.fst import EPSILON, Fst


def random_inputs(fst: Fst, rng: np.random.Generator, paths: int, arcs: int) -> tuple[Ints, Ints]:
    """The input labels of paths from the start, end to end, and their bounds.

    Arcs are drawn by their costs. A path takes no self-loop, and ends only where it must.
    """
    odds = np.exp(-fst.arcs["cost"].astype(float)) * (fst.arcs["target"] != fst.sources)
    running = np.append(0, odds.cumsum())
    states, labels = np.full(paths, fst.start), np.zeros((paths, arcs), np.int32)
    for column in labels.T:
        low, high = running[fst.first_arc[states]], running[fst.first_arc[states + 1]]
        going = np.flatnonzero(low < high)
        drawn = running.searchsorted(rng.uniform(low[going], high[going]), "right") - 1
        column[going], states[going] = fst.arcs["input"][drawn], fst.arcs["target"][drawn]
    return labels[labels != EPSILON], bounds_of((labels != EPSILON).sum(axis=1))
