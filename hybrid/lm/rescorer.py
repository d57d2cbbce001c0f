"""Rescoring: of a whole lattice by another n-gram, then of its best sentences by a network."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from hybrid.accents import composed
from hybrid.arrays import Floats, Ints, owners
from hybrid.console import warn
from hybrid.errors import HybridError, some
from hybrid.graph.fst import EPSILON
from hybrid.lang.language_model import LanguageModel, with_ends
from hybrid.lang.ngrams import NEVER, Ngrams
from hybrid.lang.spelling import Speller, is_tag
from hybrid.lm.loading import load_language_model
from hybrid.search.beam import Weights
from hybrid.search.lattice import Lattice
from hybrid.search.rescoring import Exchange, side_by_side, with_ngrams_exchanged

SENTENCES = 50
"""Those of each lattice that a neural model scores."""


@dataclass(frozen=True)
class Rescored:
    lattice: Lattice
    weights: Weights
    """Those of the system that made it."""
    gains: Floats | float = 0
    """By the arc that ends a sentence: the neural model's log probability less the n-gram's."""


@dataclass(frozen=True)
class _Speaking:
    """A language model, in the words of a graph."""

    model: LanguageModel
    spellings: list[str]
    numbers: Ints
    """Both by the graph's words. The number is -1 if the model lacks the word."""

    @classmethod
    def of(cls, model: LanguageModel, words: list[str]) -> "_Speaking":
        own = {composed(word): word for word in model.words}
        spellings = [own.get(word, word) for word in map(Speller(own).word, words)]
        numbers = np.array([model.numbers.get(word, -1) for word in spellings], np.int32)
        if isinstance(model, Ngrams):
            numbers[model.probability[numbers + 1] <= NEVER] = -1
        return cls(model, spellings, numbers)

    def scores(self, sentences: list[list[int]]) -> Floats:
        """For each word and end in turn: a log probability, or NaN if the model lacks the word."""
        spelt = [[self.spellings[word] for word in sentence] for sentence in sentences]
        known = np.array([word in self.model.numbers for word in with_ends(spelt)])
        return np.where(known, self.model.word_log_probabilities(spelt), np.nan)


def _opened(path: Path, words: list[str]) -> _Speaking:
    speaking = _Speaking.of(load_language_model(path), words)
    found = {w: n >= 0 for w, n in zip(words, speaking.numbers, strict=True) if not is_tag(w)}
    if not any(found.values()):
        raise HybridError(f"{path}: it has none of the model's words, such as {some(list(found))}")
    if lacking := [word for word, is_found in found.items() if not is_found]:
        warn(f"{path}: it lacks {len(lacking)} word(s), which keep their scores: {some(lacking)}")
    return speaking


class Rescorer:
    def __init__(self, words: list[str], ngrams: Ngrams, others: Sequence[Path]) -> None:
        """`ngrams` are in the graph of `words`. `others` has at most one of each kind."""
        self._ngrams = _Speaking(ngrams, words, ngrams.word_ids(words))
        self._exchange: Exchange | None = None
        self._neural: _Speaking | None = None
        for other in (_opened(path, words) for path in others):
            if isinstance(other.model, Ngrams):
                scorers = ngrams.scorer, other.model.scorer
                self._exchange = Exchange(*scorers, self._ngrams.numbers, other.numbers)
                self._ngrams = other
            else:
                self._neural = other

    def __call__(self, lattices: Sequence[Rescored]) -> list[Rescored]:
        """Those of one utterance, whose sentences in common the network scores only once."""
        if exchange := self._exchange:
            lattices = [
                Rescored(with_ngrams_exchanged(each.lattice, exchange, each.weights), each.weights)
                for each in lattices
            ]
        if not self._neural:
            return list(lattices)
        gains: dict[tuple[int, ...], float] = {}
        return [self._with_gains(each, gains) for each in lattices]

    def gains(self, sentences: list[list[int]]) -> Floats:
        """For each word and end in turn: the neural model's log probability less the n-gram's."""
        assert self._neural
        return np.nan_to_num(self._neural.scores(sentences) - self._ngrams.scores(sentences))

    def _with_gains(self, found: Rescored, gains: dict[tuple[int, ...], float]) -> Rescored:
        routes = list(islice(found.lattice.best_routes(found.weights), SENTENCES))
        labels = (found.lattice.arcs["word"][route] for route in routes)
        sentences = [tuple(words[words != EPSILON].tolist()) for words in labels]
        if new := [list(sentence) for sentence in sentences if sentence not in gains]:
            by_word = self.gains(new)
            totals = np.bincount(owners(np.array([len(words) + 1 for words in new])), by_word)
            gains.update(zip(map(tuple, new), totals.tolist(), strict=True))
        own = np.array([gains[sentence] for sentence in sentences])
        return Rescored(side_by_side(found.lattice, routes), found.weights, own)
