"""Growing the decision tree from aligned frames, by likelihood (Young, Odell and Woodland)."""

import heapq
from dataclasses import dataclass
from functools import reduce

import numpy as np

from hybrid.arrays import Bools, Floats, Ints, kernel, owners, ranks
from hybrid.features.utterances import Utterances
from hybrid.hmm.model import Hmm
from hybrid.hmm.phones import FIRST_SPEECH_PHONE, POSITIONS
from hybrid.hmm.questions import find_questions
from hybrid.hmm.tree import LEAF, RIGHT, Tree
from hybrid.parallel import map_shards
from hybrid.settings import GmmOptions

LEAF_PENALTY = 2
"""Times the Bayesian information criterion's, which takes a speaker's frames to be independent.

The triphones of a large corpus pay only the criterion's own.
"""
SPEAKER_GROUPS = 32
"""Speakers are tallied in this many groups, which is enough to tell a few from many."""


@dataclass(frozen=True)
class Events:
    """Each state seen in each context."""

    roots: Ints
    triphones: Ints
    sums: Floats
    """(events, ...): count, sums of x, sums of x², then the count of each group of speakers."""


@kernel
def _add_frames(frames: Floats, events: Ints, groups: Ints, weights: Floats, sums: Floats) -> None:
    dim = frames.shape[1]
    for t in range(len(frames)):
        if events[t] >= 0:
            row = sums[events[t]]
            row[0] += weights[t]
            for d in range(dim):
                row[1 + d] += weights[t] * frames[t, d]
                row[1 + dim + d] += weights[t] * frames[t, d] ** 2
            row[1 + 2 * dim + groups[t]] += weights[t]


def gather_events(hmm: Hmm, alignment: Ints, features: Utterances, weights: Floats) -> Events:
    """The alignment alone lists the events. Then the frames are added, a shard at a time."""
    shards = [shard for shard in features.shards() if alignment[features.span(shard)].any()]
    shape = hmm.first_root[-1], *[len(hmm.states_per_phone) * POSITIONS] * 3
    width = 1 + 2 * features.dim + SPEAKER_GROUPS

    def find(shard: range) -> tuple[Ints, Ints]:
        """The keys of its events, and the place among them of each frame's, or -1."""
        ids = alignment[features.span(shard)]
        triphones, index = hmm.triphones_in(ids, features.bounds_within(shard))
        aligned, places = ids > 0, np.full(len(ids), -1)
        roots = hmm.tree.root_of_pdf[hmm.pdf_of[ids[aligned]]]
        keys = np.ravel_multi_index((roots, *triphones[index[aligned]].T), shape)
        found, places[aligned] = np.unique(keys, return_inverse=True)
        return found, places

    def add_up(shard: range) -> tuple[Ints, Floats]:
        (found, places), span = find(shard), features.span(shard)
        groups = features.speakers[shard].repeat(features.lengths[shard]) % SPEAKER_GROUPS
        own = np.zeros((len(found), width))
        _add_frames(features.frames[span], places, groups, weights[span], own)
        return np.searchsorted(keys, found), own

    keys = reduce(np.union1d, (found for found, _ in map_shards(find, shards, afar=True)))
    sums = np.zeros((len(keys), width))
    for rows, own in map_shards(add_up, shards, afar=True):
        sums[rows] += own
    roots, *phones = np.unravel_index(keys, shape)
    return Events(roots, np.column_stack(phones), sums)


@kernel
def _fit(sums: Floats, floor: Floats, min_frames: float, min_speakers: float) -> float:
    """The log-likelihood of a would-be leaf under one Gaussian; minus infinity if it is too small.

    Speakers are counted as (Σn)² / Σn², so that a voice with a few frames counts for little.
    """
    count, dim = sums[0], len(floor)
    squares = 0.0
    for frames in sums[1 + 2 * dim :]:
        squares += frames**2
    if count < min_frames or count**2 < min_speakers * squares:
        return -np.inf
    determinant = 1.0
    for d in range(dim):
        variance = sums[1 + dim + d] / count - (sums[1 + d] / count) ** 2
        determinant *= max(variance / floor[d], 1.0) / 16
    return -0.5 * count * np.log(determinant)


@kernel
def _score_questions(
    phones: Ints, by_phone: Floats, questions: Bools, limits: tuple[Floats, float, float],
    sides: Floats, fits: Floats,
) -> None:  # fmt: skip
    """Fills `fits` (questions,) with the likelihood of both `sides` of each question."""
    for q in range(len(questions)):
        sides[:] = 0
        for i in range(len(phones)):
            side = sides[int(questions[q, phones[i]])]
            for d in range(len(side)):
                side[d] += by_phone[i, d]
        fits[q] = _fit(sides[0], *limits) + _fit(sides[1], *limits)


