"""The density of a Gaussian mixture, at several frames side by side.

log p(x) = log Σ exp(weights[m] · [x, x², 1]), over the mixture's terms m.
"""

from typing import Any

import numpy as np

from hybrid.arrays import Floats, index, kernel
from hybrid.search.lanes import WIDTH, larger, load, root, store, zeros

FAINTEST = -20


def room_for_terms(most: int) -> Floats:
    return np.empty((most + 1, WIDTH), np.float32)


@kernel
def _exp(x: Any) -> Any:
    """For FAINTEST ≤ x ≤ 0, to about 1e-5, as exp(x / 256) ** 256."""
    small = x * (1 / 256)
    y = 1 + small + 0.5 * small * small
    for _ in range(8):
        y *= y
    return y


@kernel
def _log(x: Any) -> Any:
    """For 1 ≤ x ≤ 100, to about 1e-5, as 8 log(x ** (1/8)) by the series of artanh."""
    y = root(root(root(x)))
    z = (y - 1) / (y + 1)
    square = z * z
    return z * (16 + square * (16 / 3 + square * (16 / 5 + square * (16 / 7))))


@kernel
def _find_terms(weights: Floats, columns: Floats, t: int, terms: Floats) -> None:
    """Two at a time, so that the processor has enough to do while it waits for each sum."""
    dim, last = len(columns), len(weights) - 1
    for m in range(0, len(weights), 2):
        v, w = weights[m], weights[min(m + 1, last)]
        a = b = zeros()
        for i in range(index(dim)):
            x, j = load(columns[i], t), i + index(dim)
            a, b = a + x * (v[i] + x * v[j]), b + x * (w[i] + x * w[j])
        store(terms[m], 0, a + v[2 * dim])
        store(terms[m + 1], 0, b + w[2 * dim])


@kernel
def log_density(weights: Floats, columns: Floats, t: int, terms: Floats) -> tuple[Any, Any]:
    """At the frames of `columns` (dim, frames) from `t` on, as lanes.

    It leaves each term in a row of `terms`, on a scale where they add up to its second result.
    """
    _find_terms(weights, columns, t, terms)
    largest, total = load(terms[0], 0), zeros()
    for m in range(len(weights)):
        largest = larger(load(terms[m], 0), largest)
    for m in range(len(weights)):
        term = _exp(larger(load(terms[m], 0) - largest, FAINTEST))
        store(terms[m], 0, term)
        total += term
    return largest + _log(total), total
