"""The back-off rule, as kernels: from a state and a word to a probability and the next state."""

from math import log
from typing import NamedTuple

from hybrid.arrays import Floats, Ints, kernel
from hybrid.lang.ngrams import NEVER, ROOT

LN10 = log(10)


class Scorer(NamedTuple):
    """What `advance` reads. The arrays are indexed by the nodes of `Ngrams`, as states are."""

    start: int
    """The state at the start of a sentence."""
    end: int
    """The word that ends one."""
    first_child: Ints
    word: Ints
    probability: Floats
    backoff: Floats
    shorter: Ints
    state: Ints


@kernel
def _child(first_child: Ints, words: Ints, node: int, word: int) -> int:
    """The n-gram that adds `word` to `node`, or else the root."""
    if node == ROOT:
        return word + 1
    low, high = first_child[node], first_child[node + 1]
    while low < high:
        middle = (low + high) // 2
        if words[middle] < word:
            low = middle + 1
        elif words[middle] > word:
            high = middle
        else:
            return middle
    return ROOT


@kernel
def link_shorter(first_child: Ints, history: Ints, words: Ints, shorter: Ints) -> None:
    """Fills in each node's longest proper suffix, as Aho and Corasick's failure links."""
    for node in range(first_child[1], len(words)):
        context = history[node]
        while shorter[node] == ROOT:
            context = shorter[context]
            shorter[node] = _child(first_child, words, context, words[node])


@kernel
def advance(scorer: Scorer, state: int, word: int) -> tuple[float, int]:
    """The natural log of the probability of `word` in `state`, and the state after it."""
    if word < 0:
        return LN10 * NEVER, ROOT
    weight = 0.0
    while True:
        node = _child(scorer.first_child, scorer.word, state, word)
        if node != ROOT:
            return LN10 * (weight + scorer.probability[node]), scorer.state[node]
        weight += scorer.backoff[state]
        state = scorer.shorter[state]


@kernel
def advance_each(scorer: Scorer, states: Ints, words: Ints, scores: Floats, after: Ints) -> None:
    for n in range(len(words)):
        scores[n], after[n] = advance(scorer, states[n], words[n])


@kernel
def score_text(scorer: Scorer, words: Ints, scores: Floats) -> None:
    """Of sentences that follow one another, each with its end."""
    state = scorer.start
    for n in range(len(words)):
        scores[n], after = advance(scorer, state, words[n])
        state = scorer.start if words[n] == scorer.end else after
