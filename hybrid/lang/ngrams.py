"""A back-off n-gram model, as a trie on arrays.

A *node* is an n-gram. Node 0 is the empty one, node `w + 1` is the word numbered `w`, and the rest
follow by order, then by history, then by last word. A *state* is a node that matters as a history.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hybrid.arrays import Floats, Ints, bounds_of
from hybrid.lang.language_model import END, START, LanguageModel, Sentences, with_ends

if TYPE_CHECKING:
    from hybrid.lang.backoff import Scorer

NEVER = -99.0
ROOT = 0


class Table(NamedTuple):
    """N-grams of one order, in any sequence."""

    words: Ints
    """(n-grams, order)"""
    probability: Floats
    backoff: Floats


class Level(NamedTuple):
    """The nodes of one order."""

    history: Ints
    word: Ints
    probability: Floats
    backoff: Floats


@dataclass(frozen=True, eq=False)
class Ngrams(LanguageModel):
    words: list[str]
    sizes: list[int]
    """How many 1-grams there are, how many 2-grams, and so on."""
    history: Ints
    """(nodes,): the n-gram without its last word."""
    word: Ints
    probability: Floats
    """In log10, as are the back-off weights."""
    backoff: Floats

    @classmethod
    def from_levels(cls, words: list[str], levels: Iterable[Level]) -> "Ngrams":
        kept = [level for level in levels if len(level.word)]
        history, word, probability, backoff = (
            np.concatenate([[0], *column], dtype=kind)
            for column, kind in zip(zip(*kept, strict=True), ("i4", "i4", "f4", "f4"), strict=True)
        )
        backoff[-len(kept[-1].word) :] = 0
        return cls(words, [len(level.word) for level in kept], history, word, probability, backoff)

    @classmethod
    def from_tables(cls, words: list[str], tables: Sequence[Table]) -> "Ngrams":
        """From a table for each order. Of an n-gram that is listed twice, the likelier counts.

        Pruning can drop an n-gram that starts a longer one. It returns, as backing off scores it.
        """
        ngrams = cls.from_levels(words, _levels(len(words), tables))
        for order, level in enumerate(ngrams.levels, 1):
            if len(absent := level.start + np.flatnonzero(np.isnan(ngrams.probability[level]))):
                weight = ngrams.backoff[ngrams.history[absent]]
                filled = weight + ngrams.lower_order(absent) if order > 1 else NEVER
                ngrams.probability[absent] = np.maximum(filled, NEVER)
        return ngrams

    def __len__(self) -> int:
        return sum(self.sizes)

    @property
    def levels(self) -> list[slice]:
        """The nodes of each order."""
        return [slice(*ends) for ends in pairwise((1 + bounds_of(self.sizes)).tolist())]

    def table(self, order: int, nodes: slice | None = None) -> Table:
        """All the n-grams of an order, or some `nodes` of it."""
        nodes = nodes or self.levels[order - 1]
        rows, node = np.empty((nodes.stop - nodes.start, order), np.int32), np.r_[nodes]
        for column in reversed(range(order)):
            rows[:, column], node = self.word[node], self.history[node]
        return Table(rows, self.probability[nodes], self.backoff[nodes])

    def tables(self, numbers: Ints) -> list[Table]:
        """With other `numbers` for the words."""
        tables = map(self.table, range(1, len(self.sizes) + 1))
        return [table._replace(words=numbers[table.words]) for table in tables]

    def renamed(self, names: dict[str, str]) -> "Ngrams":
        """Words that get the same name become one."""
        words = [names.get(word, word) for word in self.words]
        numbers = {word: number for number, word in enumerate(dict.fromkeys(words))}
        if len(numbers) == len(words):
            return replace(self, words=words)
        return self.from_tables(list(numbers), self.tables(np.array([numbers[w] for w in words])))

    def digest(self) -> str:
        digest = sha256("\n".join(self.words).encode(errors="backslashreplace"))
        for array in self.history, self.word, self.probability, self.backoff:
            digest.update(array.data)
        return digest.hexdigest()

    @cached_property
    def scorer(self) -> "Scorer":
        """For `backoff.advance`, in a kernel or in Python."""
        from hybrid.lang.backoff import Scorer, link_shorter

        children = np.bincount(self.history[1:], minlength=len(self.word))
        first_child = (1 + bounds_of(children)).astype(np.int32)
        link_shorter(first_child, self.history, self.word, shorter := np.zeros_like(self.word))
        end, state = self.numbers[END], np.arange(len(self.word), dtype=np.int32)
        matters = (children > 0) | ((self.backoff != 0) & (self.word != end))
        for level in self.levels:
            state[level] = np.where(matters[level], state[level], state[shorter[level]])
        start = int(state[self.numbers[START] + 1])
        arrays = first_child, self.word, self.probability, self.backoff, shorter, state
        return Scorer(start, end, *arrays)

    def advance(self, states: Ints, words: Ints) -> tuple[Floats, Ints]:
        """The log10 probability of each word in its state, and the state after it."""
        from hybrid.lang.backoff import LN10, advance_each

        scores, after = np.empty(len(words)), np.empty(len(words), np.int32)
        advance_each(self.scorer, states, words, scores, after)
        return scores / LN10, after

    def lower_order(self, nodes: Ints | slice) -> Floats:
        """The log10 probability of each n-gram's last word, when its first is forgotten."""
        return self.advance(self.scorer.shorter[self.history[nodes]], self.word[nodes])[0]

    def word_log_probabilities(self, sentences: Sentences) -> Floats:
        from hybrid.lang.backoff import score_text

        words = self.word_ids(with_ends(sentences))
        score_text(self.scorer, words, scores := np.empty(len(words)))
        return scores


def _distinct(keys: Ints) -> Ints:
    """As `np.unique`, whose hashing is far slower than a sort."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) != 0]


def _levels(vocabulary: int, tables: Sequence[Table]) -> Iterable[Level]:
    """With NaN as the probability of a history that no table lists."""
    prefixes, first = [np.zeros(len(table.words), np.int64) for table in tables], 1
    for n, table in enumerate(tables):
        for prefix, longer in zip(prefixes, tables[n:], strict=True):
            prefix *= vocabulary
            prefix += longer.words[:, n]
        keys = _distinct(np.concatenate(prefixes)) if n else np.arange(vocabulary)
        own, *prefixes = (np.searchsorted(keys, prefix) for prefix in prefixes)
        probability, backoff = np.full(len(keys), np.nan, "f4"), np.zeros(len(keys), "f4")
        np.fmax.at(probability, own, table.probability.astype("f4"))
        likeliest = probability[own] == table.probability.astype("f4")
        backoff[own[likeliest]] = table.backoff[likeliest]
        history, word = (part.astype(np.int32) for part in np.divmod(keys, vocabulary))
        yield Level(history, word, probability, backoff)
        for prefix in prefixes:
            prefix += first
        first += len(keys)
