"""From a state lattice to a word lattice: the best path of each sentence, and no other.

A state of the word lattice is one member of a subset. So each arc is a true stretch of a path, with
its own frames and scores, and nothing is left owing to the arcs after it.
"""

import numpy as np

from hybrid.arrays import Floats, Ints, Records, bounds_of, kernel
from hybrid.graph.fst import EPSILON
from hybrid.search.beam import Weights
from hybrid.search.heap import Heap
from hybrid.search.lattice import WORD_ARC, Lattice, topological_numbers
from hybrid.search.links import StateLattice
from hybrid.search.subsets import (
    ARCS,
    BEST_ENDS,
    END,
    ROUNDING,
    STEP,
    STEPS,
    TASK,
    Links,
    Work,
    construct,
)
from hybrid.search.tokens import NONE

SUBSETS_PER_FRAME = 8
FEWEST_SUBSETS = 2000
STEPS_PER_SUBSET = 256
"""These limit the work on a dense lattice, whose least likely sentences are then left out."""
USUAL_STEPS = 1 << 15
"""Room for these is tried first, as most lattices take longer to get more than to determinise."""


def _with_exits(lattice: StateLattice, losses: Floats) -> Links:
    links, nodes = lattice.links, lattice.end + 1
    words = np.where(links["target"] == nodes - 1, END, links["output"]).astype(np.int64)
    targets, said = links["target"].copy(), words != EPSILON
    exits, exit_of = np.unique(words[said] * nodes + targets[said], return_inverse=True)
    first = bounds_of(np.bincount(links["source"], minlength=nodes))
    targets[said] = len(first) + exit_of
    return Links(first, targets, losses, *np.divmod(exits, nodes))


def _construction(links: Links, beam: float, subsets: int, steps: int) -> Work:
    room = steps + len(links.targets) + len(links.first)
    work = Work(
        np.empty(room, STEP), np.empty(room, np.int32), np.empty((room, 2), np.int32),
        np.empty(room, TASK), np.zeros(BEST_ENDS + 1, np.int64),
        np.zeros(len(links.first) + len(links.exit_words), np.int32),
        np.zeros((2 * subsets, 2), np.int64), Heap.with_room(len(links.targets) + len(links.first)),
        Heap.with_room(len(links.exit_words)), Heap.with_room(room),
    )  # fmt: skip
    construct(links, work, beam, subsets)
    return work


def _constructed(links: Links, beam: float, subsets: int) -> tuple[Records, Ints]:
    """The steps, and the arcs as `Work` has them."""
    work = _construction(links, beam, subsets, min(USUAL_STEPS, STEPS_PER_SUBSET * subsets))
    if work.waiting.size[0]:
        work = _construction(links, beam, subsets, STEPS_PER_SUBSET * subsets)
    if work.waiting.size[0] and not work.counts[BEST_ENDS]:
        return _constructed(links, beam, 4 * subsets)
    return work.steps[: work.counts[STEPS]], work.arcs[: work.counts[ARCS]]


@kernel
def _trace(links: Records, steps: Records, lasts: Ints, arcs: Records, ids: Ints) -> None:
    """Gives each arc the scores and transition ids of the path that ends in its step of `lasts`."""
    for k in range(len(arcs)):
        arc, step, graph_cost, log_likelihood = arcs[k], steps[lasts[k]], 0.0, 0.0
        while step.link != NONE:
            link, step = links[step.link], steps[step.previous]
            graph_cost += link.graph_cost
            log_likelihood += link.log_likelihood
            if link.input != EPSILON:
                ids[arc.first_id + link.frame - arc.frame] = link.input
        arc.graph_cost, arc.log_likelihood = graph_cost, log_likelihood


def _stretches(links: Records, steps: Records, lasts: Ints) -> tuple[Records, Ints]:
    """An arc without states for each of the steps `lasts`, and the ids that they point at.

    Subsets have many stretches in common. Each is traced and stored once.
    """
    origins, closing = steps["node"][steps["origin"][lasts]], steps["link"][lasts]
    keys = origins.astype(np.int64) << 32 | closing
    _, chosen, own = np.unique(keys, return_index=True, return_inverse=True)
    last_links, arcs = links.take(closing[chosen]), np.zeros(len(chosen), WORD_ARC)
    arcs["word"] = last_links["output"]
    arcs["frame"] = links["frame"][np.searchsorted(links["source"], origins[chosen])]
    arcs["frames"] = last_links["frame"] + (last_links["input"] != EPSILON) - arcs["frame"]
    bounds = bounds_of(arcs["frames"])
    arcs["first_id"], ids = bounds[:-1], np.empty(bounds[-1], np.int32)
    _trace(links, steps, lasts[chosen], arcs, ids)
    return arcs.take(own), ids


def word_lattice(lattice: StateLattice, weights: Weights, beam: float) -> Lattice:
    """Paths are compared at `weights`. An arc is left out if its best is over `beam` behind."""
    links = lattice.links
    costs = links["graph_cost"] - links["log_likelihood"].astype(np.float64) / weights.lm_weight
    losses = lattice.losses(costs + weights.word_penalty * (links["output"] != EPSILON))
    subsets = FEWEST_SUBSETS + SUBSETS_PER_FRAME * int(links["frame"][-1])
    steps, found = _constructed(_with_exits(lattice, losses), beam + ROUNDING, subsets)
    members, states = np.unique(
        np.append(steps["origin"][found[:, 0]], found[:, 1]), return_inverse=True
    )
    sources, targets = states.reshape(2, -1)
    useful = topological_numbers(sources, targets, len(members), 0)[targets] != NONE
    arcs, ids = _stretches(links, steps, found[useful, 0])
    arcs["source"], arcs["target"] = sources[useful], targets[useful]
    return Lattice.from_arcs(arcs, ids, 0, lattice.complete)
