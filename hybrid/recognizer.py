"""Transcribing audio, from files or as it comes."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import partial
from itertools import islice
from pathlib import Path

from hybrid.activity import Detector, utterances
from hybrid.arrays import Floats
from hybrid.audio import read_blocks
from hybrid.combination import Blend, Combination, language_models, own_ngrams, stored_blend
from hybrid.decoder import Decoded, Decoder, lattice_of
from hybrid.errors import HybridError
from hybrid.features.utterances import Utterances
from hybrid.greedy import GreedyDecoder, GreedyListener, transcript_of
from hybrid.lang.ngrams import Ngrams
from hybrid.lm.rescorer import Rescored, Rescorer
from hybrid.model import member_folders, model_folder, refuse_combination
from hybrid.search.beam import Search
from hybrid.search.lattice import Lattice
from hybrid.search.transducer import TransducerSearch
from hybrid.searching import CustomDecoder, SearchKind
from hybrid.streaming import LONGEST, PATIENCE, GraphListener, Stream
from hybrid.transcript import (
    Alternative,
    HeardWord,
    Transcript,
    Word,
    joined,
    others_merged,
    timed_words,
)

UTTERANCES_AT_ONCE = 32
Found = tuple[list[Decoded], int, float]
"""What each model made of some utterances, the index of one, and the second when it starts."""
Heard = tuple[list[HeardWord], list[Alternative], Lattice]


def _batches(
    audio: Path, channel: int | None, detector: Detector
) -> Iterator[tuple[list[float], list[Floats], int]]:
    """The starts, the samples and the rate of the utterances in a file, some at a time."""
    blocks, rate = read_blocks(audio, channel)
    pieces = utterances(blocks, rate, detector)
    while batch := list(islice(pieces, UTTERANCES_AT_ONCE)):
        yield [start for start, _ in batch], [samples for _, samples in batch], rate


def _features(decoder: Decoder, sounds: list[Floats], rate: int) -> Utterances:
    features = [decoder.model.extractor.of_samples(samples, rate) for samples in sounds]
    return Utterances.join(features)


def _by_kind(paths: Sequence[str | Path]) -> dict[bool, Path]:
    """Language models, by whether they are neural."""
    for path in paths:
        if not Path(path).exists():
            raise HybridError(f"{path}: no such file or folder")
    if len(found := {Path(path).is_dir(): Path(path) for path in paths}) < len(paths):
        raise HybridError(
            "rescoring takes one n-gram and one neural model at most; "
            "`hybrid lm interpolate` makes several n-grams into one"
        )
    return found


class Recognizer(CustomDecoder):
    """Recognises speech with a trained model, or with a combination of them.

    >>> Recognizer("exp/cnn").transcribe("my.wav").text
    'llama a maría pérez'
    """

    def __init__(
        self, model: str | Path, grammar: str | Path | None = None, detector: Detector = "network",
        speaker: str | Path | None = None, lm: str | Path | None = None,
        rescore: str | Path | Sequence[str | Path] = (), search: SearchKind = "beam",
        hypotheses: int | None = None,
    ) -> None:  # fmt: skip
        """A JSGF `grammar` or an ARPA `lm` takes the place of the model's own language models.
        Speech that comes near no sentence of a grammar gives no words. An ARPA file and a neural
        model's folder may each `rescore` what is found. `speaker` is from `hybrid adapt`.
        A transducer's `search` keeps so many `hypotheses`, and its `lm` may be a neural one."""
        rescoring = _by_kind([rescore] if isinstance(rescore, str | Path) else rescore)
        if grammar and (lm or rescoring):
            raise HybridError("a grammar goes with no language model; drop --lm and --rescore")
        if speaker:
            refuse_combination(model_folder(model))
        inner = member_folders(model_folder(model))
        super().__init__(model, None if inner else grammar, Path(speaker) if speaker else None)
        self._members = [CustomDecoder(folder, grammar) for folder in inner] or [self]
        self.detector, first = detector, self._members[0]

        self.choose_search(search, hypotheses, has_language=bool(grammar or lm or rescoring))
        self._greedy = GreedyDecoder(self.model, self.words) if search == "greedy" else None
        ngrams = self._use_lm(Path(lm), rescores=bool(rescoring)) if lm else None
        if first.graph_is_new or (first.model.folder / "graph").is_dir():  # `es` awaits phrases.
            self.words, self.graph, self.grammar = first.words, first.graph, first.grammar
        self._combination = self._combined(ngrams, rescoring)

    def _use_lm(self, path: Path, rescores: bool) -> Ngrams | None:
        """Gives the n-grams that the graphs now hold, if they have changed."""
        from hybrid.grammar import ngram_graph, spoken_ngrams

        if path.is_dir() and self.loss == "transducer":
            if rescores:
                raise HybridError("a neural --lm has the last word; drop --rescore")
            self.fuse(path)
            return None
        ngrams, lexicon = spoken_ngrams(self._members[0].model, path)
        for member in self._members:
            member.rebuild_graphs(partial(ngram_graph, ngrams=ngrams, lexicon=lexicon))
        return ngrams

    def _combined(self, ngrams: Ngrams | None, rescoring: dict[bool, Path]) -> Combination | None:
        """None for a single model that nothing rescores."""
        first, blend, rescorer = self._members[0], stored_blend(self.folder), None
        if first.graph_is_new:  # The rest was chosen for the language models that it replaces.
            blend = Blend(blend.scale)
        else:
            rescoring = _by_kind(language_models(self.folder)) | rescoring
        if rescoring:
            in_graph = ngrams or own_ngrams(first.folder)
            rescorer = Rescorer(self.words, in_graph, list(rescoring.values()))
        elif first is self:
            return None
        return Combination(self._members, rescorer, blend, strict=bool(self.grammar))

    def pieces(self, audio: Path, channel: int | None) -> Iterator[tuple[list[float], Utterances]]:
        """The starts and the features of the utterances in a file, some at a time."""
        for starts, sounds, rate in _batches(audio, channel, self.detector):
            yield starts, _features(self, sounds, rate)

    def _heard(self, decodes: list[Decoded], index: int, start: float, nbest: int) -> Heard:
        if not (combination := self._combination):
            (decoded,) = decodes
            words = others_merged(self.heard_words(decoded, index, start))
            return words, self.alternatives(decoded, index, nbest), decoded.lattices[index]
        found = [Rescored(decoded.lattices[index], decoded.weights) for decoded in decodes]
        verdict = combination.verdict(combination.rescored(found))
        words = combination.heard_words(verdict, start)
        return words, combination.alternatives(verdict, nbest), verdict.lattice

    def transcribe(
        self, audio: str | Path, channel: int | None = None, nbest: int = 5
    ) -> Transcript:
        """The words in an audio file. Its channels are averaged unless one is picked, from 1.

        A long recording is cut at its pauses, and read a little at a time.
        """
        if greedy := self._greedy:
            pieces = self.pieces(Path(audio), channel)
            return transcript_of(words for piece in pieces for words in greedy.decode(*piece))

        def found() -> Iterator[Found]:
            for starts, sounds, rate in _batches(Path(audio), channel, self.detector):
                decodes = [each.final_pass(_features(each, sounds, rate)) for each in self._members]
                yield from ((decodes, index, start) for index, start in enumerate(starts))

        return self.transcript(found(), nbest)

    def transcript(self, found: Iterable[Found], nbest: int) -> Transcript:
        heard, texts, lattices = [], [Alternative("", 1.0)], {}
        for decodes, index, start in found:
            if not self.grammar or any(each.paths[index].complete for each in decodes):
                words, others, lattices[start] = self._heard(decodes, index, start, nbest)
                heard.append(words)
                texts = joined(texts, others, nbest)
        return Transcript([words for words in heard if words], texts, lattices)

    def with_phrases(self, phrases: Iterable[str]) -> "Recognizer":
        """One that shares this model, and hears only the words of `phrases`."""
        from hybrid.grammar import ngram_graph, phrase_ngrams

        refuse_combination(self.folder)
        graph, other = ngram_graph(self.model, *phrase_ngrams(self.model, phrases)), copy(self)
        other.use_graph(*graph)
        other.grammar = other._gains = other._greedy = other._combination = None
        other._members = [other]
        return other

    def stream(
        self, rate: int = 8000, patience: float = PATIENCE, nbest: int = 5
    ) -> Stream[Transcript]:
        """For live audio at `rate`. After `patience` seconds without speech it gives no words."""
        if self._greedy:
            return Stream(self.model, partial(GreedyListener, self._greedy), rate, patience)
        return Stream(self.model, partial(_LiveUtterance, self, nbest), rate, patience)


