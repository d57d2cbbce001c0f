"""How likely it is that a number is the one that the caller asked for.

Two things must hold. The request must lie within the grammar, which it does not if a free loop of
phones fits the speech far better. And of the rivals within the grammar, this one must be it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hybrid.arrays import Bools, Floats
from hybrid.hmm.model import Hmm
from hybrid.search.beam import Hypothesis

WINDOW_FRAMES = 15
"""About a syllable."""
LEAST_SURPRISE = 11.0
"""The graph cost of a bare name among a thousand. No grammar earns more trust than that."""


class Fit(NamedTuple):
    """Log-likelihoods by frame: of the best path, of the phone loop, and of silence throughout."""

    path: Floats
    loop: Floats
    silence: Floats


class Evidence(NamedTuple):
    """On whether a path tells what was said. A shortfall is against the phone loop, per frame.

    The *request* is the name or the number. It is judged apart, since a well-said "quiero hablar
    con" tells nothing of whom.
    """

    request_shortfall: float
    """The mean over its phones."""
    word_shortfall: float
    """That of its worst word."""
    worst_shortfall: float
    """In any syllable of the call, or in a pause that hides one."""
    squeezed: float
    """The share of the request's phones that got the fewest frames possible."""
    surprise: float
    """The graph cost: the more phrases that are as likely, the sooner one fits by chance."""
    faintness: float
    """Falls as the request fits better than silence would. In noise, anything fits a little."""
    log_phones: float
    log_frames_per_phone: float
    log_other_phones: float

    @classmethod
    def of(
        cls, path: Hypothesis, request: slice, fit: Fit, hmm: Hmm, handicap: float
    ) -> "Evidence":
        """`request` picks among the path's words, and `handicap` adds to its graph cost."""
        shortfall = fit.loop - fit.path
        starts = np.flatnonzero(hmm.opens_phone[path.alignment])
        frames = np.diff(starts, append=len(shortfall))
        by_phone = np.add.reduceat(shortfall, starts) / frames
        over_silence = np.add.reduceat(fit.path - fit.silence, starts) / frames
        spans = hmm.word_spans(path.alignment) // hmm.step_frames
        words = [np.arange(*span) for span in starts.searchsorted(spans)]
        phones = np.concatenate(words[request])
        # How long the line was quiet before and after says nothing of the request.
        idle = np.delete(path.alignment, slice(spans[0, 0], spans[-1, 1]))
        graph_cost = path.graph_cost - hmm.transition_costs[idle[hmm.stays[idle]]].sum(dtype=float)
        shortfalls = [
            by_phone[phones].mean(),
            max(by_phone[word].mean() for word in words[request]),
            np.convolve(shortfall, np.ones(WINDOW_FRAMES) / WINDOW_FRAMES).max(),
        ]
        return cls._make(
            [
                *np.sqrt(np.maximum(shortfalls, 0)),
                np.mean(frames[phones] == hmm.states_per_phone.max()),
                np.sqrt(max(graph_cost + handicap, LEAST_SURPRISE)),
                -np.log(max(over_silence[phones].mean(), 1) / 10),
                *np.log(
                    [len(phones), frames[phones].mean(), 1 + sum(map(len, words)) - len(phones)]
                ),
            ]
        )


@dataclass(frozen=True)
class Calibration:
    sharpness: list[float]
    """Its log, and how that changes with `faintness`. It scales the costs of rivals."""
    numbers: list[float]
    names: list[float]
    """Logistic regressions on `Evidence`, with the intercept first."""

    def in_grammar(self, evidence: Floats, is_name: Bools) -> Floats:
        """Of one call, or of many as (calls, evidence) and (calls,)."""
        numbers, names = (w[0] + evidence @ w[1:] for w in (self.numbers, self.names))
        return np.exp(-np.logaddexp(0, -np.where(is_name, names, numbers)))

    def posteriors(self, evidence: Floats, costs: Floats) -> Floats:
        faintness = evidence[..., Evidence._fields.index("faintness"), None]
        logs = -np.exp(self.sharpness[0] + self.sharpness[1] * faintness) * costs
        return np.exp(logs - np.logaddexp.reduce(logs, axis=-1, keepdims=True))
