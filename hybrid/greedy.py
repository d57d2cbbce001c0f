"""Words from a greedy search, which may spell one that no lexicon has."""

from collections.abc import Iterable, Iterator
from math import exp, prod

import numpy as np

from hybrid.accents import composed
from hybrid.arrays import Floats
from hybrid.features.utterances import Utterances
from hybrid.graph.topology import id_of, unit_of, word_places
from hybrid.lang.lexicon import GARBAGE_NAME, UNKNOWN
from hybrid.lang.spelling import Speller
from hybrid.model import Model
from hybrid.search.greedy import GreedyCtc, GreedySearch, GreedyTransducer
from hybrid.search.scores import Scores
from hybrid.streaming import end_of_speech
from hybrid.transcript import Alternative, HeardWord, Transcript, Word, text_of, timed_words


def transcript_of(utterances: Iterable[list[HeardWord]]) -> Transcript:
    heard = [words for words in utterances if words]
    words = [word for utterance in heard for word in utterance]
    text, chance = text_of(words), prod(word.confidence for word in words)
    return Transcript(heard, [Alternative(text, float(chance))], {})


class GreedyDecoder:
    def __init__(self, model: Model, favoured: list[str]) -> None:
        """Of listed words that have the same units, one of `favoured` is taken."""
        assert model.units
        self.model, self._names, lexicon = model, model.units.names, model.lexicon
        self._speller, self._spells = Speller(lexicon.words), model.text_rules.by_rule == "letters"
        ranked = sorted(filter(lexicon.is_speech, lexicon.words), key=set(favoured).__contains__)
        self._listed = {tuple(model.units.of_word(said)): w for w in ranked for said in lexicon[w]}

    def _word(self, units: tuple[int, ...]) -> str:
        names = [self._names[unit] for unit in units]
        is_spelt = self._spells and GARBAGE_NAME not in names
        spelt = self._speller.word(composed("".join(names))) if is_spelt else UNKNOWN
        return self._listed.get(units, spelt)

    def search(self) -> GreedySearch:
        return GreedyTransducer(self.model.joint) if self.model.joint else GreedyCtc()

    def heard_words(self, search: GreedySearch, start: float) -> list[HeardWord]:
        """A word's confidence is the product of the posteriors along it, which is cautious."""
        alignment, heard = np.array(search.alignment, np.int32), []
        places, spans = word_places(alignment), self.model.topology.word_spans(alignment)
        said = (unit_of(ids[ids == id_of(unit_of(ids))]) for ids in map(alignment.take, places))
        words = timed_words([self._word(tuple(units.tolist())) for units in said], spans, start)
        for word, own in zip(words, places, strict=True):
            confidence = exp(min(0, sum(search.log_posteriors[own[0] : own[-1] + 1])))
            heard.append(HeardWord(word.word, word.start, word.end, confidence, []))
        return heard

    def decode(self, starts: list[float], features: Utterances) -> Iterator[list[HeardWord]]:
        inputs = self.model.acoustic.prepare(features)
        for index, start in enumerate(starts):
            search = self.search()
            for block in self.model.acoustic.scores(inputs[index]):
                search.advance(block)
            yield self.heard_words(search, start)


class GreedyListener:
    """For a `Stream`."""

    def __init__(self, decoder: GreedyDecoder, start: float) -> None:
        self._decoder, self._search, self._start = decoder, decoder.search(), start

    def advance(self, rows: Floats) -> None:
        self._search.advance(Scores.known(rows))

    def spoken(self) -> int:
        alignment = np.array(self._search.alignment, np.int32)
        return end_of_speech(self._decoder.model.topology, alignment)

    def words(self) -> list[Word]:
        return list(self._decoder.heard_words(self._search, self._start))

    def closed_result(self) -> None:
        """Any word may follow."""

    def result(self, has_speech: bool, is_whole: bool) -> Transcript:
        return transcript_of([self._decoder.heard_words(self._search, self._start)] * has_speech)
