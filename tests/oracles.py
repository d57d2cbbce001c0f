"""Slow, obvious versions of what the package does fast."""

import itertools
import math

from hybrid.hmm.phones import MARKED_SILENCE, POSITIONS
from hybrid.hmm.tree import LEAF


def exact_viterbi(fst, pdf_of, log_likelihoods, weights, start=None):
    """The cost, transition ids and words of the best complete path, with no pruning."""

    def arcs(state):
        return fst.arcs[fst.first_arc[state] : fst.first_arc[state + 1]].tolist()

    def extend(paths, path, arc, acoustic_cost):
        (cost, ids, words), (label, word, arc_cost, target) = path, arc
        cost += arc_cost + acoustic_cost + weights.word_penalty * bool(word)
        if better := cost < paths.get(target, (math.inf,))[0]:
            paths[target] = cost, ids + [label] * bool(label), words + [word] * bool(word)
        return better

    def close(paths):
        while any(
            extend(paths, path, arc, 0)
            for state, path in list(paths.items())
            for arc in arcs(state)
            if arc[0] == 0
        ):
            pass
        return paths

    paths = close({fst.start if start is None else start: (0.0, [], [])})
    for frame in log_likelihoods.tolist():
        following = {}
        for state, path in paths.items():
            for arc in arcs(state):
                if arc[0]:
                    extend(following, path, arc, -frame[pdf_of[arc[0]]] / weights.lm_weight)
        paths = close(following)
    ends = [(cost + float(fst.final[state]), *rest) for state, (cost, *rest) in paths.items()]
    return min(ends, default=(math.inf, [], []))


def tree_pdf(hmm, triphone, state):
    tree, node = hmm.tree, hmm.first_root[triphone[1] // POSITIONS] + state
    while tree.asks_about[node] != LEAF:
        node = tree.child[node] + tree.yes_phones[node, triphone[tree.asks_about[node]]]
    return tree.child[node]


def phone_sequence_cost(hmm, phones, log_likelihoods, lm_weight):
    """Textbook Viterbi through the HMMs of marked `phones`, with no graph."""
    padded = [MARKED_SILENCE, *phones, MARKED_SILENCE]
    pdfs = [tree_pdf(hmm, padded[i : i + 3], s) for i in range(len(phones)) for s in range(3)]
    costs = [0.0] + [math.inf] * len(pdfs)
    for frame in log_likelihoods.tolist():
        costs = [math.inf] + [
            min(
                costs[i] - 0.1 * math.log(1 - hmm.loop_probability[pdf]),
                costs[i + 1] - 0.1 * math.log(hmm.loop_probability[pdf]),
            )
            - frame[pdf] / lm_weight
            for i, pdf in enumerate(pdfs)
        ]
    return costs[-1]


def sentence_cost(hmm, pronouncer, words, log_likelihoods, lm_weight):
    """The best of every choice of pronunciations and pauses."""
    go_on, pause = pronouncer.pause_costs
    gap = [((), go_on), ((MARKED_SILENCE,), pause)]
    choices = [gap, *(choice for word in words for choice in (pronouncer.variants(word), gap))]
    best = math.inf
    for chosen in itertools.product(*choices):
        phones = [phone for said, _ in chosen for phone in said]
        if 3 * len(phones) <= len(log_likelihoods):
            cost = phone_sequence_cost(hmm, phones, log_likelihoods, lm_weight)
            best = min(best, cost + sum(cost for _, cost in chosen))
    return best


def log10_probability(ngrams, history, word):
    if (*history, word) in ngrams:
        return ngrams[(*history, word)][0]
    return ngrams.get(history, (0, 0))[1] + log10_probability(ngrams, history[1:], word)
