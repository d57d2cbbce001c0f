"""From Kaldi's HMMs, of any topology, to our three states a phone.

Each of our pdfs belongs to one state of one phone, so a pdf that Kaldi shares is copied. Of a phone
with more than three states, as silence is, all between the first and the last count as our middle
one. Kaldi's own graph keeps its arcs and a pdf for each of these, and so loses nothing. Graphs that
we build, for grammars and alignment, get one more pdf that pools them.
"""

from dataclasses import dataclass

import numpy as np

from hybrid.arrays import Ints, bounds_of
from hybrid.gmm.mixtures import DiagGmm
from hybrid.hmm.model import IDS_PER_PDF, INITIAL_LOOP_PROBABILITY, STATES_PER_PHONE, STAY, Hmm
from hybrid.hmm.phones import POSITIONS
from hybrid.hmm.tree import CENTRE, LEAF, Tree
from hybrid.kaldi.mdl import Transitions
from hybrid.kaldi.phones import PhoneMap
from hybrid.kaldi.tree import PDF_CLASS, Node, Question, leaves, narrowed

Pool = tuple[int, ...]
"""Pdfs of Kaldi's that make up one of ours."""


@dataclass(frozen=True)
class Conversion:
    hmm: Hmm
    pools: list[Pool]
    """By our pdf."""
    ids: Ints
    """Our transition id for each of Kaldi's."""

    def mixtures(self, gmm: DiagGmm) -> DiagGmm:
        own = [range(*gmm.first_gaussian[pdf : pdf + 2]) for pdf in range(len(gmm.sizes))]
        members = [[gaussian for pdf in pool for gaussian in own[pdf]] for pool in self.pools]
        sizes, taken = list(map(len, members)), np.concatenate(members)
        shares = np.repeat([1 / len(pool) for pool in self.pools], sizes).astype(np.float32)
        first = bounds_of(sizes).astype(np.int32)
        return DiagGmm(first, gmm.weights[taken] * shares, gmm.means[taken], gmm.variances[taken])


class _Converter:
    def __init__(self, transitions: Transitions, phones: PhoneMap) -> None:
        self.topology, self.phones = transitions.topology, phones
        self.pdfs: dict[tuple[int, Pool], int] = {}

    def pdf(self, root: int, pool: Pool) -> int:
        return self.pdfs.setdefault((root, pool), len(self.pdfs))

    def transition_id(self, phone: int, state: int, pdf: int, stays: bool) -> int:
        ours, position = divmod(self.phones.marked_of[phone], POSITIONS)
        is_last = state == len(self.topology[phone]) - 2
        root = (ours - 1) * STATES_PER_PHONE + (0 if state == 0 else 2 if is_last else 1)
        return 1 + self.pdf(root, (pdf,)) * IDS_PER_PDF + 2 * position + STAY * stays

    def branch(self, whole: Node, root: int) -> Node | Pool:
        phone, place = divmod(root + STATES_PER_PHONE, STATES_PER_PHONE)
        centres = self.phones.kaldi_of.reshape(-1, POSITIONS)[phone].tolist()
        states = [state.pdf_class for state in self.topology[centres[0]][:-1]]
        classes = frozenset((states[:1], states[1:-1] or states[:1], states[-1:])[place])
        node = narrowed(whole, {CENTRE: frozenset(centres), PDF_CLASS: classes})
        if node is None:
            raise ValueError
        return tuple(sorted(set(leaves(node)))) if len(classes) > 1 else node

    def tree(self, whole: Node) -> Tree:
        roots = range((len(self.phones.names) - 1) * STATES_PER_PHONE)
        queue, rows = [(root, self.branch(whole, root)) for root in roots], []
        for root, node in queue:
            if isinstance(node, Question):
                yes = np.isin(self.phones.kaldi_of, list(node.yes_values))
                rows.append((node.about, yes, len(queue)))
                queue += [(root, node.no), (root, node.yes)]
            else:
                pdf = self.pdf(root, node if isinstance(node, tuple) else tuple(leaves(node)))
                rows.append((LEAF, np.zeros(len(self.phones.kaldi_of), bool), pdf))
        asks_about, yes_phones, child = map(np.array, zip(*rows, strict=True))
        return Tree(asks_about, yes_phones, child, np.array([root for root, _ in self.pdfs]))


def convert(transitions: Transitions, tree: Node, phones: PhoneMap) -> Conversion:
    """Raises ValueError if the tree is not the model's."""
    converter, table = _Converter(transitions, phones), transitions.by_id
    if set(leaves(tree)) != set(table["pdf"][1:].tolist()):
        raise ValueError
    rows = table[["phone", "state", "pdf", "stays"]][1:].tolist()
    ids = np.array([0, *(converter.transition_id(*row) for row in rows)], np.int32)
    our_tree, pools = converter.tree(tree), [pool for _, pool in converter.pdfs]
    loops = table[table["stays"]]
    chances = [loops["probability"][np.isin(loops["pdf"], pool)] for pool in pools]
    staying = np.array([c.mean() if len(c) else INITIAL_LOOP_PROBABILITY for c in chances])
    states = np.array([0] + [STATES_PER_PHONE] * (len(phones.names) - 1))
    return Conversion(Hmm(states, our_tree, staying.clip(0.01, 0.99)), pools, ids)
