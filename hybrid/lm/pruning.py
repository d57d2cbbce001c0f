"""Pruning by relative entropy (Stolcke)."""

import numpy as np

from hybrid.arrays import Bools, Floats
from hybrid.errors import HybridError
from hybrid.lang.language_model import END, START
from hybrid.lang.ngrams import Level, Ngrams
from hybrid.lm.normalising import LEAST_MASS, mass_left, normalised


def relative_entropies(ngrams: Ngrams) -> Floats:
    """(nodes,): between the model and the model without that one n-gram, in nats."""
    entropy, chance = np.full(len(ngrams.word), np.inf), 10.0 ** ngrams.probability.astype(float)
    chance[1 + ngrams.numbers[START]] = chance[1 + ngrams.numbers[END]]
    for level in ngrams.levels[1:]:
        history, own, lower = ngrams.history[level], chance[level], 10 ** ngrams.lower_order(level)
        left, room = (mass_left(ngrams, level, p).clip(LEAST_MASS)[history] for p in (own, lower))
        backoff = (left + own) / (room + lower)
        change = own * np.log(own / (backoff * lower)) + left * np.log(left / room / backoff)
        entropy[level] = chance[history] * np.maximum(change, 0)
        chance[level] *= chance[history]
    return entropy


def _worth(ngrams: Ngrams) -> Floats:
    """A history stays for as long as any n-gram that it starts."""
    worth = relative_entropies(ngrams)
    for level in reversed(ngrams.levels[1:]):
        np.maximum.at(worth, ngrams.history[level], worth[level].copy())
    return worth


def _only(ngrams: Ngrams, kept: Bools) -> Ngrams:
    history = (np.cumsum(kept, dtype=np.int32) - 1)[ngrams.history]
    levels = (
        Level(history[nodes], ngrams.word[nodes], ngrams.probability[nodes], ngrams.backoff[nodes])
        for nodes in (level.start + np.flatnonzero(kept[level]) for level in ngrams.levels)
    )
    return normalised(Ngrams.from_levels(ngrams.words, levels))


def by_threshold(ngrams: Ngrams, threshold: float) -> Ngrams:
    """Drops each n-gram whose loss alone would raise the perplexity by less than this share."""
    return _only(ngrams, _worth(ngrams) >= np.log1p(threshold))


def to_size(ngrams: Ngrams, size: int) -> Ngrams:
    if size < len(ngrams.words):
        raise HybridError(f"all 1-grams stay, so the size must be at least {len(ngrams.words)}")
    kept = np.zeros(len(ngrams.word), bool)
    kept[np.argsort(-_worth(ngrams), kind="stable")[: 1 + size]] = True  # ties favour histories
    return _only(ngrams, kept)
