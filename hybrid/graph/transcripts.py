"""The graphs of forced alignment: every way to say a transcript. They need no composition."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from hybrid.arrays import Ints, bounds_of, owners, ranks
from hybrid.graph.fst import EPSILON, Fst, make_arcs
from hybrid.graph.hmms import add_self_loops, expand_triphones
from hybrid.graph.lexicon import Pronouncer
from hybrid.hmm.model import Hmm
from hybrid.hmm.phones import MARKED_SILENCE


@dataclass(frozen=True)
class TranscriptGraphs:
    """The graphs of many utterances side by side, without transition costs."""

    fst: Fst
    starts: Ints


class _PhoneNetwork:
    """A node for each phone that may be said, and a link from it to each that may come next."""

    def __init__(self, pronouncer: Pronouncer) -> None:
        self.phones: list[int] = []
        self.links: list[tuple[int, int, float]] = []
        self.first_links: list[int] = []
        self._variants = cache(pronouncer.variants)
        self._go_on_cost, self._pause_cost = pronouncer.pause_costs

    def _chain(self, ends: list[tuple[int, float]], phones: Sequence[int], cost: float) -> int:
        """Adds `phones` after each of `ends` (node, cost), and gives the last new node."""
        first = len(self.phones)
        self.phones += phones
        self.links += [(node, first, cost + leaving) for node, leaving in ends]
        self.links += [(node, node + 1, 0) for node in range(first, len(self.phones) - 1)]
        return len(self.phones) - 1

    def _optional_pause(self, nodes: list[int]) -> list[tuple[int, float]]:
        pause = self._chain([(node, 0) for node in nodes], [MARKED_SILENCE], self._pause_cost)
        return [(pause, 0), *((node, self._go_on_cost) for node in nodes)]

    def add(self, words: Sequence[str]) -> None:
        self.first_links.append(len(self.links))
        ends = self._optional_pause([self._chain([], [EPSILON], 0)])
        for word in words:
            ends = self._optional_pause([self._chain(ends, *way) for way in self._variants(word)])
        self._chain(ends if words else ends[:1], [EPSILON], 0)


def transcript_graphs(
    transcripts: Sequence[Sequence[str]], pronouncer: Pronouncer, hmm: Hmm
) -> TranscriptGraphs:
    """Each link between two phones becomes a state, and two links in a row a triphone's arc."""
    network = _PhoneNetwork(pronouncer)
    for words in transcripts:
        network.add(words)
    phones = np.array(network.phones)
    tails, heads, costs = (np.array(column) for column in zip(*network.links, strict=True))

    fan_out = np.bincount(tails, minlength=len(phones))
    before = owners(fan_out[heads])
    by_tail = np.argsort(tails, kind="stable")
    after = by_tail[bounds_of(fan_out)[heads[before]] + ranks(fan_out[heads])]
    triphones = phones[np.column_stack([tails[before], heads[before], heads[after]])]

    # The links that open an utterance share a state, so their costs move onto the arcs.
    starts = np.array(network.first_links)
    opens = phones[tails[before]] == EPSILON
    sources = np.where(opens, starts[np.searchsorted(starts, before, "right") - 1], before)
    arcs = make_arcs(np.arange(len(after)), EPSILON, costs[after] + opens * costs[before], after)
    fst = Fst.from_arcs(0, np.where(phones[heads] == EPSILON, 0, np.inf), sources, arcs)
    expanded = expand_triphones(fst, triphones[fst.arcs["input"]], hmm)
    return TranscriptGraphs(add_self_loops(expanded), starts)
