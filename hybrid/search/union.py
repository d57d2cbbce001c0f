"""Lattices of one utterance from several systems, made into one."""

from collections.abc import Sequence
from dataclasses import replace
from math import log

import numpy as np

from hybrid.arrays import Floats, bounds_of
from hybrid.search.beam import Weights
from hybrid.search.lattice import Lattice

AS_IT_IS = Weights(lm_weight=1.0)
"""For the lattices made here, whose graph costs are all their costs."""


def normalised(lattice: Lattice, costs: Floats) -> Lattice:
    """With these `costs` for its arcs, shifted so that the probabilities of paths add up to 1."""
    arcs = lattice.arcs.copy()
    arcs["graph_cost"], arcs["log_likelihood"] = costs, 0
    result = replace(lattice, arcs=arcs)
    arcs["graph_cost"][lattice.first_in[-2] :] -= result.total_cost(AS_IT_IS)
    return result


def united(lattices: Sequence[Lattice]) -> Lattice:
    """Normalised lattices, with an equal share each. A sentence has a path from each that holds it.

    Frames and transition ids stay those of each path's own system.
    """
    firsts = bounds_of([each.num_states for each in lattices])
    first_ids, end, parts = bounds_of([len(each.ids) for each in lattices]), int(firsts[-1]), []
    for number, lattice in enumerate(lattices):
        arcs, endings = lattice.arcs.copy(), slice(lattice.first_in[-2], None)
        arcs["source"][arcs["source"] > 0] += firsts[number]
        arcs["target"] += firsts[number]
        arcs["first_id"] += first_ids[number]
        arcs["target"][endings] = end
        arcs["graph_cost"][endings] += log(len(lattices))
        parts.append(arcs)
    ids, complete = np.concatenate([e.ids for e in lattices]), any(e.complete for e in lattices)
    return Lattice.from_arcs(np.concatenate(parts), ids, end, complete)
