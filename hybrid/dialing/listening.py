"""The search of one request, whether its scores come at once or bit by bit."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from math import log

import numpy as np

from hybrid.arrays import Floats
from hybrid.dialing.confidence import Evidence, Fit
from hybrid.dialing.decision import Call, Hearing
from hybrid.dialing.graph import CONTACT
from hybrid.dialing.meaning import Interpreter
from hybrid.graph.fst import Fst
from hybrid.model import Tuning
from hybrid.search.beam import Hypothesis, Search
from hybrid.search.determinise import word_lattice
from hybrid.search.loop import PhoneLoop
from hybrid.search.scores import Scores
from hybrid.settings import BeamOptions
from hybrid.streaming import GraphListener
from hybrid.transcript import Word, text_of

RIVAL_BEAM, MOST_RIVALS = 12, 12
LOST_SHORTFALL = 5
"""The mean shortfall beyond which the search is repeated with a wider beam."""
USUAL_CONTACTS = 1000
"""As in calibration."""
ROOM = 16
"""For the tokens of most calls."""


class _OfThread(threading.local):
    search: Search | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Another process begins with no search."""
        return type(self), ()


@dataclass(frozen=True)
class Ear:
    """What all the requests to one dialer share."""

    graph: Fst
    loops: tuple[PhoneLoop, PhoneLoop]
    """Of all phones, and of silence."""
    tuning: Tuning
    interpreter: Interpreter
    _thread: _OfThread = field(default_factory=_OfThread)

    def new_search(self, room: int = 1) -> Search:
        return Search(self.graph, self.interpreter.hmm.pdf_of, RIVAL_BEAM, room=room)

    def searched(self, table: Floats, widening: float = 1) -> Search:
        """With a beam of this many times the usual. A thread has one search, to save on memory."""
        search = self._thread.search = self._thread.search or self.new_search(ROOM)
        beam = self.tuning.beam
        wider = BeamOptions(widening * beam.beam, round(widening**3) * beam.max_active)
        search.start(wider, self.tuning.first_pass)
        search.advance(Scores.known(table))
        return search

    def _rivals(self, search: Search, table: Floats) -> tuple[list[Hypothesis], Fit]:
        """The best path and its rivals, and how well it fits."""
        pdf_of, weights = self.interpreter.hmm.pdf_of, self.tuning.first_pass

        def along(path: Hypothesis) -> Floats:
            return table[np.arange(len(table)), pdf_of[path.alignment]]

        loop, silence = (each.along_best_path(table) for each in self.loops)
        best = search.best_path()
        # One badly said word can push the right path out of the beam, and then nothing fits.
        if not best.complete or np.mean(loop - along(best)) >= LOST_SHORTFALL:
            search = self.searched(table, widening=1.6)
            best = search.best_path()
        fit = Fit(along(best), loop, silence)
        if not best.complete:
            return [best], fit
        lattice = word_lattice(search.state_lattice(), weights, RIVAL_BEAM)
        rivals, limit = islice(lattice.best_paths(weights), MOST_RIVALS), best.cost(weights)
        return [path for path in rivals if path.cost(weights) <= limit + RIVAL_BEAM], fit

    def hearing(self, search: Search, table: Floats, start: float = 0) -> Hearing:
        """Of a `search` that has advanced by `table` (steps, pdfs)."""
        (paths, fit), interpreter = self._rivals(search, table), self.interpreter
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
        super().__init__(ear.new_search(), ear.interpreter.hmm, start)
        self.search.start(ear.tuning.beam, ear.tuning.first_pass)
        self._ear, self._decide, self._rows = ear, decide, list[Floats]()

    def advance(self, rows: Floats) -> None:
        super().advance(rows)
        self._rows.append(rows)

    def words(self) -> list[Word]:
        return self._ear.interpreter.sentence(self.search.leading_path(), self.start).words

    def _hearing(self) -> Hearing:
        return self._ear.hearing(self.search, np.concatenate(self._rows), self.start)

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
