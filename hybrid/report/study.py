"""Everything that the report tells of, apart from where it is stored."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hybrid.arrays import Floats, Ints
from hybrid.corpus.utterance import Utterance, speaker_numbers
from hybrid.report.blocks import Cell
from hybrid.report.series import Series
from hybrid.report.table import SystemResult, ranked_on_dev
from hybrid.report.wer import Errors, Pair, aligned_pairs
from hybrid.transcript import Word


@dataclass(frozen=True)
class Excerpt:
    """The sound of an utterance, or of its start."""

    samples: Floats
    rate: int
    tiers: dict[str, list[Word]] = field(default_factory=dict)
    note: str = ""


@dataclass(frozen=True)
class Output:
    """What a system made of a test set."""

    result: SystemResult
    hypotheses: Sequence[Sequence[str]]
    decode_seconds: float
    megabytes: float
    costs: dict[str, Cell] = field(default_factory=dict)
    """More of them, by heading."""


@dataclass(frozen=True)
class Trial:
    """A test set, and the systems that were tried on it."""

    name: str
    utterances: list[Utterance]
    seconds: float
    outputs: list[Output]
    excerpts: dict[int, Excerpt | None] = field(default_factory=dict)
    """The utterances to show, by number. None is for one whose audio cannot be read."""

    @property
    def results(self) -> list[SystemResult]:
        return [output.result for output in self.outputs]

    @cached_property
    def best(self) -> Output:
        best = ranked_on_dev(self.results)[0]
        return next(output for output in self.outputs if output.result is best)

    @cached_property
    def speakers(self) -> Ints:
        return np.array(speaker_numbers(self.utterances))

    def by_speaker(self, result: Errors) -> Errors:
        sums = (np.bincount(self.speakers, v).astype(int) for v in (result.errors, result.words))
        return Errors(*sums)

    def pairs(self, output: Output, index: int) -> list[Pair]:
        return aligned_pairs(self.utterances[index].text.split(), output.hypotheses[index])

    def mistakes(self, output: Output) -> Counter[Pair]:
        wrong = np.flatnonzero(output.result.test.errors).tolist()
        return Counter(p for index in wrong for p in self.pairs(output, index) if p[0] != p[1])

    def worst(self) -> list[int]:
        """Those with errors in the best system: the most first, and of those the shortest."""
        test = self.best.result.test
        return np.lexsort((test.words, -test.errors))[: np.count_nonzero(test.errors)].tolist()


@dataclass(frozen=True)
class System:
    name: str
    family: str
    curve: list[float]
    facts: dict[str, Cell]
    """By heading: its row in the table of its family."""


@dataclass(frozen=True)
class Study:
    corpus: str
    note: str
    private: bool
    """If so, no word, name or id of the corpus may reach the page."""
    trials: list[Trial]
    systems: list[System]
    sets: list[dict[str, Cell]]
    """A row of sizes for each."""
    settings: dict[str, str]
    checks: list[str] = field(default_factory=list)
    """What validation printed."""
    adaptations: list[Series] = field(default_factory=list)
    sweeps: list[Series] = field(default_factory=list)
    misfits: list[dict[str, Cell]] = field(default_factory=list)
