"""State-level lattices: the arcs of every path that came close to the best."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from hybrid.arrays import Floats, Ints, Records, kernel
from hybrid.graph.fst import EPSILON
from hybrid.search.scores import Scores, log_likelihood

LINK = np.dtype(
    [(name, "i4") for name in ("source", "target", "frame", "input", "output")]
    + [("graph_cost", "f4"), ("log_likelihood", "f4")]
)
"""An arc of the graph at one frame. A node is a state of the graph between two frames."""


@kernel
def _rescore(links: Records, scores: Scores, start: int, pdf_of: Ints) -> None:
    for link in links:
        if start <= link.frame < start + scores.frames and link.input != EPSILON:
            link.log_likelihood = log_likelihood(scores, link.frame - start, pdf_of[link.input])


@kernel
def _lower(links: Records, costs: Floats, ahead: Floats) -> None:
    """Sweeps back through each frame's links until no path from a node gets cheaper."""
    end = len(links)
    while end:
        n, lowered = end, False
        while n and links[n - 1].frame == links[end - 1].frame:
            n -= 1
            cost = ahead[links[n].target] + costs[n]
            if cost < ahead[links[n].source] - 1e-6:
                ahead[links[n].source], lowered = cost, True
        if not lowered:
            end = n


@dataclass(frozen=True)
class StateLattice:
    links: Records
    """By source, and so by frame. Paths lead from node 0 to the last, which no link leaves."""
    complete: bool
    """False if no final state was in reach."""

    @property
    def end(self) -> int:
        return int(self.links["target"].max())

    def losses(self, costs: Floats) -> Floats:
        """By link, as `costs` is: how much worse the best path from its source gets by it."""
        ahead = np.append(np.full(self.end, np.inf), 0)
        _lower(self.links, costs, ahead)
        onward = ahead[self.links["target"]] + costs
        return (onward - np.nan_to_num(ahead)[self.links["source"]]).clip(0)

    def rescored(self, blocks: Iterable[Scores], pdf_of: Ints) -> "StateLattice":
        links, start = self.links.copy(), 0
        for block in blocks:
            _rescore(links, block, start, pdf_of)
            start += block.frames
        return replace(self, links=links)
