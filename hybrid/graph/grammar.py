"""G: an n-gram model or a grammar as an acceptor of words."""

from math import log

import numpy as np

from hybrid.graph.fst import EPSILON, Fst, final_costs, make_arcs
from hybrid.lang.acceptor import Acceptor, Label
from hybrid.lang.ngrams import NEVER, Ngrams

COST_PER_LOG10 = -log(10)


def ngram_fst(ngrams: Ngrams, word_ids: dict[str, int], backoff_label: int) -> Fst:
    """A state for each history. Words that `word_ids` lacks are left out.

    Back-off arcs read `backoff_label` (Kaldi's #0) rather than epsilon, to keep G deterministic.
    """
    scorer = ngrams.scorer
    histories = np.flatnonzero(scorer.state == np.arange(len(scorer.state)))
    state = np.searchsorted(histories, scorer.state)
    cost, source = COST_PER_LOG10 * ngrams.probability[1:], state[ngrams.history[1:]]

    label = np.array([word_ids.get(word, EPSILON) for word in ngrams.words])[ngrams.word[1:]]
    said = (label != EPSILON) & (ngrams.probability[1:] > NEVER)
    words = make_arcs(label[said], label[said], cost[said], state[1:][said])

    left = histories[1:][ngrams.backoff[histories[1:]] > NEVER]
    weights = COST_PER_LOG10 * ngrams.backoff[left]
    backoffs = make_arcs(backoff_label, EPSILON, weights, state[scorer.shorter[left]])

    final, ends = np.full(len(histories), np.inf), ngrams.word[1:] == scorer.end
    final[source[ends]] = cost[ends]
    sources, arcs = np.concatenate([source[said], state[left]]), np.concatenate([words, backoffs])
    return Fst.from_arcs(int(state[scorer.start]), final, sources, arcs)


def acceptor_fst(acceptor: Acceptor) -> tuple[Fst, list[Label]]:
    """G, and its labels by their numbers."""
    numbers: dict[Label, int] = {"<eps>": EPSILON}
    arcs = [
        (source, number := numbers.setdefault(label, len(numbers)), number, cost, target)
        for source, leaving in enumerate(acceptor.arcs)
        for label, (target, cost) in leaving.items()
    ]
    return Fst.from_tuples(0, final_costs(len(acceptor.arcs), acceptor.final), arcs), list(numbers)
