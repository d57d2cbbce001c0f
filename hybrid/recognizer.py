"""Transcribing audio files."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from hybrid.activity import Detector, utterances
from hybrid.arrays import Floats
from hybrid.combination import Blend, Combination, language_models, own_ngrams, stored_blend
from hybrid.decoder import Decoded, Decoder
from hybrid.errors import HybridError
from hybrid.features.utterances import Utterances
from hybrid.lm.rescorer import Rescored, Rescorer
from hybrid.model import member_folders, model_folder, refuse_combination
from hybrid.search.lattice import Lattice
from hybrid.transcript import Alternative, HeardWord, Transcript, joined

UTTERANCES_AT_ONCE = 32
Heard = tuple[list[HeardWord], list[Alternative], Lattice]


def _batches(
    audio: Path, channel: int | None, detector: Detector
) -> Iterator[tuple[list[float], list[Floats], int]]:
    """The starts, the samples and the rate of the utterances in a file, some at a time."""
    from hybrid.audio import read_blocks  # slow to load, and the recipe's stages do without

    blocks, rate = read_blocks(audio, channel)
    pieces = utterances(blocks, rate, detector)
    while batch := list(islice(pieces, UTTERANCES_AT_ONCE)):
        yield [start for start, _ in batch], [samples for _, samples in batch], rate


def _features(decoder: Decoder, sounds: list[Floats], rate: int) -> Utterances:
    features = [decoder.model.extractor.of_samples(samples, rate) for samples in sounds]
    return Utterances.join(features, [0] * len(features))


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


class Recognizer(Decoder):
    """Recognises speech with a trained model, or with a combination of them.

    >>> Recognizer("exp/cnn").transcribe("my.wav").text
    'llama a maría pérez'
    """

    def __init__(
        self, model: str | Path, grammar: str | Path | None = None, detector: Detector = "network",
        speaker: str | Path | None = None, lm: str | Path | None = None,
        rescore: str | Path | Sequence[str | Path] = (),
    ) -> None:  # fmt: skip
        """A JSGF `grammar` or an ARPA `lm` takes the place of the model's own language models.
        Speech that comes near no sentence of a grammar gives no words. An ARPA file and a neural
        model's folder may each `rescore` what is found. `speaker` is from `hybrid adapt`."""
        given = _by_kind([rescore] if isinstance(rescore, str | Path) else rescore)
        if grammar and (lm or given):
            raise HybridError("a grammar goes with no language model; drop --lm and --rescore")
        if speaker:
            refuse_combination(model_folder(model))
        inner = member_folders(model_folder(model))
        super().__init__(model, None if inner else grammar, Path(speaker) if speaker else None)
        self._members = [Decoder(folder, grammar) for folder in inner] or [self]
        self.detector, self._strict, first = detector, bool(grammar), self._members[0]
        if lm:
            from hybrid.grammar import ngram_graph, spoken_ngrams

            ngrams, lexicon = spoken_ngrams(first.model, Path(lm))
            fronts = [member.front for member in self._members if member.model.front]
            for member in self._members + fronts:
                member.use_graph(*ngram_graph(member.model, ngrams, lexicon))
        self.words, self.graph, rescorer = first.words, first.graph, None
        if others := given if grammar or lm else _by_kind(language_models(self.folder)) | given:
            own = ngrams if lm else own_ngrams(first.folder)
            rescorer = Rescorer(self.words, own, list(others.values()))
        self._combination = None
        if inner or rescorer:
            blend = stored_blend(self.folder)
            if grammar or lm:  # The rest was chosen for the language models that these replace.
                blend = Blend(blend.scale)
            self._combination = Combination(self._members, rescorer, blend, self._strict)

    def pieces(self, audio: Path, channel: int | None) -> Iterator[tuple[list[float], Utterances]]:
        """The starts and the features of the utterances in a file, some at a time."""
        for starts, sounds, rate in _batches(audio, channel, self.detector):
            yield starts, _features(self, sounds, rate)

    def _heard(self, decodes: list[Decoded], index: int, start: float, nbest: int) -> Heard:
        if not (combination := self._combination):
            (decoded,) = decodes
            words = self.heard_words(decoded, index, start)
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
        heard, texts, lattices = [], [Alternative("", 1.0)], {}
        for starts, sounds, rate in _batches(Path(audio), channel, self.detector):
            decodes = [each.final_pass(_features(each, sounds, rate)) for each in self._members]
            for index, start in enumerate(starts):
                if not self._strict or any(each.paths[index].complete for each in decodes):
                    words, others, lattices[start] = self._heard(decodes, index, start, nbest)
                    heard.append(words)
                    texts = joined(texts, others, nbest)
        return Transcript([words for words in heard if words], texts, lattices)