class _LiveUtterance(GraphListener[Search | TransducerSearch]):
    def __init__(self, recognizer: Recognizer, nbest: int, start: float) -> None:
        self._recognizer, self._nbest, tuning = recognizer, nbest, recognizer.tuning
        search = recognizer.searches(tuning.lattice_beam)()
        search.start(tuning.beam, tuning.searching(False))
        super().__init__(search, recognizer.model.topology, start)

    def words(self) -> list[Word]:
        path = self.search.leading_path()
        names, spans = self._recognizer.names(path.words), self.hmm.word_spans(path.alignment)
        return others_merged(timed_words(names, spans, self.start))

    def closed_result(self) -> Transcript | None:
        """Long speech is divided at a short pause too, rather than cut within a word."""
        path, grammar = self.search.best_path(), self._recognizer.grammar
        if grammar:
            is_over = path.complete and grammar.is_closed(self._recognizer.names(path.words))
        else:
            is_over = self.spoken() > LONGEST // 2
        return self.result(True, True) if is_over else None

    def result(self, has_speech: bool, is_whole: bool) -> Transcript:
        if not has_speech:
            return self._recognizer.transcript([], self._nbest)
        tuning = self._recognizer.tuning
        lattice = lattice_of(self.search, tuning.searching(False), tuning.lattice_beam)
        decoded = Decoded.picked([lattice], tuning.picking(False), tuning.mbr)
        return self._recognizer.transcript([([decoded], 0, self.start)], self._nbest)
