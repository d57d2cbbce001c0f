"""The uncertainty of error rates, by resampling whole speakers (Bisani and Ney)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hybrid.arrays import Floats, Ints
from hybrid.report.wer import Errors

RESAMPLES, BATCH = 5000, 100
ENOUGH_SPEAKERS = 10
"""With fewer, the resamples are too alike to stand for other speakers."""


@dataclass(frozen=True)
class Gain:
    percent: float
    """The share of the baseline's errors that is gone."""
    interval: tuple[float, float]
    p_value: float
    """Two-sided, against there being no difference."""


def _resampled_sums(series: Sequence[Ints], groups: Ints) -> Floats:
    """(series, resamples). All share the same draws, which is what pairs two systems' resamples."""
    sums = np.array([np.bincount(groups, values) for values in series])
    rng, count = np.random.default_rng(0), sums.shape[1]

    def batch() -> Floats:
        draws = rng.integers(count, size=(BATCH, count)) + count * np.arange(BATCH)[:, None]
        return sums @ np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).T

    return np.hstack([batch() for _ in range(RESAMPLES // BATCH)])


def _central_95(values: Floats) -> tuple[float, float]:
    low, high = np.percentile(values, [2.5, 97.5])
    return float(low), float(high)


def intervals(results: Sequence[Errors], groups: Ints) -> list[tuple[float, float]]:
    """Of error rates in percent. `groups` numbers the speaker of each utterance from 0."""
    sums = _resampled_sums([series for r in results for series in (r.errors, r.words)], groups)
    return [_central_95(rates) for rates in 100 * sums[::2] / np.maximum(sums[1::2], 1)]


def relative_gain(baseline: Errors, rival: Errors, groups: Ints) -> Gain:
    before, after = _resampled_sums([baseline.errors, rival.errors], groups)
    reversals = min(int((after >= before).sum()), int((after <= before).sum()))
    return Gain(
        100 * (1 - rival.percent / baseline.percent),
        _central_95(100 * (before - after) / np.maximum(before, 1)),
        min(1.0, 2 * (reversals + 1) / (RESAMPLES + 1)),
    )
