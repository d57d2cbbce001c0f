"""G: an n-gram model or a grammar as an acceptor of words."""

from collections.abc import Iterator
from math import log

from hybrid.graph.fst import EPSILON, ArcTuple, Fst, final_costs
from hybrid.lang.acceptor import Acceptor, Label
from hybrid.lang.arpa import END, NEVER, START, Ngram, Ngrams

COST_PER_LOG10 = -log(10)


def _backed_off(ngrams: Ngrams, words: Ngram) -> float:
    """The log10 probability of the last of `words` after the others."""
    weight = 0.0
    while words and words not in ngrams:
        weight, words = weight + ngrams.get(words[:-1], (0, 0))[1], words[1:]
    return weight + ngrams[words][0] if words else NEVER


def _with_histories(ngrams: Ngrams) -> Ngrams:
    """Pruning can drop an n-gram that starts a longer one, which no arc would then lead to."""
    absent: Ngrams = {}
    for words in ngrams:
        while (words := words[:-1]) and words not in ngrams:
            absent[words] = _backed_off(ngrams, words), 0.0
    return ngrams | absent if absent else ngrams


def ngram_fst(ngrams: Ngrams, word_ids: dict[str, int], backoff_label: int) -> Fst:
    """A state for each history. Words that `word_ids` lacks are left out.

    Back-off arcs read `backoff_label` (Kaldi's #0) rather than epsilon, to keep G deterministic.
    """
    ngrams = _with_histories(ngrams)
    states: dict[Ngram, int] = {(): 0}
    order = max(map(len, ngrams))
    for words, (_, backoff) in ngrams.items():
        states.setdefault(words[:-1], len(states))
        if backoff and len(words) < order and words[-1] != END:
            states.setdefault(words, len(states))

    def state_after(words: Ngram) -> int:
        while words not in states:
            words = words[1:]
        return states[words]

    def arcs() -> Iterator[ArcTuple]:
        for words, (probability, _) in ngrams.items():
            if (word := word_ids.get(words[-1])) and probability > NEVER:
                cost = COST_PER_LOG10 * probability
                yield states[words[:-1]], word, word, cost, state_after(words)
        for history, state in states.items():
            if history and (backoff := ngrams.get(history, (0, 0))[1]) > NEVER:
                cost = COST_PER_LOG10 * backoff
                yield state, backoff_label, EPSILON, cost, state_after(history[1:])

    ends = {states[w[:-1]]: COST_PER_LOG10 * p for w, (p, _) in ngrams.items() if w[-1] == END}
    return Fst.from_tuples(state_after((START,)), final_costs(len(states), ends), arcs())


def acceptor_fst(acceptor: Acceptor) -> tuple[Fst, list[Label]]:
    """G, and its labels by their numbers."""
    numbers: dict[Label, int] = {"<eps>": EPSILON}
    arcs = [
        (source, number := numbers.setdefault(label, len(numbers)), number, cost, target)
        for source, leaving in enumerate(acceptor.arcs)
        for label, (target, cost) in leaving.items()
    ]
    return Fst.from_tuples(0, final_costs(len(acceptor.arcs), acceptor.final), arcs), list(numbers)
