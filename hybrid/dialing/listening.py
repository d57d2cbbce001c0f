"""The search of one request, whether its scores come at once or bit by bit."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from math import log

import numpy as np

from hybrid.arrays import Floats, bounds_of
from hybrid.dialing.confidence import Evidence, Fit
from hybrid.dialing.decision import Call, Hearing
from hybrid.dialing.graph import CONTACT
from hybrid.dialing.meaning import Interpreter
from hybrid.graph.fst import Fst
from hybrid.model import Tuning
from hybrid.search.beam import Hypothesis, Search
from hybrid.search.determinise import word_lattice
from hybrid.search.scores import Scores
from hybrid.settings import BeamOptions
from hybrid.streaming import GraphListener
from hybrid.transcript import Word, text_of

RIVAL_BEAM, MOST_RIVALS = 12, 12
LOOP_BEAM = BeamOptions(beam=2)
LOST_SHORTFALL = 5
"""The mean shortfall beyond which the search is repeated with a wider beam."""
USUAL_CONTACTS = 1000
"""As in calibration."""


@dataclass(frozen=True)
class Ear:
    """What all the requests to one dialer share."""

    graph: Fst
    loops: tuple[Fst, Fst]
    """Of all phones, and of silence."""
    tuning: Tuning
    interpreter: Interpreter

    def search(self, widening: float = 1) -> Search:
        """Started, with a beam of this many times the usual."""
        search, beam = Search(self.graph, self.interpreter.hmm.pdf_of, RIVAL_BEAM), self.tuning.beam
        wider = BeamOptions(widening * beam.beam, round(widening**3) * beam.max_active)
        search.start(wider, self.tuning.first_pass)
        return search

    def _rivals(self, search: Search, blocks: list[Scores]) -> tuple[list[Hypothesis], Fit]:
        """The best path and its rivals, and how well it fits."""
        pdf_of, weights = self.interpreter.hmm.pdf_of, self.tuning.first_pass

        def along(path: Hypothesis) -> Floats:
            tables = [block.table for block in blocks]
            pdfs = np.split(pdf_of[path.alignment], bounds_of(list(map(len, tables)))[1:-1])
            return np.concatenate(
                [t[np.arange(len(t)), p] for t, p in zip(tables, pdfs, strict=True)]
            )

        loop, silence = (
            along(Search(graph, pdf_of).run(blocks, LOOP_BEAM, weights)) for graph in self.loops
        )
        best = search.best_path()
        # One badly said word can push the right path out of the beam, and then nothing fits.
        if not best.complete or np.mean(loop - along(best)) >= LOST_SHORTFALL:
            search = self.search(widening=1.6)
            for block in blocks:
                search.advance(block)
            best = search.best_path()
        fit = Fit(along(best), loop, silence)
        if not best.complete:
            return [best], fit
        lattice = word_lattice(search.state_lattice(), weights, RIVAL_BEAM)
        rivals, limit = islice(lattice.best_paths(weights), MOST_RIVALS), best.cost(weights)
        return [path for path in rivals if path.cost(weights) <= limit + RIVAL_BEAM], fit

    def hearing(self, search: Search, blocks: list[Scores], start: float = 0) -> Hearing:
        """Of a `search` that has advanced by `blocks`."""
        (paths, fit), interpreter = self._rivals(search, blocks), self.interpreter
        sentences = [interpreter.sentence(path, start) for path in paths]
        meanings, best = list(map(interpreter.meaning, sentences)), sentences[0]
        evidence, is_name = None, best.slot == CONTACT
        if meanings[0]:
            # A short list gives a name a low graph cost, but makes no stranger's name less likely.
            listed = len(interpreter.directory.contacts)
            handicap = max(0, log(USUAL_CONTACTS / listed)) if is_name else 0
            evidence = Evidence.of(paths[0], best.request, fit, interpreter.hmm, handicap)
        costs = np.array([path.cost(self.tuning.first_pass) for path in paths])
        return Hearing(best.words, evidence, is_name, costs, meanings)


class LiveRequest(GraphListener[Search]):
    def __init__(self, ear: Ear, decide: Callable[[Hearing | None], Call], start: float) -> None:
        super().__init__(ear.search(), ear.interpreter.hmm, start)
        self._ear, self._decide, self._rows = ear, decide, list[Floats]()

    def advance(self, rows: Floats) -> None:
        super().advance(rows)
        self._rows.append(rows)

    def words(self) -> list[Word]:
        return self._ear.interpreter.sentence(self.search.leading_path(), self.start).words

    def _hearing(self) -> Hearing:
        return self._ear.hearing(
            self.search, [Scores.known(np.concatenate(self._rows))], self.start
        )

    def closed_result(self) -> Call | None:
        """A doubtful request may be the start of another, so only a match ends early.

        Its words must also lead the unfinished ones: "Ana al…" can only end as "Ana al cel".
        """
        interpreter = self._ear.interpreter
        best = interpreter.sentence(self.search.best_path(), self.start)
        if not (interpreter.is_closed(best) and text_of(best.words) == text_of(self.words())):
            return None
        call = self._decide(self._hearing())
        return call if (call.status, call.text) == ("match", text_of(best.words)) else None

    def result(self, has_speech: bool, is_whole: bool) -> Call:
        call = self._decide(self._hearing() if has_speech and self._rows else None)
        if is_whole or call.status == "no-input":
            return call
        return Call("no-match", call.text, words=call.words)
