"""Interpolated, modified Kneser-Ney estimation (Chen and Goodman)."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from hybrid.arrays import Floats, Ints
from hybrid.lang.language_model import END, START, Sentences, with_ends
from hybrid.lang.ngrams import NEVER, Level, Ngrams

FALLBACK_DISCOUNTS = np.array([0, 0.5, 1, 1.5])


class Counts(NamedTuple):
    """The n-grams of one order. `history` and `suffix` are places in the order below."""

    history: Ints
    word: Ints
    suffix: Ints
    times: Ints


def _count(text: Ints, vocabulary: int, start: int, order: int) -> Iterator[Counts]:
    """`text` has a `start` before each sentence."""
    predicted, blank = text != start, np.zeros(vocabulary, np.int32)
    seen = np.bincount(text[predicted], minlength=vocabulary)
    yield Counts(blank, np.arange(vocabulary, dtype=np.int32), blank, seen)
    ending = text  # the n-gram that ends at each place, or -1 too early in a sentence
    for _ in range(1, order):
        fits = predicted & np.roll(ending >= 0, 1)
        keys = np.roll(ending, 1)[fits].astype(np.int64) * vocabulary + text[fits]
        keys, which, count = np.unique(keys, return_inverse=True, return_counts=True)
        suffix = np.empty(len(keys), np.int32)
        suffix[which] = ending[fits]
        ending = np.full_like(text, -1)
        ending[fits] = which
        history, word = (part.astype(np.int32) for part in np.divmod(keys, vocabulary))
        yield Counts(history, word, suffix, count.astype(np.int32))


def _adjusted(own: Counts, longer: Counts) -> Counts:
    """Below the top, an n-gram counts the distinct words that precede it, if any can."""
    preceding = np.bincount(longer.suffix, minlength=len(own.word)).astype(np.int32)
    return own._replace(times=np.where(preceding > 0, preceding, own.times))


def _discounts(counts: Ints) -> Floats:
    """For n-grams seen never, once, twice and more often. Small texts cannot estimate them."""
    n, k = np.bincount(np.minimum(counts, 5), minlength=5), np.arange(1, 4)
    if not n[1:5].all():
        return FALLBACK_DISCOUNTS
    y = n[1] / (n[1] + 2 * n[2])
    discounts = k - (k + 1) * y * n[k + 1] / n[k]
    return np.array([0, *discounts]) if discounts.min() > 0 else FALLBACK_DISCOUNTS


def _interpolated(counts: Counts, lower: Floats) -> tuple[Floats, Floats]:
    """The probabilities of an order, and the back-off weights of the order below."""
    discount = _discounts(counts.times)[np.minimum(counts.times, 3)]
    total = np.bincount(counts.history, counts.times, len(lower))
    spared = np.bincount(counts.history, discount, len(lower))
    backoff = np.divide(spared, total, out=np.ones(len(lower)), where=total > 0)
    own = (counts.times - discount) / np.maximum(total, 1)[counts.history]
    return own + backoff[counts.history] * lower[counts.suffix], backoff


def from_numbers(words: list[str], text: Ints, order: int) -> Ngrams:
    """`text` holds numbers of `words`, with that of `</s>` after each sentence."""
    start, end = words.index(START), words.index(END)
    text = np.insert(text, np.flatnonzero(np.roll(text == end, 1)), start)
    counts = list(_count(text, len(words), start, order))
    probability, first = np.array([1 / (len(words) - 1)]), 0
    levels: list[Level] = []
    while counts:
        own = _adjusted(counts.pop(0), counts[0]) if len(counts) > 1 else counts.pop()
        probability, backoff = _interpolated(own, probability)
        if levels:
            levels[-1].backoff[:] = np.log10(backoff)
        logs = np.log10(probability).astype(np.float32)
        levels.append(Level(first + own.history, own.word, logs, np.zeros_like(logs)))
        first += len(backoff)
    levels[0].probability[start] = NEVER
    return Ngrams.from_levels(words, levels)


def estimate(sentences: Sentences, order: int, vocabulary: Iterable[str] = ()) -> Ngrams:
    """A model of `sentences` that also allows the unseen words of `vocabulary`."""
    text = with_ends(sentences)
    numbers = {word: n for n, word in enumerate(sorted({START, END, *vocabulary, *text}))}
    return from_numbers(list(numbers), np.array([numbers[w] for w in text], np.int32), order)
