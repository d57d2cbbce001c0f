"""Left-to-right HMMs, and the numbers that name their parts.

phone, marked phone   see `phones`
state                 the place of an HMM state within its phone, from 0
root                  a state of a phone, counted over all phones; a decision tree grows from each
pdf                   a leaf of a tree: an output distribution, shared by states in several contexts
step                  a frame; or for a sequence-trained network, several
transition id         what graph arcs and alignments carry, one for each step. It tells the pdf,
                      the phone's position in the word, and whether the step enters the state or
                      stays in it. 0 is epsilon on an arc, and "not aligned" in an alignment.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hybrid.arrays import Bools, Floats, Ints, bounds_of, owners, ranks
from hybrid.hmm.phones import ALONE, BEGIN, MARKED_SILENCE, POSITIONS, SILENCE
from hybrid.hmm.tree import CENTRE, LEAF, Tree

STATES_PER_PHONE = 3
STAY = 1
"""Added to the transition id that enters a state, it gives that state's self-loop."""
IDS_PER_PDF = 2 * POSITIONS
INITIAL_LOOP_PROBABILITY = 0.75
TRANSITION_SCALE = 0.1
"""Transitions weigh about as much as acoustic scores do beside the language model."""


@dataclass(frozen=True)
class Hmm:
    states_per_phone: Ints
    tree: Tree
    loop_probability: Floats
    """(pdfs,)"""
    step_frames: int = 1
    """Above 1, pdfs come in pairs: an even one to enter a state, and the next to stay in it."""

    @classmethod
    def monophones(cls, phones: int, states_each: int = STATES_PER_PHONE) -> "Hmm":
        states = np.array([0] + [states_each] * (phones - 1))
        return cls.with_tree(states, Tree.unsplit(int(states.sum()), phones))

    @classmethod
    def with_tree(cls, states_per_phone: Ints, tree: Tree) -> "Hmm":
        return cls(states_per_phone, tree, np.full(len(tree.root_of_pdf), INITIAL_LOOP_PROBABILITY))

    @property
    def num_pdfs(self) -> int:
        return len(self.loop_probability)

    @cached_property
    def first_root(self) -> Ints:
        """By phone."""
        return bounds_of(self.states_per_phone)

    @cached_property
    def phone_of_pdf(self) -> Ints:
        return owners(self.states_per_phone)[self.tree.root_of_pdf]

    @cached_property
    def pdf_of(self) -> Ints:
        """By transition id; -1 for id 0."""
        pdfs = (np.arange(len(self.stays), dtype=np.int32) - 1) // IDS_PER_PDF
        return pdfs | self.stays if self.step_frames > 1 else pdfs

    @cached_property
    def stays(self) -> Bools:
        """By transition id."""
        return np.arange(1 + self.num_pdfs * IDS_PER_PDF) % 2 == 0

    @cached_property
    def opens_phone(self) -> Bools:
        """By transition id."""
        return np.isin(self.tree.root_of_pdf, self.first_root)[self.pdf_of] & ~self.stays

    @cached_property
    def marked_phone_of(self) -> Ints:
        """By transition id."""
        position = (np.arange(len(self.pdf_of)) - 1) // 2 % POSITIONS
        return np.where(self.pdf_of < 0, 0, self.phone_of_pdf[self.pdf_of] * POSITIONS + position)

    @cached_property
    def transition_costs(self) -> Floats:
        """By transition id. Entering a state pays in advance for leaving it."""
        loop = self.loop_probability[self.pdf_of]
        costs = -TRANSITION_SCALE * np.log(np.where(self.stays, loop, 1 - loop))
        return np.where(self.pdf_of < 0, 0, costs).astype(np.float32)

    def entering_ids(self, triphones: Ints) -> tuple[Ints, Ints]:
        """The ids that enter the states of `triphones` (n, 3) in turn, and how many each has."""
        phones, positions = np.divmod(triphones[:, CENTRE], POSITIONS)
        sizes = self.states_per_phone[phones]
        owner = owners(sizes)
        # The edge of an utterance counts as silence.
        contexts = np.where(triphones == 0, MARKED_SILENCE, triphones)[owner]
        pdfs = self.tree.pdfs(self.first_root[phones[owner]] + ranks(sizes), contexts)
        return 1 + pdfs * IDS_PER_PDF + 2 * positions[owner], sizes

    def triphones_in(self, alignment: Ints, bounds: Ints) -> tuple[Ints, Ints]:
        """The triphones (n, 3) that utterances pass through, and the index of each frame's.

        `bounds` divides `alignment` into utterances. What frames without an alignment get is moot.
        """
        starts = np.flatnonzero(self.opens_phone[alignment])
        centre = self.marked_phone_of[alignment[starts]]
        opens = np.isin(starts, bounds)
        left = np.where(opens, MARKED_SILENCE, np.roll(centre, 1))
        right = np.where(np.roll(opens, -1), MARKED_SILENCE, np.roll(centre, -1))
        index = np.searchsorted(starts, np.arange(len(alignment)), "right") - 1
        return np.column_stack([left, centre, right]), index

    def frames_in(self, alignment: Ints) -> int:
        return len(alignment) * self.step_frames

    def word_spans(self, alignment: Ints) -> Ints:
        """(words, 2): the first frame of each word of an utterance, and the one after its last."""
        edges = np.append(np.flatnonzero(self._opens_word_or_pause[alignment]), len(alignment))
        words = np.flatnonzero(self.marked_phone_of[alignment[edges[:-1]]] // POSITIONS != SILENCE)
        return edges[words[:, None] + (0, 1)] * self.step_frames

    @cached_property
    def _opens_word_or_pause(self) -> Bools:
        """By transition id."""
        return self.opens_phone & np.isin(self.marked_phone_of % POSITIONS, (BEGIN, ALONE))

    def by_frame(self, alignment: Ints) -> Ints:
        """A transition id for each frame, from one for each step."""
        staying = alignment + ~self.stays[alignment]
        return np.column_stack([alignment, *[staying] * (self.step_frames - 1)]).ravel()

    def converted(self, alignment: Ints, bounds: Ints, source: "Hmm") -> Ints:
        """An alignment by `source`, in the transition ids of this model's tree.

        Where a phone has fewer states here, its last takes in the rest.
        """
        triphones, index = source.triphones_in(alignment, bounds)
        ids, sizes = self.entering_ids(triphones)
        states = ranks(source.states_per_phone)[source.tree.root_of_pdf[source.pdf_of[alignment]]]
        last = sizes.take(index, mode="clip") - 1
        entering = ids.take(bounds_of(sizes)[index] + np.minimum(states, last), mode="clip")
        stays = source.stays[alignment] | (states > last)
        return np.where(alignment > 0, entering + stays, 0).astype(np.int32)

    def at_step(self, step_frames: int) -> "Hmm":
        """With a pair of pdfs for each leaf. They tell when to leave, so loops are even odds."""
        tree = self.tree
        child = np.where(tree.asks_about == LEAF, 2 * tree.child, tree.child)
        tree = replace(tree, child=child, root_of_pdf=tree.root_of_pdf.repeat(2))
        return Hmm(self.states_per_phone, tree, np.full(2 * self.num_pdfs, 0.5), step_frames)

    def with_transitions_from(self, alignment: Ints) -> "Hmm":
        """Loop probabilities by counting, with a prior worth four frames."""
        counts = np.bincount(alignment, minlength=len(self.pdf_of))[1:]
        entries, loops = counts.reshape(-1, POSITIONS, 2).sum(axis=1).T
        smoothed = (loops + 4 * INITIAL_LOOP_PROBABILITY) / (entries + loops + 4)
        return replace(self, loop_probability=smoothed)
