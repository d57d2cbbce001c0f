"""Interpolated, modified Kneser-Ney estimation (Chen and Goodman)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import log10

from hybrid.lang.arpa import END, NEVER, START, Ngram, Ngrams

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)


def _adjusted_counts(sentences: Iterable[Sequence[str]], order: int) -> list[Counter[Ngram]]:
    """By order. Below the top, an n-gram counts the distinct words that precede it, if any can."""
    counts: list[Counter[Ngram]] = [Counter() for _ in range(order + 1)]
    for sentence in sentences:
        words = (START, *sentence, END)
        for end in range(2, len(words) + 1):
            ngram = words[max(0, end - order) : end]
            counts[len(ngram)][ngram] += 1
    for n in range(order, 1, -1):
        counts[n - 1].update(ngram[1:] for ngram in counts[n])
    return counts[1:]


def _discounts(counts: Counter[Ngram]) -> Sequence[float]:
    """For n-grams seen once, twice and more often. Small texts cannot estimate them."""
    n = Counter(counts.values())
    if not all(n[k] for k in (1, 2, 3, 4)):
        return FALLBACK_DISCOUNTS
    y = n[1] / (n[1] + 2 * n[2])
    discounts = [k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3)]
    return discounts if min(discounts) > 0 else FALLBACK_DISCOUNTS


def estimate(
    sentences: Sequence[Sequence[str]], order: int, vocabulary: Iterable[str] = ()
) -> Ngrams:
    """A model of `sentences` that also allows the unseen words of `vocabulary`."""
    words = {END, *vocabulary, *(word for sentence in sentences for word in sentence)}
    probability: dict[Ngram, float] = {(): 1 / len(words)}
    backoff: dict[Ngram, float] = {}
    for counts in _adjusted_counts(sentences, order):
        discounts = _discounts(counts)
        totals: dict[Ngram, float] = defaultdict(float)
        spared: dict[Ngram, float] = defaultdict(float)
        for ngram, count in counts.items():
            totals[ngram[:-1]] += count
            spared[ngram[:-1]] += discounts[min(count, 3) - 1]
        backoff |= {history: spared[history] / total for history, total in totals.items()}
        for ngram, count in counts.items():
            own = (count - discounts[min(count, 3) - 1]) / totals[ngram[:-1]]
            probability[ngram] = own + backoff[ngram[:-1]] * probability[ngram[1:]]
    unseen = backoff.get((), 1) * probability.pop(())
    probability = {(word,): unseen for word in words} | probability | {(START,): 10**NEVER}
    return {ngram: (log10(p), log10(backoff.get(ngram, 1))) for ngram, p in probability.items()}
