"""Merging the states of a transducer that have the same future.

The result is that of Kaldi's `fstminimizeencoded`, which is several times slower on a large graph.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybrid.arrays import Floats, Ints, kernel
from hybrid.graph.fst import Fst

Hashes = NDArray[np.uint64]
COST_STEP = 1 / 1024
"""Costs are rounded to this, so that the noise of arithmetic keeps no states apart."""
ROUNDS = 4
"""Between counts of the kinds of state, which take longer."""


def _rounded(costs: Floats) -> Floats:
    return np.floor(costs / COST_STEP + 0.5) * COST_STEP


@kernel
def _mixed(a: Any, b: Any) -> Any:
    """A hash of two integers, with every bit depending on all of theirs."""
    mixed = np.uint64(a) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(b) + np.uint64(1)
    mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return mixed ^ mixed >> np.uint64(31)


@kernel
def _look_further(
    first_arc: Ints, arcs: NDArray[np.uint32], states: Ints, hashes: Hashes, further: Hashes
) -> None:
    """`arcs` (arcs, 4) holds the bits of their fields. Their order does not count."""
    for n, state in enumerate(states):
        further[n] = _mixed(0, hashes[state])
        for a in range(first_arc[state], first_arc[state + 1]):
            own = _mixed(_mixed(0, np.uint64(arcs[a, 0]) << np.uint64(32) | arcs[a, 1]), arcs[a, 2])
            further[n] += _mixed(own, hashes[arcs[a, 3]])


def _futures(fst: Fst) -> Hashes:
    """By state, a hash of all its paths. Each round looks an arc further, until none tells more.

    Among three million different states, two get the same hash in about one graph in a million.
    """
    arcs = fst.arcs.view(np.uint32).reshape(-1, 4)
    hashes = fst.final.view(np.uint32).astype(np.uint64)
    alike, kinds = np.arange(fst.num_states), 0
    while True:
        further = np.empty(len(alike), np.uint64)
        for _ in range(ROUNDS):
            _look_further(fst.first_arc, arcs, alike, hashes, further)
            hashes[alike] = further
        _, kind_of, sizes = np.unique(further, return_inverse=True, return_counts=True)
        if len(sizes) == kinds:
            return hashes
        alike, kinds = alike[sizes[kind_of] > 1], int(np.count_nonzero(sizes > 1))


def _numbered(hashes: Hashes) -> tuple[Ints, Ints]:
    """The first state of each kind, in order, and the place among those of each state's kind."""
    _, firsts, kind_of = np.unique(hashes, return_index=True, return_inverse=True)
    is_first = np.zeros(len(hashes), bool)
    is_first[firsts] = True
    return np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[firsts][kind_of]


def minimised(fst: Fst) -> Fst:
    """Labels and costs stay on their arcs."""
    arcs = fst.arcs.copy()
    arcs["cost"] = _rounded(arcs["cost"])
    fst = Fst(fst.start, _rounded(fst.final), fst.first_arc, arcs)
    kept, number_of = _numbered(_futures(fst))
    sources = fst.sources
    is_kept = kept[number_of[sources]] == sources
    arcs = arcs[is_kept]
    arcs["target"] = number_of[arcs["target"]]
    start = int(number_of[fst.start])
    return Fst.from_arcs(start, fst.final[kept], number_of[sources[is_kept]], arcs)
