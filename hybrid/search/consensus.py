"""Lattices against sentences, by edit distance: the oracle path, confusion networks, and minimum
Bayes risk (Xu et al. 2011, "Minimum Bayes risk decoding and system combination based on a recursion
for edit distance").
"""

from dataclasses import dataclass

import numpy as np

from hybrid.arrays import Floats, Ints, Records, kernel
from hybrid.graph.fst import EPSILON
from hybrid.search.beam import Hypothesis, Weights
from hybrid.search.lattice import Lattice

NUDGE = 1e-5
"""Added to the cost of an insertion, so that a word takes an empty slot rather than none."""
MOST_ITERATIONS = 100
ERROR_COST = 1e6
"""Beside it, the cost of a path only breaks ties."""
PAIR, INSERT, SKIP = range(3)


@kernel
def _extend(
    before: Floats, word: int, slots: Ints, unit: float, after: Floats, moves: Ints
) -> None:
    """From the distances of some words to each beginning of `slots`, those with `word` added."""
    insertion = (unit + NUDGE) * (word != EPSILON)
    after[0], moves[0] = before[0] + insertion, INSERT
    for q in range(1, len(before)):
        least, move = before[q - 1] + unit * (word != slots[q - 1]), PAIR
        if before[q] + insertion < least:
            least, move = before[q] + insertion, INSERT
        if after[q - 1] + unit * (slots[q - 1] != EPSILON) < least:
            least, move = after[q - 1] + unit * (slots[q - 1] != EPSILON), SKIP
        after[q], moves[q] = least, move


@kernel
def _closest(
    arcs: Records, costs: Floats, words: Ints, distances: Floats, row: Floats, moves: Ints,
    ways: Ints,
) -> None:  # fmt: skip
    """By state and words used up: the least distance, and the last arc of that path."""
    for a in range(len(arcs)):
        _extend(distances[arcs[a].source], arcs[a].word, words, ERROR_COST, row, moves)
        least, way = distances[arcs[a].target], ways[arcs[a].target]
        for q in range(len(row)):
            if row[q] + costs[a] < least[q] - 1e-6:
                least[q], way[q] = row[q] + costs[a], a


def closest_path(lattice: Lattice, words: Ints, weights: Weights) -> Hypothesis:
    """The cheapest of the paths with the fewest errors against `words`."""
    words, shape = np.array(words, np.int64), (lattice.num_states, len(words) + 1)
    distances, ways = np.full(shape, np.inf), np.empty(shape, np.int32)
    distances[0], row, moves = ERROR_COST * np.arange(shape[1]), *_rows(words)
    _closest(lattice.arcs, lattice.costs(weights), words, distances, row, moves, ways)
    state, q, backward = lattice.num_states - 1, len(words), []
    while state:
        backward.append(a := ways[state, q])
        state, _, word = lattice.arcs[a].item()[:3]
        _extend(distances[state], word, words, ERROR_COST, row, moves)
        while moves[q] == SKIP:
            q -= 1
        q -= int(moves[q] == PAIR)
    return lattice.path(backward[::-1])


def _rows(slots: Ints) -> tuple[Floats, Ints]:
    return np.empty(len(slots) + 1), np.empty(len(slots) + 1, np.int8)


@kernel
def _expect(
    arcs: Records, shares: Floats, slots: Ints, distances: Floats, row: Floats, moves: Ints
) -> None:
    """The paper's α′: by state, the expected distance of its paths to each beginning of `slots`."""
    for a in range(len(arcs)):
        _extend(distances[arcs[a].source], arcs[a].word, slots, 1.0, row, moves[a])
        expected = distances[arcs[a].target]
        for q in range(len(row)):
            expected[q] += shares[a] * row[q]


