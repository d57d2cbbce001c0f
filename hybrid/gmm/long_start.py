"""A first model from long recordings alone, where spreading the words evenly tells nothing.

Baum-Welch training weighs every alignment of the two ends of each recording. It starts on a few
seconds, where the place in the text is nearly certain, and reaches further as it learns. Each phone
is one state and one Gaussian, at a third of the frame rate.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hybrid.arrays import Floats, Ints, kernel
from hybrid.gmm.mixtures import DiagGmm
from hybrid.graph.lexicon import Pronouncer
from hybrid.hmm.model import Hmm
from hybrid.hmm.phones import GARBAGE, MARKED_SILENCE, POSITIONS, SILENCE
from hybrid.parallel import map_shards

STEP = 3
REACHES = [*np.geomspace(150, 1500, 32).astype(int).tolist(), *[1500] * 8]
"""The steps taken from each end, in each pass."""
MOST_ENDS = 32
ACOUSTIC_SCALE = 0.3
QUIET_SHARE = 0.12
PAUSE, PAUSE_LOOP = 0.15, 0.9
PRIOR_STEPS = 3.0
TINY = 1e-150


@dataclass(frozen=True)
class _End:
    """The start of a recording, or its end read backwards."""

    steps: Floats
    phones: Ints
    """The chain of states, with silence around each word. Only silence may be skipped."""
    loop: float
    """The probability of staying in a phone, which sets the pace to that of the whole recording."""

    def first(self, steps: int) -> "_End":
        states = 100 + 3 * len(self.phones) * steps // (2 * len(self.steps))
        return _End(self.steps[:steps], self.phones[:states].copy(), self.loop)


@kernel
def _forward_backward(
    emissions: Floats, phones: Ints, moves: Floats, alpha: Floats, beta: Floats, posteriors: Floats
) -> None:
    """Adds up `posteriors` (steps, phones). The chain may end anywhere.

    `moves` (3, states) holds the probabilities of staying, going on, and skipping a state.
    `alpha` (steps, states + 2) and `beta` (2, states + 2) are zeros to work in.
    """
    states, steps = len(phones), len(emissions)
    stay, go_on, skip = moves[0], moves[1], moves[2]
    alpha[0, :2] = 0.5
    for t in range(1, steps):
        before, now, total = alpha[t - 1], alpha[t], 0.0
        for s in range(states):
            if before[s] > TINY:
                now[s] += before[s] * stay[s]
                now[s + 1] += before[s] * go_on[s]
                now[s + 2] += before[s] * skip[s]
            now[s] *= emissions[t, phones[s]]
            total += now[s]
        for s in range(states):
            now[s] /= total
    beta[steps % 2, :states] = 1
    for t in range(steps - 1, -1, -1):
        after, now, total = beta[(t + 1) % 2], beta[t % 2], 0.0
        for s in range(states):
            onward = stay[s] * after[s] + go_on[s] * after[s + 1] + skip[s] * after[s + 2]
            now[s] = onward if alpha[t, s] > TINY else 0
            total += alpha[t, s] * now[s]
        for s in range(states):
            if now[s]:
                posteriors[t, phones[s]] += alpha[t, s] * now[s] / total
                now[s] *= emissions[t, phones[s]] / total


def _posteriors(end: _End, means: Floats, variances: Floats) -> Floats:
    """(steps, phones)"""
    x, phones = end.steps, end.phones
    scores = x @ (means / variances).T - 0.5 * x**2 @ (1 / variances).T
    scores -= 0.5 * (np.log(variances) + means**2 / variances).sum(axis=1)
    emissions = np.exp(np.maximum(ACOUSTIC_SCALE * (scores - scores.max(axis=1)[:, None]), -20))
    stay = np.where(phones == SILENCE, PAUSE_LOOP, end.loop)
    skip = (1 - stay) * (1 - PAUSE) * (np.roll(phones, -1) == SILENCE)
    posteriors = np.zeros(emissions.shape)
    alpha, beta = np.zeros((len(x), len(phones) + 2)), np.zeros((2, len(phones) + 2))
    moves = np.array([stay, 1 - stay - skip, skip])
    _forward_backward(emissions, phones, moves, alpha, beta, posteriors)
    return posteriors


def _ends(frames: Floats, words: Sequence[str], pronouncer: Pronouncer) -> tuple[_End, _End]:
    chain = [MARKED_SILENCE]
    for word in words:
        chain += [*pronouncer.likeliest(word), MARKED_SILENCE]
    steps, phones = frames[::STEP].astype(float), np.array(chain) // POSITIONS
    speaking = max(len(steps) - len(words) * PAUSE / (1 - PAUSE_LOOP), len(steps) / 2)
    loop = float(np.clip(1 - (len(phones) - len(words)) / speaking, 0.2, 0.95))
    return _End(steps, phones, loop), _End(steps[::-1], phones[::-1], loop)


def _estimate(steps: Floats, posteriors: Floats) -> tuple[Floats, Floats]:
    """Means and variances (phones, dim). All speech shares one variance, which steadies it."""
    weights = posteriors + PRIOR_STEPS / len(steps)
    counts = weights.sum(axis=0)
    means = weights.T @ steps / counts[:, None]
    variances = weights.T @ steps**2 / counts[:, None] - means**2
    variances[GARBAGE:] = np.average(variances[GARBAGE:], 0, counts[GARBAGE:])
    return means, variances + 1e-3 * steps.var(axis=0) + 1e-9


def first_gaussians(
    recordings: Sequence[tuple[Floats, Sequence[str]]], pronouncer: Pronouncer, hmm: Hmm
) -> DiagGmm:
    """For the monophones `hmm`, from frames and words. Each frame's first value is its energy."""
    sample = recordings[:: 1 + 2 * len(recordings) // MOST_ENDS]
    ends = [end for frames, words in sample for end in _ends(frames, words, pronouncer)]
    steps = np.concatenate([end.steps[: REACHES[-1]] for end in ends])
    quiet = steps[:, 0] <= np.quantile(steps[:, 0], QUIET_SHARE)
    posteriors = np.tile(~quiet[:, None] / len(pronouncer.phones), len(pronouncer.phones))
    posteriors[:, SILENCE] = quiet
    means, variances = _estimate(steps, posteriors)
    for reach in REACHES:
        near = [end.first(reach) for end in ends]
        found = map_shards(partial(_posteriors, means=means, variances=variances), near)
        steps = np.concatenate([end.steps for end in near])
        means, variances = _estimate(steps, np.concatenate(list(found)))
    flat, phones = DiagGmm.flat(hmm.num_pdfs, steps), hmm.phone_of_pdf
    return replace(flat, means=means[phones].astype("f4"), variances=variances[phones].astype("f4"))
