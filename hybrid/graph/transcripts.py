"""The graphs of forced alignment: every way to say a transcript. They need no composition."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from hybrid.arrays import Ints, bounds_of, owners, ranks
from hybrid.graph.fst import EPSILON, Fst, make_arcs
from hybrid.graph.hmms import add_self_loops, expand_triphones
from hybrid.graph.lexicon import Pronouncer
from hybrid.hmm.model import Hmm
from hybrid.hmm.phones import MARKED_SILENCE, POSITIONS, SILENCE
from hybrid.lang.numerals import Readings
from hybrid.lang.tokeniser import Token

Ends = list[tuple[int, float]]
"""Nodes that a phone may follow, each with the cost of doing so."""


@dataclass(frozen=True)
class TranscriptGraphs:
    """The graphs of many utterances side by side, without transition costs."""

    fst: Fst
    starts: Ints
    words: list[str]
    """By output label."""


class _PhoneNetwork:
    """A node for each phone that may be said, and a link from it to each that may come next."""

    def __init__(self, pronouncer: Pronouncer) -> None:
        self.phones: list[int] = []
        self.links: list[tuple[int, int, float]] = []
        self.first_links: list[int] = []
        self.words, self.first_phones = ["<eps>"], [0]
        self._variants = cache(pronouncer.variants)
        self._go_on_cost, self._pause_cost = pronouncer.pause_costs

    def _chain(self, ends: Ends, phones: Sequence[int], cost: float) -> int:
        """Adds `phones` after each of `ends`, and gives the last new node."""
        first = len(self.phones)
        self.phones += phones
        self.links += [(node, first, cost + leaving) for node, leaving in ends]
        self.links += [(node, node + 1, 0) for node in range(first, len(self.phones) - 1)]
        return len(self.phones) - 1

    def _optional_pause(self, nodes: list[int]) -> Ends:
        pause = self._chain([(node, 0) for node in nodes], [MARKED_SILENCE], self._pause_cost)
        return [(pause, 0), *((node, self._go_on_cost) for node in nodes)]

    def _word(self, ends: Ends, word: str) -> list[int]:
        lasts = []
        for phones, cost in self._variants(word):
            if phones[0] // POSITIONS != SILENCE:
                self.words.append(word)
                self.first_phones.append(len(self.phones))
            lasts.append(self._chain(ends, phones, cost))
        return lasts

    def _readings(self, first: Ends, readings: Readings) -> list[int]:
        ends, lasts = {0: first}, defaultdict[int, list[int]](list)
        for start, stop, (*leading, last) in sorted(readings.parts):
            if start not in ends:
                ends[start] = self._optional_pause(lasts[start])
            before = ends[start]
            for word in leading:
                before = self._optional_pause(self._word(before, word))
            lasts[stop] += self._word(before, last)
        return lasts[max(lasts)]

    def add(self, tokens: Sequence[Token]) -> None:
        self.first_links.append(len(self.links))
        ends = self._optional_pause([self._chain([], [EPSILON], 0)])
        for token in tokens:
            said = (
                self._word(ends, token) if isinstance(token, str) else self._readings(ends, token)
            )
            ends = self._optional_pause(said)
        self._chain(ends if tokens else ends[:1], [EPSILON], 0)


def transcript_graphs(
    transcripts: Sequence[Sequence[Token]], pronouncer: Pronouncer, hmm: Hmm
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
    labels = np.zeros(len(phones), np.int32)
    labels[network.first_phones] = np.arange(len(network.words))
    paid = costs[after] + opens * costs[before]
    arcs = make_arcs(np.arange(len(after)), labels[heads[before]], paid, after)
    fst = Fst.from_arcs(0, np.where(phones[heads] == EPSILON, 0, np.inf), sources, arcs)
    expanded = expand_triphones(fst, triphones[fst.arcs["input"]], hmm)
    return TranscriptGraphs(add_self_loops(expanded), starts, network.words)
