"""From a caller's speech to a number, or to a reason not to dial."""

from collections.abc import Iterable
from functools import cache
from itertools import islice
from math import log
from pathlib import Path

import numpy as np

from hybrid import storage
from hybrid.activity import speech_scores, speech_spans
from hybrid.arrays import Floats, bounds_of
from hybrid.audio import Audio, read_clip
from hybrid.console import warn
from hybrid.dialing.addressbook import read_contacts
from hybrid.dialing.confidence import Calibration, Evidence, Fit
from hybrid.dialing.contacts import Contact
from hybrid.dialing.decision import Call, Candidate, Hearing, decide
from hybrid.dialing.directory import Directory
from hybrid.dialing.graph import CALLS, CONTACT, NUMBER, TAGS, dialing_graph
from hybrid.dialing.numbers import dial_strings
from hybrid.dialing.policy import Policy
from hybrid.errors import HybridError, some
from hybrid.features.utterances import Utterances
from hybrid.graph.hmms import phone_loop
from hybrid.hmm.phones import SILENCE
from hybrid.lang.acceptor import Slot
from hybrid.lang.names import NamePronouncer
from hybrid.model import SPANISH, Model
from hybrid.search.beam import Hypothesis, Search
from hybrid.search.determinise import word_lattice
from hybrid.search.scores import Scores
from hybrid.settings import BeamOptions
from hybrid.transcript import Word, timed_words

THRESHOLD = 0.7
RIVAL_BEAM, MOST_RIVALS = 12, 12
LOOP_BEAM = BeamOptions(beam=2)
LOST_SHORTFALL = 5
"""The mean shortfall beyond which the search is repeated with a wider beam."""
USUAL_CONTACTS = 1000
"""As in calibration."""
LONGEST_CALL = 120
"""In seconds."""


def _read_directory(contacts: str | Path | Iterable[Contact] | None) -> Iterable[Contact]:
    if not isinstance(contacts, str | Path):
        return contacts or ()
    book = read_contacts(Path(contacts))
    if book.skipped:
        warn(f"{contacts}: {len(book.skipped)} item(s) were skipped; `hybrid contacts` says why")
    return book.contacts


