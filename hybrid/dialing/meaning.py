"""What a path through the dialer's graph asks for."""

from dataclasses import dataclass

from hybrid.dialing.contacts import Kind
from hybrid.dialing.decision import Candidate
from hybrid.dialing.directory import Directory, Form
from hybrid.dialing.graph import CONTACT, NUMBER, TAGS
from hybrid.dialing.numbers import OPEN_ENDED, dial_strings
from hybrid.dialing.policy import Policy
from hybrid.hmm.model import Hmm
from hybrid.lang.acceptor import Label, Slot
from hybrid.lang.spelling import unaccented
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
    grammar_words: set[str]
    """Those that can be said outside a name, without their accents."""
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
        contacts = self._form(words).contacts
        return {
            Candidate(phone.dial_string, contact.name, phone.label): 1 / len(contacts) / len(phones)
            for contact in contacts
            for phones in [contact.phones_for(min(sentence.kinds, default=None))]
            for phone in phones
        }

    def _form(self, words: list[Word]) -> Form:
        return self.directory.forms[tuple(word.word for word in words)]

    def _name_is_over(self, words: list[Word]) -> bool:
        """A contact may be called Oficina, but "a la oficina" may go on with "de Ana"."""
        form = self._form(words)
        is_lead_in = all(unaccented(word.word) in self.grammar_words for word in words)
        return form.whole and not (form.may_go_on or is_lead_in)

    def _number_is_over(self, words: list[Word], number: str) -> bool:
        """In every reading: what fills a number as 800 12 may be the start of another as 812."""
        if words[-1].word in OPEN_ENDED or not self.policy.is_in_use(number):
            return False
        return not any(self.policy.may_go_on(s) for s, p in dial_strings(words).items() if p)

    def is_closed(self, sentence: Sentence) -> bool:
        """True if no further words could ask for another number."""
        if not (meaning := self.meaning(sentence)):
            return False
        words = sentence.words[sentence.request]
        is_followed = sentence.request.stop < len(sentence.words)
        if sentence.slot == CONTACT:
            contacts = self._form(words).contacts
            has_choice = not sentence.kinds and any(len(each.phones) > 1 for each in contacts)
            return not has_choice and (is_followed or self._name_is_over(words))
        number = max(meaning, key=meaning.__getitem__).number
        return is_followed or self._number_is_over(words, number)
