"""Linear interpolation of language models, and perplexity."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.special import logsumexp, softmax

from hybrid.arrays import Bools, Floats
from hybrid.lang.language_model import LanguageModel, Sentences, with_ends
from hybrid.lang.lexicon import UNKNOWN
from hybrid.lang.ngrams import NEVER, ROOT, Ngrams, Table
from hybrid.lang.spelling import Speller
from hybrid.lm.normalising import normalised

EM_STEPS, EM_TOLERANCE = 1000, 1e-6
LEAST_WEIGHT = 1e-4
"""A fitted weight of 0 would rule out the words that only its model has."""


@dataclass(frozen=True)
class Scored:
    """Each word and sentence end of a text, under several models."""

    scores: Floats
    """(models, words): natural logs. A word that a model lacks is scored as its `<unk>`."""
    known: Bools
    """(models, words)"""

    @classmethod
    def of(cls, models: Sequence[LanguageModel], sentences: Sentences, any_case: bool) -> "Scored":
        scores, known = [], []
        for model in models:
            spell = Speller(model.words).word if any_case else str
            spelt = [list(map(spell, sentence)) for sentence in sentences]
            scores.append(model.word_log_probabilities(spelt))
            known.append([word != UNKNOWN and word in model.numbers for word in with_ends(spelt)])
        return cls(np.array(scores), np.array(known))

    def known_to_all(self) -> Floats:
        return self.scores[:, self.known.all(axis=0)]

    def known_to_any(self) -> Floats:
        """A model gives nothing to a word that it lacks, as in `interpolated`."""
        return np.where(self.known, self.scores, -np.inf)[:, self.known.any(axis=0)]


def perplexity(scores: Floats) -> float:
    return float(np.exp(-scores.mean()))


def mixed(scores: Floats, weights: Floats) -> Floats:
    """From natural logs (models, words) to those of their weighted mean (words,)."""
    return logsumexp(scores, axis=0, b=weights[:, None])


def fitted_weights(scores: Floats) -> Floats:
    """Those that make the words likeliest, by expectation-maximisation."""
    likelihoods, weights = softmax(scores, axis=0), np.full(len(scores), 1 / len(scores))
    for _ in range(EM_STEPS):
        old, weights = weights, weights * (likelihoods / (weights @ likelihoods)).mean(axis=1)
        if abs(weights - old).max() < EM_TOLERANCE:
            break
    weights = weights.clip(LEAST_WEIGHT)
    return weights / weights.sum()


def _union(models: Sequence[Ngrams]) -> Ngrams:
    words = list(dict.fromkeys(chain.from_iterable(model.words for model in models)))
    numbers = {word: number for number, word in enumerate(words)}
    each = [model.tables(np.array([numbers[w] for w in model.words], "i4")) for model in models]
    by_order = (
        [tables[n] for tables in each if n < len(tables)] for n in range(max(map(len, each)))
    )
    joined = [Table(*map(np.concatenate, zip(*tables, strict=True))) for tables in by_order]
    return Ngrams.from_tables(words, joined)


def _probabilities(model: Ngrams, union: Ngrams) -> Floats:
    """What `model` gives to each node of `union`."""
    numbers = model.word_ids(union.words)
    scores, states = np.zeros(len(union.word)), np.full(len(union.word), ROOT, np.int32)
    for level in union.levels:
        before, words = states[union.history[level]], numbers[union.word[level]]
        scores[level], states[level] = model.advance(before, words)
    return 10**scores * np.array([word in model.numbers for word in union.words])[union.word]


def interpolated(models: Sequence[Ngrams], weights: Floats) -> Ngrams:
    """One back-off model. It is exact for the n-grams that any of the models lists."""
    union = _union(models)
    total = sum(w * _probabilities(model, union) for model, w in zip(models, weights, strict=True))
    union.probability[:] = np.log10(np.maximum(total, 10**NEVER))
    return normalised(union)
