"""The decision tree that ties HMM states in context to pdfs."""

from dataclasses import dataclass

import numpy as np

from hybrid.arrays import Bools, Ints
from hybrid.hmm.phones import POSITIONS

LEFT, CENTRE, RIGHT = range(3)
LEAF = -1


@dataclass(frozen=True)
class Tree:
    """A tree for each HMM state of each phone, as arrays indexed by node. Roots come first."""

    asks_about: Ints
    """LEFT, CENTRE or RIGHT; or LEAF."""
    yes_phones: Bools
    """(nodes, marked phones): those for which the answer is yes."""
    child: Ints
    """The node to go to on no; yes leads to the one after. At a leaf, the pdf."""
    root_of_pdf: Ints

    @classmethod
    def unsplit(cls, roots: int, phones: int) -> "Tree":
        """A monophone model's tree: a pdf for each root."""
        no_questions = np.zeros((roots, phones * POSITIONS), bool)
        return cls(np.full(roots, LEAF), no_questions, np.arange(roots), np.arange(roots))

    @property
    def leaves(self) -> Ints:
        """Their pdfs."""
        return np.unique(self.child[self.asks_about == LEAF])

    @property
    def context(self) -> tuple[int, int]:
        """How many phones in a row choose a pdf, and which of them it belongs to."""
        if (self.asks_about == RIGHT).any():
            return 3, 1
        return (2, 1) if (self.asks_about == LEFT).any() else (1, 0)

    def pdfs(self, roots: Ints, triphones: Ints) -> Ints:
        """The pdf below each of `roots` (n,) for the marked phones `triphones` (n, 3)."""
        nodes = roots.copy()
        asking = np.arange(len(nodes))
        while len(asking := asking[self.asks_about[nodes[asking]] != LEAF]):
            at = nodes[asking]
            answers = self.yes_phones[at, triphones[asking, self.asks_about[at]]]
            nodes[asking] = self.child[at] + answers
        return self.child[nodes]