@dataclass(frozen=True)
class _Splitter:
    events: Events
    questions: Bools
    floor: Floats
    min_frames: float
    min_speakers: float

    def best(self, members: Ints) -> tuple[float, int, int]:
        """The gain of the best split of these events, what it asks about, and the question."""
        sums = self.events.sums[members]
        total = sums.sum(axis=0)
        if total[0] < 2 * self.min_frames:
            return -np.inf, 0, 0
        limits = self.floor, self.min_frames, self.min_speakers
        fits, sides = np.empty((3, len(self.questions))), np.empty((2, len(total)))
        for place, contexts in enumerate(self.events.triphones[members].T):
            phones = np.unique(contexts)
            by_phone = (phones[:, None] == contexts) @ sums
            _score_questions(phones, by_phone, self.questions, limits, sides, fits[place])
        place, question = divmod(int(fits.argmax()), len(self.questions))
        return fits[place, question] - _fit(total, self.floor, 0.0, 0.0), place, question


def _splitter(hmm: Hmm, events: Events, dim: int, options: GmmOptions) -> _Splitter:
    total = events.sums.sum(axis=0)
    mean, square = total[1 : 1 + 2 * dim].reshape(2, dim) / total[0]
    floor = np.maximum(options.variance_floor * (square - mean**2), 1e-10)
    sizes = hmm.states_per_phone
    moments = np.zeros((sizes.max(), len(sizes), 1 + 2 * dim))
    where = ranks(sizes)[events.roots], owners(sizes)[events.roots]
    np.add.at(moments, where, events.sums[:, : 1 + 2 * dim])
    speakers = total[0] ** 2 / (total[1 + 2 * dim :] ** 2).sum()
    min_speakers = min(options.leaf_speakers, 0.5 * speakers)
    questions = find_questions(moments, floor)
    return _Splitter(events, questions, floor, float(options.leaf_frames), min_speakers)


def tie_states(
    hmm: Hmm, alignment: Ints, features: Utterances, weights: Floats, options: GmmOptions,
    looks_right: bool = True,
) -> Hmm:  # fmt: skip
    """Triphones, or left biphones. It takes the best split anywhere, until none pays its way."""
    events = gather_events(hmm, alignment, features, weights)
    events.triphones[:, RIGHT] *= looks_right
    splitter = _splitter(hmm, events, features.dim, options)
    # The criterion charges ½ log(frames) for each of a leaf's 2 dim parameters.
    penalty = 1 if features.is_large and looks_right else LEAF_PENALTY
    least_gain = penalty * features.dim * np.log(events.sums[:, 0].sum())
    roots: list[int] = []
    members: list[Ints] = []
    candidates: list[tuple[float, int, int, int]] = []

    def add_node(root: int, its_events: Ints) -> None:
        if root >= hmm.first_root[FIRST_SPEECH_PHONE]:
            gain, place, question = splitter.best(its_events)
            if gain > least_gain:
                heapq.heappush(candidates, (-gain, len(roots), place, question))
        roots.append(root)
        members.append(its_events)

    for root in range(hmm.first_root[-1]):
        add_node(root, np.flatnonzero(events.roots == root))
    splits: list[tuple[int, int, int, int]] = []
    while candidates and len(roots) - len(splits) < (options.leaves or np.inf):
        _, node, place, question = heapq.heappop(candidates)
        splits.append((node, place, question, len(roots)))
        yes = splitter.questions[question, events.triphones[members[node], place]]
        add_node(roots[node], members[node][~yes])
        add_node(roots[node], members[node][yes])

    asks_about, child = np.full(len(roots), LEAF), np.zeros(len(roots), int)
    yes_phones = np.zeros((len(roots), splitter.questions.shape[1]), bool)
    for node, place, question, no_child in splits:
        asks_about[node], child[node] = place, no_child
        yes_phones[node] = splitter.questions[question]
    leaves = np.flatnonzero(asks_about == LEAF)
    child[leaves] = np.arange(len(leaves))
    tree = Tree(asks_about, yes_phones, child, np.array(roots)[leaves])
    return Hmm.with_tree(hmm.states_per_phone, tree)


def converted(alignment: Ints, features: Utterances, source: Hmm, target: Hmm) -> Ints:
    """As `Hmm.converted`, a shard at a time."""

    def convert(shard: range) -> Ints:
        own = alignment[features.span(shard)]
        return target.converted(own, features.bounds_within(shard), source) if own.any() else own

    return np.concatenate(list(map_shards(convert, features.shards(), afar=True)))
