"""The subset construction over a state lattice's words, with pruning (Povey et al., "Generating
exact lattices in the WFST framework").

loss     what a path costs more than the best path from where it starts
exit     a node, as reached by one word. Exits are numbered after the nodes, by word
step     the best wordless path from a subset to a node, or to an exit
subset   the nodes that some words lead to, as a run of steps that have taken no link yet
task     a word that leads on from a subset, and the steps to its exits
"""

from typing import NamedTuple

import numpy as np

from hybrid.arrays import Floats, Ints, Records, kernel
from hybrid.search.heap import Heap, pop, push
from hybrid.search.tokens import NONE

END = -1
"""The word on the links that end a sentence."""
RESOLUTION = 0.01
"""Subsets whose losses round to the same multiples of this are one."""
STEP = np.dtype(
    [(name, "i4") for name in ("node", "link", "previous", "origin")] + [("loss", "f8")]
)
"""`origin` is the member of the subset that it starts from."""
TASK = np.dtype([("first", "i4"), ("stop", "i4"), ("loss", "f8"), ("behind", "f8")])
"""A run of `found`, its least loss, and the loss of the best sentence that takes it."""
STEPS, FOUND, ARCS, TASKS, SUBSETS, BEST_ENDS = range(6)
ROUNDING = 1e-4


class Links(NamedTuple):
    first: Ints
    """By node."""
    targets: Ints
    """An exit, if the link has a word."""
    losses: Floats
    exit_words: Ints
    exit_nodes: Ints


class Work(NamedTuple):
    steps: Records
    found: Ints
    """The steps to exits."""
    arcs: Ints
    """(arcs, 2): a step to an exit, and the member of a subset that it becomes."""
    tasks: Records
    counts: Ints
    """Of STEPS and so on. BEST_ENDS counts the ends reached without loss."""
    newest: Ints
    """By node or exit, its latest step."""
    known: Ints
    """(slots, 2): a hash table of each subset's fingerprint and first step."""
    nearest: Heap
    exits: Heap
    waiting: Heap


@kernel
def _add_step(work: Work, node: int, link: int, previous: int, loss: float) -> int:
    n = work.newest[node] = work.counts[STEPS]
    step, work.counts[STEPS] = work.steps[n], n + 1
    step.node, step.link, step.previous, step.loss = node, link, previous, loss
    step.origin = n if previous == NONE else work.steps[previous].origin
    return n


@kernel
def _add_arc(work: Work, step: int, member: int) -> None:
    n = work.counts[ARCS]
    work.arcs[n, 0], work.arcs[n, 1], work.counts[ARCS] = step, member, n + 1


@kernel
def _close(links: Links, work: Work, first: int, beam: float) -> None:
    """Dijkstra's algorithm from the subset that ends the steps, as far as the exits."""
    for n in range(first, work.counts[STEPS]):
        push(work.nearest, work.steps[n].loss, n)
    while work.nearest.size[0]:
        n = pop(work.nearest)
        step = work.steps[n]
        if work.newest[step.node] != n:
            continue
        for link in range(links.first[step.node], links.first[step.node + 1]):
            node, loss = links.targets[link], step.loss + links.losses[link]
            is_new = work.newest[node] < first
            if loss <= beam and (is_new or loss < work.steps[work.newest[node]].loss):
                added = _add_step(work, node, link, n, loss)
                if node < len(links.first):
                    push(work.nearest, loss, added)
                elif is_new:
                    push(work.exits, node, node)


@kernel
def _add_tasks(links: Links, work: Work, behind: float, beam: float) -> None:
    """One for each word among the exits. The end of a sentence needs none: it leads to step 0."""
    nodes = len(links.first)
    while work.exits.size[0]:
        word, task = links.exit_words[work.exits.items[0] - nodes], work.tasks[work.counts[TASKS]]
        task.first, task.stop, task.loss = work.counts[FOUND], work.counts[FOUND], np.inf
        while work.exits.size[0] and links.exit_words[work.exits.items[0] - nodes] == word:
            n = work.found[task.stop] = work.newest[pop(work.exits)]
            task.stop, task.loss = task.stop + 1, min(task.loss, work.steps[n].loss)
        task.behind = behind + task.loss
        if task.behind <= beam and word == END:
            _add_arc(work, work.found[task.first], 0)
            work.counts[BEST_ENDS] += task.behind < ROUNDING
        elif task.behind <= beam:
            push(work.waiting, task.behind, work.counts[TASKS])
            work.counts[FOUND], work.counts[TASKS] = task.stop, work.counts[TASKS] + 1


@kernel
def _slot(links: Links, work: Work, number: int) -> int:
    """Where `known` has the subset that a task leads to. A new one has no first step yet."""
    task, fingerprint = work.tasks[number], np.int64(1)
    for k in range(task.first, task.stop):
        step = work.steps[work.found[k]]
        node = links.exit_nodes[step.node - len(links.first)]
        fingerprint += (round((step.loss - task.loss) / RESOLUTION) << 32) + node
        fingerprint *= 6364136223846793005
        fingerprint ^= fingerprint >> 29
    slot = int(fingerprint % len(work.known))
    while work.known[slot, 1] and work.known[slot, 0] != fingerprint:
        slot = (slot + 1) % len(work.known)
    work.known[slot, 0] = fingerprint
    return slot


@kernel
def construct(links: Links, work: Work, beam: float, most_subsets: int) -> None:
    """The likeliest subsets come first, so that running out of room only narrows the beam.

    Arcs keep the order of their tasks, which decides between homophones just as in Kaldi.
    Step 0 stands for the end of the lattice, and step 1 for its start.
    """
    work.counts[STEPS] = 1
    first, behind = _add_step(work, 0, NONE, NONE, 0.0), 0.0
    one_subset = len(links.targets) + len(links.first)
    while True:
        if first < work.counts[STEPS]:
            _close(links, work, first, beam)
            _add_tasks(links, work, behind, beam)
            work.counts[SUBSETS] += 1
        is_full = work.counts[STEPS] + one_subset > len(work.steps)
        if is_full or work.counts[SUBSETS] >= most_subsets or not work.waiting.size[0]:
            return
        number = pop(work.waiting)
        task, slot, first = work.tasks[number], _slot(links, work, number), work.counts[STEPS]
        is_new, behind = not work.known[slot, 1], task.behind
        if is_new:
            work.known[slot, 1] = first
        for k in range(task.first, task.stop):
            step = work.steps[work.found[k]]
            _add_arc(work, work.found[k], work.known[slot, 1] + k - task.first)
            if is_new:
                node = links.exit_nodes[step.node - len(links.first)]
                _add_step(work, node, NONE, NONE, step.loss - task.loss)
