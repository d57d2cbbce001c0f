"""The transducer's two beam searches (Saon et al., 2020), within a graph of units.

The graph holds the lexicon, and an n-gram or a grammar. Its costs are added as units come out,
which is shallow fusion. Alignments of the same units are summed, and keep the likelier's times.
"""

from collections.abc import Iterable
from math import inf
from typing import NamedTuple

import numpy as np

from hybrid.arrays import Floats
from hybrid.graph.fst import Fst
from hybrid.graph.topology import POSTERIOR_SCALE, id_of
from hybrid.lang.units import BLANK
from hybrid.search.beam import Hypothesis, Weights
from hybrid.search.joint import MOST_UNITS, Joint
from hybrid.search.prefixes import Gains, Prefix, Prefixes, Way
from hybrid.search.scores import Scores
from hybrid.settings import BeamOptions

HYPOTHESES = 8


class _Path(NamedTuple):
    prefix: Prefix
    log_probability: float
    step: int
    """The next to be heard."""
    times: tuple[int, ...]
    """The step of each unit."""

    @property
    def is_full(self) -> bool:
        return len(self.times) >= MOST_UNITS and self.times[-MOST_UNITS] == self.step


_Paths = dict[tuple[int, ...], _Path]
"""By their units."""


def _merge(into: _Paths, paths: Iterable[_Path]) -> None:
    for path in paths:
        if twin := into.get(path.prefix.units):
            total = float(np.logaddexp(path.log_probability, twin.log_probability))
            likelier = path if path.log_probability > twin.log_probability else twin
            path = likelier._replace(log_probability=total)
        into[path.prefix.units] = path


class TransducerSearch:
    """As `Search`: `start`, `advance` by each block of encodings, then `best_paths`."""

    def __init__(
        self, fst: Fst, joint: Joint, gains: Gains | None = None, hypotheses: int = HYPOTHESES
    ) -> None:
        self._fst, self._joint, self._most, self._gains = fst, joint, hypotheses, gains

    def start(self, options: BeamOptions, weights: Weights) -> None:
        self._width, self._weights = options.beam, weights
        self._scale = POSTERIOR_SCALE / weights.lm_weight
        self._prefixes = Prefixes(self._fst, self._joint, weights.word_penalty, self._gains)
        self._beam = [_Path(self._prefixes.empty(), 0.0, 0, ())]

    def advance(self, scores: Scores) -> None:
        raise NotImplementedError

    def _finished(self) -> list[_Path]:
        """Paths that have heard every step so far. The search can go on afterwards."""
        return self._beam

    def _cost(self, path: _Path) -> float:
        return path.prefix.cost - self._scale * path.log_probability

    def _pruned(self, paths: _Paths) -> list[_Path]:
        """The best first."""
        ranked = sorted(paths.values(), key=self._cost)[: self._most]
        return [path for path in ranked if self._cost(path) <= self._cost(ranked[0]) + self._width]

    def _extend(self, beam: list[_Path], encodings: Floats, waiting: _Paths) -> list[_Path]:
        """Adds to `waiting` each path with a blank. Gives those with a unit that can rival them."""
        predictions = np.array([path.prefix.prediction for path in beam])
        totals = self._joint.log_posteriors(encodings, predictions).astype(float)
        totals += [[path.log_probability] for path in beam]
        blanks = zip(beam, totals[:, BLANK].tolist(), strict=True)
        _merge(waiting, (_Path(p.prefix, total, p.step + 1, p.times) for p, total in blanks))

        rivals = sorted(map(self._cost, waiting.values()))
        cutoff = min(rivals[0] + self._width, *rivals[self._most - 1 : self._most], inf)
        costs = (np.array([path.prefix.next_costs for path in beam]) - self._scale * totals).ravel()
        near, longer = np.flatnonzero(costs < cutoff), []
        for place in near[costs[near].argsort(kind="stable")[: self._most]].tolist():
            row, unit = divmod(place, totals.shape[1])
            if not (path := beam[row]).is_full:
                prefix, times = self._prefixes.longer(path.prefix, unit), (*path.times, path.step)
                longer.append(_Path(prefix, totals.item(place), path.step, times))
        return longer

    def _hypothesis(self, path: _Path, way: Way, complete: bool) -> Hypothesis:
        blanks = np.full(path.step, id_of(BLANK))
        alignment = np.insert(blanks, np.array(path.times, int), id_of(np.array(path.prefix.units)))
        graph_cost = way.cost - self._weights.word_penalty * len(way.words)
        log_likelihood = POSTERIOR_SCALE * path.log_probability
        words = np.array(way.words, np.int32)
        return Hypothesis(alignment, words, graph_cost, log_likelihood, complete)

    def best_paths(self) -> list[Hypothesis]:
        """One for each sentence, the best first. If none is whole, they are only beginnings."""
        paths = self._finished()
        whole = [(path, way) for path in paths for way in self._prefixes.endings(path.prefix)]
        found = whole or [(path, min(path.prefix.ways.values())) for path in paths]
        found.sort(key=lambda each: each[1].cost - self._scale * each[0].log_probability)
        best: dict[tuple[int, ...], tuple[_Path, Way]] = {}
        for path, way in found:
            best.setdefault(way.words, (path, way))
        return [self._hypothesis(path, way, bool(whole)) for path, way in best.values()]

    def best_path(self) -> Hypothesis:
        return self.best_paths()[0]

    def leading_path(self) -> Hypothesis:
        """The best so far, whether or not it could end here."""
        path = min(self._finished(), key=self._cost)
        return self._hypothesis(path, min(path.prefix.ways.values()), complete=False)


class TimeSynchronous(TransducerSearch):
    """The paths that compete have heard the same steps."""

    def advance(self, scores: Scores) -> None:
        for encoding in scores.table:
            beam, waiting = self._beam, _Paths()
            while beam:
                beam = self._extend(beam, encoding, waiting)
            self._beam = self._pruned(waiting)


class LengthSynchronous(TransducerSearch):
    """The paths that compete have alignments of one length: steps and units together."""

    def start(self, options: BeamOptions, weights: Weights) -> None:
        super().start(options, weights)
        self._encodings: list[Floats] = []

    def _lengthened(self, beam: list[_Path]) -> list[_Path]:
        encodings, paths = np.array([self._encodings[path.step] for path in beam]), _Paths()
        _merge(paths, self._extend(beam, encodings, paths))
        return self._pruned(paths)

    def advance(self, scores: Scores) -> None:
        """It waits when any path runs out of steps, so that blocks of any size give the same."""
        self._encodings.extend(scores.table)
        while all(path.step < len(self._encodings) for path in self._beam):
            self._beam = self._lengthened(self._beam)

    def _finished(self) -> list[_Path]:
        beam, finished, end = self._beam, list[_Path](), len(self._encodings)
        while True:
            finished += [path for path in beam if path.step == end]
            cutoff = min(map(self._cost, finished), default=inf) + self._width
            if not (beam := [p for p in beam if p.step < end and self._cost(p) < cutoff]):
                return finished
            beam = self._lengthened(beam)
