"""Viterbi beam search by token passing, which can record a lattice as it goes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hybrid.arrays import Floats, Ints, Records
from hybrid.graph.fst import EPSILON, Fst
from hybrid.search.links import LINK, StateLattice
from hybrid.search.passing import Graph, Memory, Rules, close_frame, pass_tokens
from hybrid.search.scores import Scores
from hybrid.search.tokens import NONE, TOKEN, count_frames, sweep, trace_back
from hybrid.settings import BeamOptions

INITIAL_TOKENS = 1 << 16
BEAM_LM_WEIGHT = 12
"""Below this LM weight the beam widens, so that it spans the same log-likelihood."""


@dataclass(frozen=True)
class Weights:
    """A path costs: graph cost - log-likelihood / `lm_weight` + `word_penalty` for each word."""

    lm_weight: float = 10.0
    word_penalty: float = 0.0


@dataclass(frozen=True)
class Hypothesis:
    alignment: Ints
    """A transition id for each frame."""
    words: Ints
    graph_cost: float
    log_likelihood: float
    complete: bool
    """False if no final state was in reach, and this is only the best beginning."""

    def cost(self, weights: Weights) -> float:
        acoustic = self.log_likelihood / weights.lm_weight
        return self.graph_cost - acoustic + weights.word_penalty * len(self.words)


NO_PATH = Hypothesis(np.empty(0, np.int32), np.empty(0, np.int32), np.inf, 0, False)


class Search:
    """One search at a time over one graph: `start`, `advance` by each block, then `best_path`."""

    def __init__(
        self, fst: Fst, pdf_of: Ints, lattice_beam: float = 0, min_active: int = 0, room: int = 1
    ) -> None:
        """`state_lattice` will hold the paths that cost up to `lattice_beam` more than the best.

        The beam widens where it would hold under `min_active` tokens. With more `room`, as a
        multiple of the usual, it stops less often to sweep out dead ends.
        """
        self._fst, self._lattice_beam, self._min_active = fst, float(lattice_beam), min_active
        self._graph = Graph(fst.first_arc, fst.first_emitting, fst.arcs, pdf_of)
        states, limit = fst.num_states, room * INITIAL_TOKENS
        taken, chosen = np.zeros(states, np.int32), np.empty(states + 1, np.int32)
        self._memory = Memory(*self._arrays(limit), limit, taken, np.empty(states, "f4"), chosen)

    def _arrays(self, limit: int) -> tuple[Records, Records]:
        """Of tokens and of losers. What is never written takes no memory."""
        losers = limit + len(self._fst.arcs) if self._lattice_beam else 0
        return np.empty(limit + self._fst.num_states, TOKEN), np.empty(losers, TOKEN)

    def start(self, options: BeamOptions, weights: Weights, state: int | None = None) -> None:
        self._rules = Rules(
            float(options.beam) * max(1.0, BEAM_LM_WEIGHT / weights.lm_weight),
            self._min_active,
            options.max_active,
            np.float32(1 / weights.lm_weight),
            np.float32(weights.word_penalty),
            np.float32(self._lattice_beam),
        )
        first, memory = self._fst.start if state is None else state, self._memory
        memory.tokens[0] = first, 0, NONE, NONE, 0, NONE
        self._begin, memory.taken[first], no_cutoff = 0, 1, np.float32(np.inf)
        self._end, self._lost = close_frame(self._graph, memory, self._rules, 0, 1, 0, no_cutoff)

    def advance(self, scores: Scores) -> None:
        t = 0
        while True:
            given = self._graph, self._memory, self._rules, scores
            t, self._begin, self._end, self._lost = pass_tokens(
                *given, t, self._begin, self._end, self._lost
            )
            if t == scores.frames or self._begin == self._end:
                return
            self._make_room()

    def run(
        self,
        blocks: Iterable[Scores],
        options: BeamOptions,
        weights: Weights,
        state: int | None = None,
    ) -> Hypothesis:
        self.start(options, weights, state)
        for block in blocks:
            self.advance(block)
        return self.best_path()

    def _written(self) -> tuple[Records, Records]:
        return self._memory.tokens[: self._end], self._memory.losers[: self._lost]

    def _make_room(self) -> None:
        """Sweeps out the dead ends, and takes more memory if that frees too little."""
        active, memory = self._end - self._begin, self._memory
        tokens, losers = sweep(*self._written(), np.zeros(active), self._lattice_beam)
        self._begin, self._end, self._lost = len(tokens) - active, len(tokens), len(losers)
        if (limit := 8 * max(len(tokens), len(losers))) > memory.limit:
            more_tokens, more_losers = self._arrays(2 * limit)
            self._memory = memory._replace(tokens=more_tokens, losers=more_losers, limit=2 * limit)
        for room, kept in zip(self._written(), (tokens, losers), strict=True):
            room.view(np.byte)[:] = kept.view(np.byte)  # NumPy would copy field by field

    def _endings(self) -> tuple[Floats, Floats, bool]:
        """By active token, the cost of ending and the cost in all. Last, whether any may end."""
        active = self._memory.tokens[self._begin : self._end]
        endings = self._fst.final[active["state"]]
        complete = bool(endings.min() < np.inf)
        endings = endings if complete else np.zeros_like(endings)
        return endings, active["cost"] + endings, complete

    def best_path(self) -> Hypothesis:
        if self._begin == self._end:
            return NO_PATH
        endings, costs, complete = self._endings()
        return self._path(best := int(costs.argmin()), endings[best], complete)

    def leading_path(self) -> Hypothesis:
        """The best so far, whether or not it could end here."""
        costs = self._memory.tokens["cost"][self._begin : self._end]
        return self._path(int(costs.argmin()), 0, complete=False) if len(costs) else NO_PATH

    def _path(self, active: int, ending: float, complete: bool) -> Hypothesis:
        tokens, labels = self._memory.tokens, np.empty((2, self._end), np.int32)
        steps, words, graph_cost, log_likelihood = trace_back(
            tokens, self._fst.arcs, self._begin + active, labels
        )
        alignment, said = labels[0, :steps][::-1].copy(), labels[1, :words][::-1].copy()
        return Hypothesis(alignment, said, graph_cost + float(ending), log_likelihood, complete)

    def state_lattice(self) -> StateLattice:
        """Of the frames so far."""
        if self._begin == self._end:
            return StateLattice(np.array([(0, 1, 0, EPSILON, EPSILON, 0, 0)], LINK), False)
        endings, costs, complete = self._endings()
        excess = costs - costs.min()
        last_states = self._memory.tokens["state"][self._begin : self._end]
        closing = last_states[excess <= self._lattice_beam]
        tokens, losers = sweep(*self._written(), excess, self._lattice_beam)
        kept = len(tokens)
        count_frames(tokens, self._fst.arcs, frames := np.empty(kept, np.int32))
        lasts = np.flatnonzero(frames == frames[-1])
        lasts = lasts[np.isin(tokens["state"][lasts], closing)]
        exits = np.zeros(len(lasts), LINK)
        exits["source"], exits["target"] = lasts, kept
        exits["graph_cost"] = endings[excess <= self._lattice_beam]
        ways = self._links(tokens[1:], np.arange(1, kept)), self._links(losers, losers["state"])
        links = np.concatenate([*ways, exits])
        links["frame"] = frames[links["source"]]
        return StateLattice(links.take(np.argsort(links["source"], kind="stable")), complete)

    def _links(self, ways: Records, targets: Ints) -> Records:
        arcs, links = self._fst.arcs.take(ways["arc"]), np.empty(len(ways), LINK)
        links["source"], links["target"] = ways["previous"], targets
        links["input"], links["output"] = arcs["input"], arcs["output"]
        links["graph_cost"], links["log_likelihood"] = arcs["cost"], ways["log_likelihood"]
        return links
