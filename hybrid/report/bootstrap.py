"""The uncertainty of error rates, by resampling whole speakers (Bisani and Ney)."""

from dataclasses import dataclass

import numpy as np

from hybrid.arrays import Floats, Ints
from hybrid.report.wer import Errors

RESAMPLES = 5000
ENOUGH_SPEAKERS = 10
"""With fewer, the resamples are too alike to stand for other speakers."""


@dataclass(frozen=True)
class Gain:
    percent: float
    """The share of the baseline's errors that is gone."""
    interval: tuple[float, float]
    p_value: float
    """Two-sided, against there being no difference."""


def _resampled_sums(values: Ints, groups: Ints) -> Floats:
    """Every call draws the same groups, which is what pairs two systems' resamples."""
    sums = np.bincount(groups, values)
    rng = np.random.default_rng(0)
    batches = (rng.integers(len(sums), size=(100, len(sums))) for _ in range(RESAMPLES // 100))
    return np.concatenate([sums[draws].sum(axis=1) for draws in batches])


def _central_95(values: Floats) -> tuple[float, float]:
    low, high = np.percentile(values, [2.5, 97.5])
    return float(low), float(high)


def interval(result: Errors, groups: Ints) -> tuple[float, float]:
    """Of an error rate in percent. `groups` numbers the speaker of each utterance from 0."""
    errors, words = _resampled_sums(result.errors, groups), _resampled_sums(result.words, groups)
    return _central_95(100 * errors / np.maximum(words, 1))


def relative_gain(baseline: Errors, rival: Errors, groups: Ints) -> Gain:
    before, after = _resampled_sums(baseline.errors, groups), _resampled_sums(rival.errors, groups)
    reversals = min(int((after >= before).sum()), int((after <= before).sum()))
    return Gain(
        100 * (1 - rival.percent / baseline.percent),
        _central_95(100 * (before - after) / np.maximum(before, 1)),
        min(1.0, 2 * (reversals + 1) / (RESAMPLES + 1)),
    )
