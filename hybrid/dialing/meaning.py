"""What a path through the dialer's graph asks for."""

from dataclasses import dataclass

from hybrid.dialing.contacts import Kind
from hybrid.dialing.decision import Candidate
from hybrid.dialing.directory import Directory
from hybrid.dialing.graph import CONTACT, NUMBER, TAGS
from hybrid.dialing.numbers import OPEN_ENDED, dial_strings
from hybrid.dialing.policy import Policy
from hybrid.hmm.model import Hmm
from hybrid.lang.acceptor import Label, Slot
from hybrid.search.beam import Hypothesis
from hybrid.transcript import Word, timed_words


@dataclass(frozen=True)
class Sentence:
    words: list[Word]
    slot: Slot | None
    """None if the sentence is unfinished."""
    request: slice
    """The words that fill the slot."""
    kinds: set[Kind]


@dataclass(frozen=True)
class Interpreter:
    labels: list[Label]
    hmm: Hmm
    directory: Directory
    policy: Policy

    def sentence(self, path: Hypothesis, start: float) -> Sentence:
        """Of an utterance that begins `start` seconds into its recording."""
        tagged = [self.labels[number] for number in path.words.tolist()]
        labels = [label for label in tagged if label not in TAGS]
        said = [label for label in labels if isinstance(label, str)]
        words = timed_words(said, self.hmm.word_spans(path.alignment), start)
        slots = [(label, place) for place, label in enumerate(labels) if isinstance(label, Slot)]
        if not (path.complete and slots):
            return Sentence(words, None, slice(0), set())
        (slot, first), (_, end) = slots
        return Sentence(words, slot, slice(first, end - 1), {TAGS[t] for t in tagged if t in TAGS})

    def meaning(self, sentence: Sentence) -> dict[Candidate, float]:
        """Nothing if the request is unfinished or forbidden, or the number is lacking."""
        words = sentence.words[sentence.request]
        if sentence.slot == NUMBER:
            return {Candidate(s): p for s, p in self.policy.settle(dial_strings(words)).items()}
        if not (sentence.slot and self.policy.allows_contacts) or len(sentence.kinds) > 1:
            return {}
        contacts = self.directory.forms[tuple(word.word for word in words)].contacts
        return {
            Candidate(phone.dial_string, contact.name, phone.label): 1 / len(contacts) / len(phones)
            for contact in contacts
            for phones in [contact.phones_for(min(sentence.kinds, default=None))]
            for phone in phones
        }

    def is_closed(self, sentence: Sentence) -> bool:
        """True if no further words could ask for another number."""
        if not (meaning := self.meaning(sentence)):
            return False
        said = tuple(word.word for word in sentence.words[sentence.request])
        is_followed = sentence.request.stop < len(sentence.words)
        if sentence.slot == CONTACT:
            form = self.directory.forms[said]
            has_choice = not sentence.kinds and any(len(each.phones) > 1 for each in form.contacts)
            return not has_choice and (is_followed or (form.whole and not form.may_go_on))
        number = max(meaning, key=meaning.__getitem__).number
        return is_followed or (said[-1] not in OPEN_ENDED and self.policy.is_complete(number))
