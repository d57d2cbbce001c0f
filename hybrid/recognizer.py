"""Recognition with a model and a graph."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from hybrid import storage
from hybrid.activity import Detector, utterances
from hybrid.arrays import Ints
from hybrid.errors import HybridError
from hybrid.features.utterances import Utterances
from hybrid.gmm.lattice_fmllr import FEWEST_FRAMES
from hybrid.gmm.model import KaldiGmmModel, speech_pdfs
from hybrid.gmm.transforms import apply_fmllr, estimate_fmllr
from hybrid.graph.fst import Fst
from hybrid.imported import KaldiDecoder, unmarked_word_spans
from hybrid.model import Model
from hybrid.parallel import map_with_progress
from hybrid.search.align import frame_labels
from hybrid.search.beam import Hypothesis, Search, Weights
from hybrid.search.scores import AcousticModel
from hybrid.settings import BeamOptions
from hybrid.textfile import numbered_lines
from hybrid.transcript import Transcript, timed_words

REFINING_BEAM = 0.7
"""As a share of the beam: a decode that only feeds fMLLR can afford some errors."""
UTTERANCES_AT_ONCE = 32


@dataclass(frozen=True)
class Pass:
    """A model and the features that it is to score."""

    model: AcousticModel
    features: Utterances


class Recognizer:
    """Recognises speech with a trained model.

    >>> Recognizer("exp/cnn").transcribe("my.wav").text
    'llama a maría pérez'
    """

    def __init__(
        self, model: str | Path, grammar: str | Path | None = None, detector: Detector = "network",
        speaker: str | Path | None = None,
    ) -> None:  # fmt: skip
        """A JSGF `grammar` takes the place of the model's own language model. Speech that
        comes near none of its sentences then gives no words. `speaker` is from `hybrid adapt`."""
        self.model = Model(model, Path(speaker) if speaker else None)
        self.detector, self._strict = detector, bool(grammar)
        folder = self.model.folder / "graph"
        if grammar:
            from hybrid.grammar import grammar_graph

            self.graph, self.words = grammar_graph(self.model, Path(grammar))
        elif folder.is_dir():
            self.graph = storage.load(folder / "graph.npz", Fst)
            self.words = [line.split()[0] for _, line in numbered_lines(folder / "words.txt")]
        else:
            raise HybridError(f"{model}: it has no graph of its own; give it a --grammar")

    def search(
        self, turn: Pass, beam: BeamOptions, grid: Sequence[Weights]
    ) -> list[list[Hypothesis]]:
        """For each of `grid`, the best path of each utterance. All share the acoustic scores."""

        def search_shard(shard: range) -> list[list[Hypothesis]]:
            search, found = Search(self.graph, self.model.hmm.pdf_of), []
            for index in shard:
                blocks = turn.model.scores(turn.features[index])
                shared = [block.remembering() for block in blocks] if len(grid) > 1 else blocks
                found.append([search.run(shared, beam, weights) for weights in grid])
            return found

        shards = map_with_progress(
            f"{self.model.folder.name}: decoding", search_shard, turn.features.shards()
        )
        return [
            list(paths) for paths in zip(*(row for rows in shards for row in rows), strict=True)
        ]

    def first_pass(self, features: Utterances) -> Pass:
        if front := self.model.front:
            sat = copy(self)
            sat.model, tuning = front, front.tuning
            plain = sat.first_pass(features)
            (paths,) = sat.search(plain, tuning.beam, [tuning.first_pass])
            adapted = sat.adapted_pass(plain, paths, tuning.beam, tuning.first_pass)
            return Pass(self.model.acoustic, adapted.features)
        return Pass(self.model.acoustic, self.model.acoustic.prepare(features))

    def adapted_pass(
        self, first: Pass, paths: list[Hypothesis], beam: BeamOptions, weights: Weights
    ) -> Pass:
        """fMLLR from the first pass's best `paths`, refined on those of a decode with it."""
        assert self.model.adapted_gmm is not None
        turn = first
        for refining in (False, True):
            if refining:
                (paths,) = self.search(
                    turn, replace(beam, beam=REFINING_BEAM * beam.beam), [weights]
                )
            pdfs = speech_pdfs(self.model.hmm, frame_labels(paths, first.features))
            transforms = estimate_fmllr(self.model.adapted_gmm, first.features, turn.features, pdfs)
            turn = Pass(self.model.adapted_gmm, apply_fmllr(first.features, transforms))
        return turn

    def spell(self, paths: list[Hypothesis]) -> list[list[str]]:
        return [[self.words[word] for word in path.words] for path in paths]

    def decode(self, features: Utterances) -> Iterator[list[Hypothesis]]:
        """The best path of each utterance, after each pass: two for a SAT model, else one."""
        if isinstance(self.model.acoustic, KaldiGmmModel):
            yield from KaldiDecoder(self.model, self.graph).decode(features)
            return
        tuning, first = self.model.tuning, self.first_pass(features)
        (paths,) = self.search(first, tuning.beam, [tuning.first_pass])
        yield paths
        if self.model.adapted_gmm:
            adapted = self.adapted_pass(first, paths, tuning.beam, tuning.first_pass)
            yield from self.search(adapted, tuning.beam, [tuning.adapted_pass])

    def pieces(self, audio: Path, channel: int | None) -> Iterator[tuple[list[float], Utterances]]:
        """The starts and the features of the utterances in a file, some at a time."""
        from hybrid.audio import read_blocks  # slow to load, and the recipe's stages do without

        blocks, rate = read_blocks(audio, channel)
        pieces = utterances(blocks, rate, self.detector)
        while batch := list(islice(pieces, UTTERANCES_AT_ONCE)):
            features = [self.model.extractor.of_samples(samples, rate) for _, samples in batch]
            yield [start for start, _ in batch], Utterances.join(features, [0] * len(batch))

    def transcribe(self, audio: str | Path, channel: int | None = None) -> Transcript:
        """The words in an audio file. Its channels are averaged unless one is picked, from 1.

        A long recording is cut at its pauses, and read a little at a time.
        """
        heard = []
        for starts, features in self.pieces(Path(audio), channel):
            paths = self._final_paths(features)
            for start, path, words in zip(starts, paths, self.spell(paths), strict=True):
                if path.complete or not self._strict:
                    heard.append(timed_words(words, self._word_spans(path, words), start))
        return Transcript([words for words in heard if words])

    def _final_paths(self, speaker: Utterances) -> list[Hypothesis]:
        """Kaldi leaves a brief speaker unadapted, and then its first pass is the better."""
        passes = self.decode(speaker)
        first = next(passes)
        speech = speech_pdfs(self.model.hmm, frame_labels(first, speaker)) >= 0
        if isinstance(self.model.acoustic, KaldiGmmModel) and speech.sum() <= FEWEST_FRAMES:
            return first
        return next(passes, first)

    def _word_spans(self, path: Hypothesis, words: list[str]) -> Ints:
        acoustic = self.model.acoustic
        if isinstance(acoustic, KaldiGmmModel) and not (acoustic.marks_words or self._strict):
            return unmarked_word_spans(self.model, path.alignment, words)
        return self.model.hmm.word_spans(path.alignment)
