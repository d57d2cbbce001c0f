"""H: from triphones to the transition ids of their HMM states."""

from dataclasses import replace

import numpy as np

from hybrid.arrays import Bools, Floats, Ints, bounds_of, owners
from hybrid.graph.fst import EPSILON, Fst, make_arcs
from hybrid.hmm.model import IDS_PER_PDF, STAY, Hmm


def expand_triphones(fst: Fst, triphones: Ints, hmm: Hmm) -> Fst:
    """Replaces each arc by a chain: the HMM states of its row of `triphones` (arcs, 3).

    The first link keeps the arc's output and cost. There are no self-loops yet.
    """
    ids, sizes = hmm.entering_ids(triphones)
    bounds = bounds_of(sizes)
    first, last = bounds[:-1], bounds[1:] - 1
    targets = fst.num_states + np.arange(len(ids)) - owners(sizes)
    sources = targets - 1
    sources[first], targets[last] = fst.sources, fst.arcs["target"]
    links = make_arcs(ids, EPSILON, 0, targets)
    links["output"][first], links["cost"][first] = fst.arcs["output"], fst.arcs["cost"]
    final = np.pad(fst.final, (0, len(links) - len(fst.arcs)), constant_values=np.inf)
    return Fst.from_arcs(fst.start, final, sources, links)


def compose_hmms(fst: Fst, is_hmm: Bools, triphones: Ints, hmm: Hmm) -> Fst:
    """H ∘ `fst`, where `is_hmm` and `triphones` say what each input stands for.

    Arcs with one input and one target share their chain after its first link. Inputs that
    disambiguate move beyond the transition ids. Some states are left out of reach.
    """
    arcs, states = fst.arcs.copy(), fst.num_states
    inputs, chains = arcs["input"], np.flatnonzero(is_hmm[arcs["input"]])
    keys = arcs["target"][chains].astype(np.int64) << 32 | inputs[chains]
    keys, chain_of = np.unique(keys, return_inverse=True)
    final, heads = np.pad(fst.final, (0, len(keys)), constant_values=np.inf), np.arange(len(keys))
    ends = Fst.from_arcs(0, final, states + heads, make_arcs(EPSILON, EPSILON, 0, keys >> 32))
    shared = expand_triphones(ends, triphones[keys & 0xFFFFFFFF], hmm)
    inputs[inputs != EPSILON] += len(hmm.pdf_of)
    for field in ("input", "target"):
        arcs[field][chains] = shared.arcs[field][chain_of]
    sources = np.concatenate([fst.sources, shared.sources])
    return Fst.from_arcs(fst.start, shared.final, sources, np.concatenate([arcs, shared.arcs]))


def expand_as_trees(fst: Fst, is_hmm: Bools, triphones: Ints, hmm: Hmm) -> Fst:
    """Replaces each arc by a chain of HMM states, as `is_hmm` and `triphones` say of its input.

    Chains from one state share the links that they start with, and pay there what all must pay.
    """
    length = hmm.states_per_phone.max()
    ids = np.zeros((len(is_hmm), length), np.int32)
    ids[is_hmm] = hmm.entering_ids(triphones[is_hmm])[0].reshape(-1, length)
    arcs, heads, states = fst.arcs.copy(), fst.sources, fst.num_states
    chains, ids = np.flatnonzero(is_hmm[arcs["input"]]), ids[arcs["input"]]
    sources, links = [heads], [arcs]
    for column in ids[chains].T[:-1]:
        keys, link_of = np.unique(heads[chains] << 32 | column, return_inverse=True)
        least = np.full(len(keys), np.inf, np.float32)
        np.minimum.at(least, link_of, arcs["cost"][chains])
        sources.append(keys >> 32)
        links.append(make_arcs(keys & 0xFFFFFFFF, EPSILON, least, states + np.arange(len(keys))))
        arcs["cost"][chains] -= least[link_of]
        heads[chains], states = states + link_of, states + len(keys)
    arcs["input"] = ids[:, -1]
    final = np.pad(fst.final, (0, states - fst.num_states), constant_values=np.inf)
    return Fst.from_arcs(fst.start, final, np.concatenate(sources), np.concatenate(links))


def add_self_loops(fst: Fst, all_apart: bool = False) -> Fst:
    """Lets each HMM state repeat, by a loop on the graph state that its entering arc leads to.

    Where arcs with different labels lead to one state, each label gets a state of its own to loop
    on, with an epsilon arc onward. With `all_apart`, every label does.
    """
    arcs, states = fst.arcs.copy(), fst.num_states
    keys, key_of_arc = np.unique(
        arcs["target"].astype(np.int64) << 32 | arcs["input"], return_inverse=True
    )
    targets, labels = keys >> 32, keys & 0xFFFFFFFF
    ways_in = np.bincount(np.append(targets, fst.start), minlength=states)
    emitting = labels != EPSILON
    apart = emitting & ((ways_in[targets] > 1) | all_apart)
    homes = np.where(apart, states + np.cumsum(apart) - 1, targets)
    arcs["target"] = homes[key_of_arc]
    loops = make_arcs(labels[emitting] + STAY, EPSILON, 0, homes[emitting])
    onward = make_arcs(EPSILON, EPSILON, 0, targets[apart])
    return Fst.from_arcs(
        fst.start,
        np.pad(fst.final, (0, len(onward)), constant_values=np.inf),
        np.concatenate([fst.sources, homes[emitting], homes[apart]]),
        np.concatenate([arcs, loops, onward]),
    )


def add_transition_costs(fst: Fst, hmm: Hmm) -> Fst:
    arcs = fst.arcs.view(np.uint8).copy().view(fst.arcs.dtype)
    arcs["cost"] += hmm.transition_costs[arcs["input"]]
    return replace(fst, arcs=arcs)


def phone_bigram(hmm: Hmm, costs: Floats) -> Fst:
    """As `phone_loop`, but it outputs phones, at `costs` (phones, phones) for each after each.

    Phone 0 stands for the start and the end.
    """
    count, roots = len(costs), hmm.tree.root_of_pdf[pdfs := hmm.tree.leaves]
    onward = np.where(np.isin(roots + 1, hmm.first_root), hmm.phone_of_pdf[pdfs], count + roots + 1)
    states = make_arcs(1 + pdfs * IDS_PER_PDF, EPSILON, 0, onward)
    before, after = np.nonzero(np.isfinite(costs) & (np.arange(count) > 0))
    steps = make_arcs(EPSILON, after, costs[before, after], count + hmm.first_root[after])
    final = np.pad(costs[:, 0], (0, hmm.first_root[-1]), constant_values=np.inf)
    sources = np.concatenate([count + roots, before])
    return add_self_loops(Fst.from_arcs(0, final, sources, np.concatenate([states, steps])))


def loop_junctions(hmm: Hmm, pdfs: Ints) -> tuple[Ints, Ints]:
    """Where their states start and end in a loop of phones: at a root, or between phones at 0."""
    roots = hmm.tree.root_of_pdf[pdfs]
    starts, ends = (np.where(np.isin(at, hmm.first_root), 0, at) for at in (roots, roots + 1))
    return starts, ends


def phone_loop(hmm: Hmm) -> Fst:
    """Any phones in any order, each state with any of its pdfs: a rival that fits all speech."""
    starts, ends = loop_junctions(hmm, pdfs := hmm.tree.leaves)
    arcs = make_arcs(1 + pdfs * IDS_PER_PDF, EPSILON, 0, ends)
    return add_self_loops(Fst.from_arcs(0, np.zeros(hmm.first_root[-1]), starts, arcs))
