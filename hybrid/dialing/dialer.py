"""From a caller's speech to a number, or to a reason not to dial."""

from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path

import numpy as np

from hybrid import storage
from hybrid.activity import has_speech
from hybrid.audio import Audio, read_clip
from hybrid.console import warn
from hybrid.dialing.addressbook import read_contacts
from hybrid.dialing.confidence import Calibration
from hybrid.dialing.contacts import Contact
from hybrid.dialing.decision import Call, Hearing, decide
from hybrid.dialing.directory import Directory
from hybrid.dialing.graph import CALLS, dialing_graph
from hybrid.dialing.listening import Ear, LiveRequest
from hybrid.dialing.meaning import Interpreter
from hybrid.dialing.policy import Policy
from hybrid.errors import HybridError, some
from hybrid.features.utterances import Utterances
from hybrid.hmm.phones import SILENCE
from hybrid.lang.names import NamePronouncer
from hybrid.model import SPANISH, Model
from hybrid.search.loop import PhoneLoop
from hybrid.streaming import PATIENCE, Stream

THRESHOLD = 0.7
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
        graph, labels, words = dialing_graph(
            self.model, Path(grammar or CALLS), self.directory, pronounce
        )
        hmm = self.model.hmm
        loops = PhoneLoop.of(hmm), PhoneLoop.of(hmm, only=SILENCE)
        interpreter = Interpreter(labels, words, hmm, self.directory, self.policy)
        self._ear = Ear(graph, loops, self.model.tuning, interpreter)

    def hear(
        self, audio: Audio, rate: int | None = None, *, channel: int | None = None
    ) -> Hearing | None:
        """None if nobody speaks."""
        samples, rate = read_clip(audio, rate, channel, LONGEST_CALL)
        if not has_speech(samples, rate):
            return None
        acoustic, frames = self.model.acoustic, self.model.extractor.of_samples(samples, rate)
        blocks = acoustic.scores(acoustic.prepare(Utterances.join([frames]))[0])
        table = np.concatenate([block.whole_table() for block in blocks])
        return self._ear.hearing(self._ear.searched(table), table)

    def _decide(self, hearing: Hearing | None) -> Call:
        return decide(hearing, self.calibration, self.threshold)

    def dial(self, audio: Audio, rate: int | None = None, *, channel: int | None = None) -> Call:
        """`audio` is a file, or an array of samples at `rate`: 16-bit, or floats within ±1."""
        return self._decide(self.hear(audio, rate, channel=channel))

    def stream(self, rate: int = 8000, patience: float = PATIENCE) -> Stream[Call]:
        """For live audio at `rate`. After `patience` seconds without speech it gives no-input."""
        return Stream(self.model, partial(LiveRequest, self._ear, self._decide), rate, patience)
