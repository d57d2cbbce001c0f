"""A lattice determinised on its words: the best path of each sentence, and no other (Povey et al.,
"Generating exact lattices in the WFST framework").

A *subset* is the nodes that some words lead to, each with what it costs more than the best of them.
"""

import heapq
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import TopologicalSorter
from math import exp

import numpy as np

from hybrid.arrays import Floats
from hybrid.graph.fst import EPSILON
from hybrid.search.beam import Hypothesis, Weights
from hybrid.search.lattice import Lattice

MOST_SUBSETS = 20_000
"""The likeliest come first, so that this limit only narrows the beam."""
END, NO_LINK = -1, -1
Costs = tuple[float, float]
"""A loss against the lattice's best path, and a graph cost."""
Exit = dict[int, tuple[float, float, int]]
"""The nodes just after a word, each with the costs of getting there and the last link."""


@dataclass(frozen=True)
class _Arc:
    source: "_Subset"
    word: int
    loss: float
    graph_cost: float
    last_links: dict[int, int]
    """By node of the subset that it leads to."""


@dataclass(eq=False)
class _Subset:
    arcs_in: list[_Arc] = field(default_factory=list)
    link_to: dict[int, int] = field(default_factory=dict)
    """The last link of the best wordless path to each node in reach."""


@dataclass(frozen=True, order=True)
class _Task:
    """An arc still to be made, ranked only by the loss of the best sentence through it.

    Of homophones that cost the same, the arc that is made first wins. `heapq` gives up equal tasks
    in the same order as the C++ heap in Kaldi, so long as nothing else ranks them.
    """

    behind: float
    source: _Subset = field(compare=False)
    word: int = field(compare=False)
    found: Exit = field(compare=False)


class Sentences:
    def __init__(self, lattice: Lattice, lm_weight: float, beam: float) -> None:
        """Paths are compared at `lm_weight`, and dropped if `beam` behind the best."""
        self.lattice, self._lm_weight, links = lattice, lm_weight, lattice.links
        words = np.where(links["target"] == lattice.end, END, links["output"])
        columns = links["target"], words, lattice.losses(lm_weight), links["graph_cost"]
        self._links = list(zip(*(column.tolist() for column in columns), strict=True))
        self._sources, self._leaving = links["source"].tolist(), defaultdict[int, list[int]](list)
        for link, source in enumerate(self._sources):
            self._leaving[source].append(link)
        self._start, self._end = _Subset(), _Subset()
        if len(links):
            self._determinise(beam)

    def _exits(self, subset: _Subset, nodes: dict[int, Costs], beam: float) -> dict[int, Exit]:
        """By word. Losses are never negative, so this is Dijkstra's algorithm."""
        exits: dict[int, Exit] = defaultdict(dict)
        heap = sorted((*costs, node, NO_LINK) for node, costs in nodes.items())
        while heap:
            loss, graph, node, link = heapq.heappop(heap)
            if node in subset.link_to:
                continue
            subset.link_to[node] = link
            for link in self._leaving[node]:
                target, word, more_loss, more_graph = self._links[link]
                if (total := loss + more_loss) > beam:
                    continue
                if word == EPSILON:
                    heapq.heappush(heap, (total, graph + more_graph, target, link))
                elif target not in exits[word] or total < exits[word][target][0]:
                    exits[word][target] = total, graph + more_graph, link
        return exits

    def _determinise(self, beam: float) -> None:
        known: dict[object, _Subset] = {((self.lattice.end, 0, 0),): self._end}
        waiting: list[_Task] = []

        def expand(subset: _Subset, nodes: dict[int, Costs], behind: float) -> None:
            for word, found in sorted(self._exits(subset, nodes, beam).items()):
                task = _Task(behind + min(found.values())[0], subset, word, found)
                if task.behind <= beam and word == END:
                    add_arc(task)
                elif task.behind <= beam:
                    heapq.heappush(waiting, task)

        def add_arc(task: _Task) -> None:
            loss, graph, _ = min(task.found.values())
            nodes = {n: (a - loss, b - graph) for n, (a, b, _) in sorted(task.found.items())}
            key = tuple((n, round(a, 2), round(b, 2)) for n, (a, b) in nodes.items())
            if key not in known:
                expand(known.setdefault(key, _Subset()), nodes, task.behind)
            last_links = {node: link for node, (*_, link) in task.found.items()}
            known[key].arcs_in.append(_Arc(task.source, task.word, loss, graph, last_links))

        expand(self._start, {0: (0, 0)}, 0)
        while waiting and (len(known) < MOST_SUBSETS or not self._end.arcs_in):
            add_arc(heapq.heappop(waiting))

    @cached_property
    def _in_order(self) -> list[_Subset]:
        """Those that lead to the end, each after all that lead to it. The start is left out."""
        before, waiting = {}, [self._end]
        while waiting:
            if (subset := waiting.pop()) not in before:
                before[subset] = [arc.source for arc in subset.arcs_in]
                waiting += before[subset]
        return [subset for subset in TopologicalSorter(before).static_order() if subset.arcs_in]

    def _trace(self, arc: _Arc, node: int) -> tuple[list[int], int]:
        """The links of `arc` back from `node`, and the node where they start."""
        links = [arc.last_links[node]]
        while (link := arc.source.link_to[node := self._sources[links[-1]]]) != NO_LINK:
            links.append(link)
        return links, node

    def best(self, weights: Weights) -> Hypothesis:
        """Under other weights, though each sentence keeps its path."""
        ratio = self._lm_weight / weights.lm_weight
        costs, winners = {self._start: 0.0}, {}

        def cost_by(arc: _Arc) -> float:
            acoustic = ratio * (arc.loss - arc.graph_cost)
            return costs[arc.source] + arc.graph_cost + acoustic + weights.word_penalty

        for subset in self._in_order:
            winners[subset] = min(subset.arcs_in, key=cost_by)
            costs[subset] = cost_by(winners[subset])
        path, subset, node = list[int](), self._end, self.lattice.end
        while arc := winners.get(subset):
            links, node = self._trace(arc, node)
            path, subset = path + links, arc.source
        taken = self.lattice.links[path[::-1]]
        ids, words = (
            taken[side][taken[side] != EPSILON].astype("i4") for side in ("input", "output")
        )
        scores = float(taken["graph_cost"].sum()), float(taken["log_likelihood"].sum())
        return Hypothesis(ids, words, *scores, self.lattice.complete)

    def posteriors(self) -> Floats:
        """By link: the probability of the sentences whose paths take it."""
        reach = {self._start: 1.0}
        for subset in self._in_order:
            reach[subset] = sum(reach[arc.source] * exp(-arc.loss) for arc in subset.arcs_in)
        found = np.zeros(len(self._links))
        shares: dict[_Subset, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        shares[self._end][self.lattice.end] = 1.0
        for subset in reversed(self._in_order):
            for arc in subset.arcs_in:
                part = reach[arc.source] * exp(-arc.loss) / reach[subset]
                for node, share in shares[subset].items():
                    links, origin = self._trace(arc, node)
                    found[links] += part * share
                    shares[arc.source][origin] += part * share
        return found
