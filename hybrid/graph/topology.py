"""What takes the place of the HMM in an end-to-end model.

Arcs and alignments carry `1 + 2 * unit` where a unit is given out, and one more where CTC repeats
it. A transducer's alignment has a blank for each step, after the units of that step.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from hybrid.arrays import Ints
from hybrid.graph.fst import EPSILON, Fst, make_arcs
from hybrid.graph.hmms import add_self_loops
from hybrid.graph.lexicon import Pronouncer
from hybrid.hmm.phones import POSITIONS
from hybrid.lang.lexicon import Lexicon
from hybrid.lang.units import BLANK, BOUNDARY, Units
from hybrid.settings import Loss

POSTERIOR_SCALE = 10
"""Search takes log posteriors times this, so that the hybrids' beams and LM weights suit."""
UNIT_BONUS = 1.5
"""Taken off the graph's cost. A network in doubt gives blanks, and so would drop whole words."""


def id_of(units: Ints | int) -> Ints:
    return 1 + 2 * np.asarray(units, np.int32)


def unit_of(ids: Ints) -> Ints:
    return (ids - 1) // 2


def word_places(alignment: Ints) -> list[Ints]:
    """For each word, where its units are in `alignment`. Blanks and boundaries are left out."""
    units = unit_of(alignment)
    places = np.flatnonzero((units != BLANK) & (units != BOUNDARY))
    starts = np.flatnonzero(np.diff(np.cumsum(units == BOUNDARY)[places], prepend=-1))
    return np.split(places, starts)[1:]


def _with_blanks_and_repeats(fst: Fst) -> Fst:
    """CTC's topology: a unit may repeat, and then any number of blanks may follow."""
    looping, states = add_self_loops(fst, all_apart=True), np.arange(fst.num_states)
    arcs = np.concatenate([looping.arcs, make_arcs(id_of(BLANK), EPSILON, 0, states)])
    return Fst.from_arcs(fst.start, looping.final, np.append(looping.sources, states), arcs)


@dataclass(frozen=True)
class Topology:
    units: Units
    loss: Loss
    step_frames: int

    @cached_property
    def pdf_of(self) -> Ints:
        """By id, its unit."""
        return unit_of(np.arange(1 + 2 * len(self.units.names), dtype=np.int32))

    def of_word(self, symbols: tuple[str, ...]) -> list[int]:
        """The units that the network learns for a word."""
        return [BOUNDARY] * (self.loss != "classifier") + self.units.of_word(symbols)

    def _spelling(self, symbols: tuple[str, ...]) -> tuple[str, ...]:
        """CTC needs a blank between equal units. Boundaries leave no such pair across words."""
        units = self.of_word(symbols)
        if self.loss == "ctc":
            units[1:] = [u for a, b in pairwise(units) for u in ([BLANK, b] if a == b else [b])]
        return tuple(self.units.names[unit] for unit in units)

    def pronouncer(self, lexicon: Lexicon) -> Pronouncer:
        """With units for phones. Pauses need no place in L, since they are blanks."""
        words = {
            word: {self._spelling(said): chance for said, chance in variants.items()}
            for word, variants in lexicon.words.items()
        }
        return Pronouncer(Lexicon(words), ["<eps>", *self.units.names], silence_probability=0)

    def graph(self, lg: Fst) -> Fst:
        """From L ∘ G with that pronouncer. A transducer's search sees to blanks by itself."""
        arcs = lg.arcs.copy()
        units = arcs["input"] // POSITIONS - 1
        is_unit = (units >= 0) & (units < len(self.units.names))
        arcs["input"] = np.where(is_unit, id_of(units), EPSILON)
        fst = Fst.from_arcs(lg.start, lg.final, lg.sources, arcs)
        if self.loss != "transducer":
            fst = _with_blanks_and_repeats(fst)
        fst.arcs["cost"] -= UNIT_BONUS * (unit_of(fst.arcs["input"]) > BLANK)
        return fst

    def _steps(self, alignment: Ints) -> Ints:
        """When each id of `alignment` comes, and last, when it ends."""
        takes_time = (unit_of(alignment) == BLANK) | (self.loss != "transducer")
        return np.append(0, takes_time.cumsum())

    def frames_in(self, alignment: Ints) -> int:
        return int(self._steps(alignment)[-1]) * self.step_frames

    def word_spans(self, alignment: Ints) -> Ints:
        """(words, 2): in frames, from each word's first unit to the end of its last."""
        ends = np.array([places[[0, -1]] for places in word_places(alignment)], int).reshape(-1, 2)
        spans = (self._steps(alignment)[ends] + [0, 1]) * self.step_frames
        if self.loss == "classifier":
            spans[:, 1] = self.frames_in(alignment)
        spans[:-1, 1] = np.minimum(spans[:-1, 1], spans[1:, 0])
        return spans
