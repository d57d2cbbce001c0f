"""A classifier of whole utterances, as search sees it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hybrid.arrays import Floats
from hybrid.graph.topology import POSTERIOR_SCALE
from hybrid.lang.units import BLANK
from hybrid.search.scores import AcousticModel, Scores

NEVER = -1e6


@dataclass(frozen=True)
class Pooled:
    network: AcousticModel

    def scores(self, frames: Floats) -> Iterator[Scores]:
        """Its verdict, and blanks for the other steps. So the graph says which words may come."""
        if tables := [block.table for block in self.network.scores(frames)]:
            table = np.concatenate(tables)
            logits = table.mean(axis=0) / POSTERIOR_SCALE
            table[:], table[:, BLANK] = NEVER, 0
            table[0] = POSTERIOR_SCALE * (logits - np.logaddexp.reduce(logits))
            yield Scores.known(table)
