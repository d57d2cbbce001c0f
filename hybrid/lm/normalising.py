"""Back-off weights that make every history's probabilities sum to 1."""

from dataclasses import replace

import numpy as np

from hybrid.arrays import Floats
from hybrid.lang.language_model import START
from hybrid.lang.ngrams import NEVER, Ngrams

LEAST_MASS = 1e-6
"""Less than this is lost in the rounding of an ARPA file."""


def mass_left(ngrams: Ngrams, level: slice, probabilities: Floats) -> Floats:
    """For each node before `level`: 1 less the `probabilities` of its n-grams there."""
    return 1 - np.bincount(ngrams.history[level], probabilities, level.start).astype(float)


def normalised(ngrams: Ngrams) -> Ngrams:
    """Listed probabilities are scaled only where no back-off weight could make up the sum."""
    never = ngrams.word == ngrams.numbers[START]
    probability = np.where(never, np.float32(NEVER), ngrams.probability)
    ngrams = replace(ngrams, probability=probability, backoff=np.zeros_like(probability))
    unigrams, *longer = ngrams.levels
    probability[unigrams] -= np.log10(np.sum(10.0 ** probability[unigrams].astype(float)))
    for below, level in zip(ngrams.levels, longer, strict=False):
        own = 10.0 ** probability[level].astype(float)
        left = mass_left(ngrams, level, own)
        room = mass_left(ngrams, level, 10 ** ngrams.lower_order(level))
        full = (left < LEAST_MASS) | (room < LEAST_MASS)
        total = np.where(full, 1 - left, 1)
        probability[level] -= np.log10(total[ngrams.history[level]])
        weights = np.where(full, LEAST_MASS, left) / np.where(full, 1, room)
        ngrams.backoff[below] = np.log10(weights[below])
    # A copy, since the scorer chose its states before there were weights.
    return replace(ngrams, probability=np.maximum(probability, NEVER))
