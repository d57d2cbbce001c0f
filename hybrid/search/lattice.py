"""State-level lattices: the arcs of every path that came close to the best."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from hybrid.arrays import Floats, Ints, Records, kernel
from hybrid.graph.fst import EPSILON
from hybrid.search.scores import Scores, table_row, work_out

LINK = np.dtype(
    [(name, "i4") for name in ("source", "target", "frame", "input", "output")]
    + [("graph_cost", "f4"), ("log_likelihood", "f4")]
)
"""An arc of the graph at one frame. A node is a state of the graph between two frames."""


@kernel
def log_likelihood(scores: Scores, known: Floats, t: int, pdf: int) -> float:
    """`known` is the table's row for frame `t`."""
    if np.isnan(known[pdf]):
        work_out(scores, t, pdf)
    return known[pdf]


@kernel
def _rescore(links: Records, scores: Scores, start: int, pdf_of: Ints) -> None:
    n = 0
    for t in range(len(scores.inputs)):
        known = scores.table[table_row(scores, t)]
        while n < len(links) and links[n].frame <= start + t:
            link, n = links[n], n + 1
            if link.frame == start + t and link.input != EPSILON:
                link.log_likelihood = log_likelihood(scores, known, t, pdf_of[link.input])


@kernel
def _lower(links: Records, scale: float, ahead: Floats) -> None:
    """Sweeps back through each frame's links until no path from a node gets cheaper."""
    end = len(links)
    while end:
        n, lowered = end, False
        while n and links[n - 1].frame == links[end - 1].frame:
            n -= 1
            link = links[n]
            cost = ahead[link.target] + link.graph_cost - scale * link.log_likelihood
            if cost < ahead[link.source] - 1e-6:
                ahead[link.source], lowered = cost, True
        if not lowered:
            end = n


def costs_onward(links: Records, lm_weight: float, ahead: Floats) -> Floats:
    """By link: that of the best path from it on.

    `ahead` has, by node, the cost of ending there, and is left with that of its best path.
    """
    _lower(links, 1 / lm_weight, ahead)
    acoustic = links["log_likelihood"].astype(np.float64) / lm_weight
    return ahead[links["target"]] + links["graph_cost"] - acoustic


@dataclass(frozen=True)
class Lattice:
    links: Records
    """In the order of their frames. Paths lead from node 0 to the last, which no link leaves."""
    complete: bool
    """False if no final state was in reach."""

    @property
    def end(self) -> int:
        return int(self.links["target"].max(initial=0))

    def losses(self, lm_weight: float) -> Floats:
        """By link: how much worse the best path from its source gets by taking it."""
        ahead = np.append(np.full(self.end, np.inf), 0)
        onward = costs_onward(self.links, lm_weight, ahead)
        return (onward - np.nan_to_num(ahead)[self.links["source"]]).clip(0)

    def rescored(self, blocks: Iterable[Scores], pdf_of: Ints) -> "Lattice":
        links, start = self.links.copy(), 0
        for block in blocks:
            _rescore(links, block, start, pdf_of)
            start += len(block.inputs)
        return replace(self, links=links)
