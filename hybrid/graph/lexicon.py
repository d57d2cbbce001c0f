"""L: a transducer from marked phones to words, with optional silence."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf, log

from hybrid.graph.fst import EPSILON, ArcTuple, Fst, final_costs
from hybrid.hmm.phones import MARKED_SILENCE, POSITIONS, mark
from hybrid.lang.lexicon import Lexicon


def _pause_costs(probability: float) -> tuple[float, float]:
    return -log(1 - probability), -log(probability) if probability else inf


@dataclass(frozen=True)
class Pronouncer:
    """A lexicon in the numbers and costs that graphs use."""

    lexicon: Lexicon
    phones: list[str]
    silence_probability: float
    pauses: dict[str, float] = field(default_factory=dict)
    """If learnt: the probability of a pause after each word, and under "" after any other."""

    @cached_property
    def _phone_ids(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.phones)}

    @property
    def pause_costs(self) -> tuple[float, float]:
        """Of going straight on to the next word, and of pausing."""
        return _pause_costs(self.silence_probability)

    def costs_after(self, word: str) -> tuple[float, float]:
        """As `pause_costs`, for a certain word."""
        pause = self.pauses.get(word) or self.pauses.get("") or self.silence_probability
        return _pause_costs(pause)

    def variants(self, word: str) -> list[tuple[tuple[int, ...], float]]:
        """The marked phones and the cost of each way to say `word`."""
        return [
            (mark([self._phone_ids[phone] for phone in said]), -log(probability))
            for said, probability in self.lexicon[word].items()
        ]

    def likeliest(self, word: str) -> tuple[int, ...]:
        return min(self.variants(word), key=lambda way: way[1])[0]


def lexicon_fst(
    pronouncer: Pronouncer, word_ids: dict[str, int], silent_labels: Sequence[int]
) -> tuple[Fst, list[int]]:
    """L, and its disambiguation symbols, which are numbered after the marked phones.

    The first symbols let through G's `silent_labels`, such as that of back-off, and the others tell
    homophones apart. Marks of position already keep one word from being the prefix of another.
    """
    first_symbol = len(pronouncer.phones) * POSITIONS
    passing = list(enumerate(silent_labels, first_symbol))
    last_silent = first_symbol + len(passing) - 1
    start, between_words, pause = range(3)
    go_on_cost, pause_cost = pronouncer.pause_costs
    arcs: list[ArcTuple] = [
        (start, EPSILON, EPSILON, go_on_cost, between_words),
        (start, MARKED_SILENCE, EPSILON, pause_cost, between_words),
        (pause, MARKED_SILENCE, EPSILON, 0, between_words),
        *((between_words, symbol, label, 0, between_words) for symbol, label in passing),
    ]
    entries = [(w, *variant) for w in word_ids for variant in pronouncer.variants(w)]
    homophones = Counter([(MARKED_SILENCE,), *(said for _, said, _ in entries)])
    used: Counter[tuple[int, ...]] = Counter()
    states = 3
    for name, said, cost in entries:
        word, (go_on_cost, pause_cost) = word_ids[name], pronouncer.costs_after(name)
        used[said] += 1
        *leading, last = (*said, last_silent + used[said]) if homophones[said] > 1 else said
        source = between_words
        for label in leading:
            arcs.append((source, label, word, cost, states))
            source, states, word, cost = states, states + 1, EPSILON, 0
        arcs.append((source, last, word, cost + go_on_cost, between_words))
        arcs.append((source, last, word, cost + pause_cost, pause))
    symbols = list(range(first_symbol, last_silent + max(homophones.values()) + 1))
    possible = (arc for arc in arcs if arc[3] < inf)
    return Fst.from_tuples(start, final_costs(states, {between_words: 0}), possible), symbols
