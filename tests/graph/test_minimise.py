import kaldifst
import numpy as np
import pytest

from hybrid.graph.fst import Fst, final_costs
from hybrid.graph.minimise import minimised
from hybrid.graph.openfst import from_kaldifst, to_kaldifst


def random_fst(rng):
    """Deterministic, with a way to the end from every state, and many states that are alike."""
    count = int(rng.integers(1, 60))
    arcs = [(state, 1, 0, 0, state + 1) for state in range(count - 1)]
    arcs += [
        (state, 2, rng.integers(2), rng.choice([0, 0.5]), rng.integers(count))
        for state in range(count)
        if rng.random() < 0.1
    ]
    arcs += [(count - 1, 1, 0, 0, rng.integers(count))] * rng.integers(2)
    ends = {state: rng.choice([0, 0, 0, 1]) for state in range(count - 1, -1, -rng.integers(1, 5))}
    twin = [(source + count, *rest, to + count * rng.integers(2)) for source, *rest, to in arcs]
    arcs += [(2 * count, 3, 0, 0, 0), (2 * count, 4, 0, 0, count), *twin]
    ends |= {state + count: cost for state, cost in ends.items()}
    kaldifst.connect(
        fst := to_kaldifst(Fst.from_tuples(2 * count, final_costs(2 * count + 1, ends), arcs))
    )
    return from_kaldifst(fst)


def canonical(fst):
    """With states numbered as a walk from the start meets them."""
    order, rows = [fst.start], []
    for state in order:
        arcs = fst.arcs[fst.first_arc[state] : fst.first_arc[state + 1]].tolist()
        order += [to for to in dict.fromkeys(arc[3] for arc in arcs) if to not in order]
        rows.append((fst.final[state], [(*arc[:3], order.index(arc[3])) for arc in arcs]))
    return fst.num_states, rows


@pytest.mark.parametrize("seed", range(60))
def test_it_equals_openfsts(seed):
    fst = random_fst(np.random.default_rng(seed))
    kaldifst.minimize_encoded(theirs := to_kaldifst(fst))
    assert canonical(minimised(fst)) == canonical(from_kaldifst(theirs))
    assert theirs.num_states < fst.num_states


def test_only_the_noise_of_arithmetic_is_rounded_away():
    def states(cost):
        arcs = [(0, 1, 0, 0, 1), (0, 2, 0, 0, 2), (1, 3, 0, 0.5, 3), (2, 3, 0, cost, 3)]
        return minimised(Fst.from_tuples(0, final_costs(4, {3: 0}), arcs)).num_states

    assert (states(0.50001), states(0.502)) == (3, 4)