class Dialer:
    """Turns a spoken request into a number. One dialer may serve several threads.

    >>> Dialer(contacts="contacts.vcf").dial("call.wav").number
    '5512345678'
    """

    def __init__(
        self,
        contacts: str | Path | Iterable[Contact] | None = None,
        *,
        model: str | Path = SPANISH,
        grammar: str | Path | None = None,
        pronunciations: str | Path | None = None,
        region: str | None = None,
        allow: str | Iterable[str] | None = None,
        threshold: float = THRESHOLD,
    ) -> None:
        if not 0 <= threshold <= 1:
            raise HybridError(f"the threshold is a probability from 0 to 1, not {threshold}")
        self.threshold, self.policy, self.model = threshold, Policy(region, allow), Model(model)
        if not self.model.speaks_spanish:
            raise HybridError(f"{model}: the dialer needs a model with the phones of `hybrid g2p`")
        if not (path := self.model.folder / "dialing.json").exists():
            warn(f"{model}: its confidences are not calibrated; check them with `hybrid evaluate`")
            path = SPANISH / path.name
        with storage.reading(path):
            self.calibration = Calibration(**storage.load_json(path))

        by_rule = NamePronouncer(Path(pronunciations) if pronunciations else None)
        pronounce = cache(lambda word: self.model.sayable(by_rule(word)))
        self.directory = Directory(_read_directory(contacts), pronounce)
        if not (self.directory.forms or self.policy.allows_numbers):
            raise HybridError("only contacts are allowed, and none were given")
        if unsayable := [contact.name for contact in self.directory.unsayable]:
            warn(
                f"these contacts cannot be asked for, for want of a name to say: {some(unsayable)}"
            )
        self._graph, self._labels = dialing_graph(
            self.model, Path(grammar or CALLS), self.directory, pronounce
        )
        self._tuning = self.model.tuning
        self._loops = phone_loop(self.model.hmm), phone_loop(self.model.hmm, only=SILENCE)

    def _words(self, path: Hypothesis) -> list[Word]:
        said = [label for n in path.words if isinstance(label := self._labels[n], str)]
        return timed_words(said, self.model.hmm.word_spans(path.alignment))

    def _request(self, path: Hypothesis) -> tuple[Slot | None, slice]:
        """The slot that a path fills, and which of its words do."""
        labels = [label for number in path.words if (label := self._labels[number]) not in TAGS]
        slots = [(label, place) for place, label in enumerate(labels) if isinstance(label, Slot)]
        if not (path.complete and slots):
            return None, slice(0)
        (slot, first), (_, end) = slots
        return slot, slice(first, end - 1)

    def _meaning(self, path: Hypothesis) -> dict[Candidate, float]:
        """Nothing if the request is unfinished or forbidden, or the number is lacking."""
        slot, request = self._request(path)
        words = self._words(path)[request]
        kinds = {TAGS[label] for number in path.words if (label := self._labels[number]) in TAGS}
        if slot == NUMBER:
            return {Candidate(s): p for s, p in self.policy.settle(dial_strings(words)).items()}
        if not (slot and self.policy.allows_contacts) or len(kinds) > 1:
            return {}
        contacts = self.directory.forms[tuple(word.word for word in words)].contacts
        return {
            Candidate(phone.dial_string, contact.name, phone.label): 1 / len(contacts) / len(phones)
            for contact in contacts
            for phones in [contact.phones_for(min(kinds, default=None))]
            for phone in phones
        }

    def _search(self, blocks: list[Scores]) -> tuple[list[Hypothesis], Fit]:
        """The best path and its rivals, and how well it fits."""
        pdf_of, beam, weights = self.model.hmm.pdf_of, self._tuning.beam, self._tuning.first_pass

        def along(path: Hypothesis) -> Floats:
            tables = [block.table for block in blocks]
            pdfs = np.split(pdf_of[path.alignment], bounds_of(list(map(len, tables)))[1:-1])
            return np.concatenate(
                [t[np.arange(len(t)), p] for t, p in zip(tables, pdfs, strict=True)]
            )

        loop, silence = (
            along(Search(g, pdf_of).run(blocks, LOOP_BEAM, weights)) for g in self._loops
        )
        search = Search(self._graph, pdf_of, RIVAL_BEAM)
        # One badly said word can push the right path out of the beam, and then nothing fits.
        for tried in (beam, BeamOptions(1.6 * beam.beam, 4 * beam.max_active)):
            best = search.run(blocks, tried, weights)
            fit = Fit(along(best), loop, silence)
            if best.complete and np.mean(loop - fit.path) < LOST_SHORTFALL:
                break
        if not best.complete:
            return [best], fit
        lattice = word_lattice(search.state_lattice(), weights, RIVAL_BEAM)
        rivals, limit = islice(lattice.best_paths(weights), MOST_RIVALS), best.cost(weights)
        return [path for path in rivals if path.cost(weights) <= limit + RIVAL_BEAM], fit

    def hear(
        self, audio: Audio, rate: int | None = None, *, channel: int | None = None
    ) -> Hearing | None:
        """None if nobody speaks."""
        samples, rate = read_clip(audio, rate, channel, LONGEST_CALL)
        if not len(speech_spans(speech_scores(samples, rate))):
            return None
        acoustic = self.model.acoustic
        features = acoustic.prepare(
            Utterances.join([self.model.extractor.of_samples(samples, rate)], [0])
        )
        rivals, fit = self._search([b.remembering() for b in acoustic.scores(features[0])])
        meanings, (slot, request) = list(map(self._meaning, rivals)), self._request(rivals[0])
        evidence = None
        if meanings[0]:
            # A short list gives a name a low graph cost, but makes no stranger's name less likely.
            handicap = (
                max(0, log(USUAL_CONTACTS / len(self.directory.contacts))) if slot == CONTACT else 0
            )
            evidence = Evidence.of(rivals[0], request, fit, self.model.hmm, handicap)
        costs = np.array([rival.cost(self._tuning.first_pass) for rival in rivals])
        return Hearing(self._words(rivals[0]), evidence, slot == CONTACT, costs, meanings)

    def dial(self, audio: Audio, rate: int | None = None, *, channel: int | None = None) -> Call:
        """`audio` is a file, or an array of samples at `rate`: 16-bit, or floats within ±1."""
        return decide(self.hear(audio, rate, channel=channel), self.calibration, self.threshold)
