"""Whether to dial what was heard, and what to report."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from hybrid.arrays import Floats
from hybrid.dialing.confidence import Calibration, Evidence
from hybrid.transcript import Word, text_of

SMALLEST_SHARE = 0.02
"""Of the best candidate's confidence: less likely ones are not listed."""


@dataclass(frozen=True)
class Candidate:
    number: str
    contact: str | None = None
    label: str = ""
    """Which of the contact's numbers it is: celular, oficina or casa."""
    confidence: float = 0


@dataclass(frozen=True)
class Call:
    status: Literal["match", "ambiguous", "no-match", "no-input"]
    text: str = ""
    """The best hypothesis, whatever the status."""
    contact: str | None = None
    number: str | None = None
    label: str = ""
    confidence: float = 0
    """The probability that the likeliest number is right, whether or not it is dialled."""
    words: list[Word] = field(default_factory=list)
    alternatives: list[Candidate] = field(default_factory=list)
    """The candidates that were not dialled, likeliest first."""


@dataclass(frozen=True)
class Hearing:
    """What search found, before any calibration or threshold."""

    words: list[Word]
    evidence: Evidence | None
    """None if the best path asks for nothing that can be dialled."""
    is_name: bool
    costs: Floats
    """(rivals,)"""
    meanings: list[dict[Candidate, float]]
    """For each rival, what it may ask for, and how likely each is."""

    def candidates(self, calibration: Calibration) -> list[Candidate]:
        """One for each number, likeliest first, named for the contact that adds most to it."""
        if self.evidence is None:
            return []
        shares: dict[str, dict[Candidate, float]] = defaultdict(lambda: defaultdict(float))
        evidence = np.array(self.evidence)
        posteriors = calibration.posteriors(evidence, self.costs)
        for meaning, posterior in zip(self.meanings, posteriors, strict=True):
            for candidate, share in meaning.items():
                shares[candidate.number][candidate] += share * float(posterior)
        fits = float(calibration.in_grammar(evidence, np.array(self.is_name)))
        merged = (
            replace(max(ways, key=ways.__getitem__), confidence=round(fits * sum(ways.values()), 4))
            for ways in shares.values()
        )
        return sorted(merged, key=lambda candidate: -candidate.confidence)


def decide(hearing: Hearing | None, calibration: Calibration, threshold: float) -> Call:
    if hearing is None:
        return Call("no-input")
    candidates = hearing.candidates(calibration)
    confidence = candidates[0].confidence if candidates else 0
    candidates = [c for c in candidates if c.confidence >= SMALLEST_SHARE * confidence]
    text = text_of(hearing.words)
    call = Call("no-match", text, confidence=confidence, words=hearing.words)
    together = sum(candidate.confidence for candidate in candidates)
    if not candidates or together < threshold:
        return replace(call, alternatives=candidates)
    best, *others = candidates
    # No threshold, however low, settles a tie or a near one.
    named = {c.number for c in hearing.meanings[0] if c.contact}
    is_close = any(2 * other.confidence > confidence for other in others)
    if confidence < threshold or len(named) > 1 or is_close:
        return replace(call, status="ambiguous", alternatives=candidates)
    return Call(
        "match", text, best.contact, best.number, best.label, confidence, hearing.words, others
    )