@kernel
def _count(
    arcs: Records, shares: Floats, moves: Ints, columns: Ints, flows: Floats, counts: Floats
) -> None:
    """The paper's β′ and γ: sends all probability back along `moves`, and counts it in slots."""
    for a in range(len(arcs) - 1, -1, -1):
        arriving, leaving, skipped = flows[arcs[a].target], flows[arcs[a].source], 0.0
        for q in range(len(arriving) - 1, -1, -1):
            flow, skipped = skipped + shares[a] * arriving[q], 0.0
            if flow == 0:
                continue
            if moves[a, q] == PAIR:
                leaving[q - 1] += flow
                counts[q - 1, columns[a]] += flow
            elif moves[a, q] == INSERT:
                leaving[q] += flow
            else:
                skipped = flow
                counts[q - 1, 0] += flow


@dataclass(frozen=True)
class ConfusionNetwork:
    """A lattice aligned to a sentence: a slot for each word, and one for each gap and end."""

    slots: Ints
    """(slots,): the sentence, with epsilon in the even places."""
    vocabulary: Ints
    """Epsilon and the lattice's words, in order."""
    posteriors: Floats
    """(slots, vocabulary). Each row adds up to 1."""
    risk: float
    """The expected number of word errors in the sentence, or a little more."""

    @classmethod
    def around(cls, lattice: Lattice, words: Ints, weights: Weights) -> "ConfusionNetwork":
        arcs, shares, slots = (
            lattice.arcs,
            lattice.shares(weights),
            np.zeros(2 * len(words) + 1, int),
        )
        slots[1::2] = words
        distances, flows = np.zeros((2, lattice.num_states, len(slots) + 1))
        distances[0, 1:], flows[-1, -1] = np.cumsum(slots != EPSILON), 1
        moves = np.empty((len(arcs), len(slots) + 1), np.int8)
        _expect(arcs, shares, slots, distances, np.empty(len(slots) + 1), moves)
        vocabulary = np.unique(np.concatenate([arcs["word"], slots]))
        counts = np.zeros((len(slots), len(vocabulary)))
        _count(arcs, shares, moves, np.searchsorted(vocabulary, arcs["word"]), flows, counts)
        counts[:, 0] += np.cumsum(flows[0, :0:-1])[::-1]
        return cls(slots, vocabulary, counts.clip(0, 1), float(distances[-1, -1]))

    @classmethod
    def of_least_risk(cls, lattice: Lattice, weights: Weights) -> "ConfusionNetwork":
        """Starts from the best path, and takes the likeliest of each slot until none changes."""
        words = lattice.best_path(weights).words
        for _ in range(MOST_ITERATIONS):
            network = cls.around(lattice, words, weights)
            is_bettered = network.posteriors.max(axis=1) > network._own + 1e-6
            if not is_bettered.any():
                break
            likeliest = network.vocabulary[network.posteriors.argmax(axis=1)]
            slots = np.where(is_bettered, likeliest, network.slots)
            words = slots[slots != EPSILON]
        return network

    @property
    def _own(self) -> Floats:
        return self.posteriors[range(len(self.slots)), np.searchsorted(self.vocabulary, self.slots)]

    @property
    def words(self) -> Ints:
        return self.slots[1::2]

    @property
    def confidences(self) -> Floats:
        """By word."""
        return self._own[1::2]

    def rivals(self, place: int, least: float) -> list[tuple[int, float]]:
        """What else has a posterior of `least` where the word at `place` is, likeliest first."""
        row = self.posteriors[2 * place + 1]
        others = np.flatnonzero((row >= least) & (self.vocabulary != self.words[place]))
        return [
            (int(self.vocabulary[k]), float(row[k])) for k in sorted(others, key=lambda k: -row[k])
        ]


def least_risk_path(lattice: Lattice, weights: Weights) -> Hypothesis:
    """The path nearest to the words of least risk. Unlike them, it is sure to be in the grammar."""
    if len(lattice.arcs) < lattice.num_states:
        return lattice.best_path(weights)
    return closest_path(lattice, ConfusionNetwork.of_least_risk(lattice, weights).words, weights)
