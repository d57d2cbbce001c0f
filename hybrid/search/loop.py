"""Viterbi through a free loop of phones, where a network has scored every pdf already.

Nearly all of the loop is alive at every frame, so plain arrays are faster than tokens.
"""

from typing import NamedTuple

import numpy as np

from hybrid.arrays import Floats, Ints, index, kernel
from hybrid.graph.hmms import loop_junctions
from hybrid.hmm.model import Hmm


class PhoneLoop(NamedTuple):
    """Its states, each with a pdf to enter by and one to stay in, from one junction to another."""

    entering: Ints
    staying: Ints
    sources: Ints
    targets: Ints

    @classmethod
    def of(cls, hmm: Hmm, only: int | None = None) -> "PhoneLoop":
        pdfs = hmm.tree.leaves
        pdfs = pdfs[hmm.phone_of_pdf[pdfs] == only] if only else pdfs
        columns = pdfs, pdfs + (hmm.step_frames > 1), *loop_junctions(hmm, pdfs)
        return cls(*(column.astype(np.int32) for column in columns))

    def along_best_path(self, table: Floats) -> Floats:
        """The log-likelihood of each frame of `table` (frames, pdfs)."""
        states = np.empty((len(table) + 1, len(self.sources)), np.float32)
        junctions = np.full((len(table) + 1, self.targets.max() + 1), -np.inf, np.float32)
        states[0], junctions[0, 0] = -np.inf, 0
        _forward(self, table, states, junctions)
        found = np.empty(len(table), np.float32)
        _trace_back(self, table, states, junctions, junctions[-1].argmax(), found)
        return found


@kernel
def _ways_into(
    loop: PhoneLoop, n: int, scores: Floats, states: Floats, junctions: Floats
) -> tuple[float, float]:
    """The log-likelihoods of entering state `n` and of staying in it."""
    entered = junctions[index(loop.sources[n])] + scores[index(loop.entering[n])]
    return entered, states[n] + scores[index(loop.staying[n])]


@kernel
def _forward(loop: PhoneLoop, table: Floats, states: Floats, junctions: Floats) -> None:
    for t in range(len(table)):
        scores, before, starts, after, ends = (
            table[t], states[t], junctions[t], states[t + 1], junctions[t + 1]
        )  # fmt: skip
        for n in range(len(after)):
            after[n] = max(_ways_into(loop, n, scores, before, starts))
        for n in range(len(after)):
            ends[index(loop.targets[n])] = max(ends[index(loop.targets[n])], after[n])


@kernel
def _trace_back(
    loop: PhoneLoop, table: Floats, states: Floats, junctions: Floats, junction: int, found: Floats
) -> None:
    n, is_between = 0, True
    for t in range(len(table) - 1, -1, -1):
        if is_between:
            n = 0
            while loop.targets[n] != junction or states[t + 1, n] < junctions[t + 1, junction]:
                n += 1
        entered, stayed = _ways_into(loop, n, table[t], states[t], junctions[t])
        junction, is_between = loop.sources[n], entered > stayed
        found[t] = table[t, loop.entering[n] if is_between else loop.staying[n]]
