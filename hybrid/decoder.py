"""From features to lattices and words, with one model and one graph."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, islice
from math import exp
from pathlib import Path

from hybrid import storage
from hybrid.arrays import Ints
from hybrid.errors import HybridError
from hybrid.features.utterances import Utterances
from hybrid.gmm.lattice_fmllr import FEWEST_FRAMES, Posteriors, adapted_to
from hybrid.gmm.model import GmmModel, KaldiGmmModel, speech_pdfs
from hybrid.graph.fst import Fst
from hybrid.imported import KaldiDecoder, unmarked_word_spans
from hybrid.model import Model, Tuning, model_folder
from hybrid.parallel import map_shards, map_with_progress
from hybrid.search.align import frame_labels
from hybrid.search.beam import Hypothesis, Search, Weights
from hybrid.search.consensus import ConfusionNetwork, least_risk_path
from hybrid.search.determinise import word_lattice
from hybrid.search.lattice import Lattice
from hybrid.search.pooled import Pooled
from hybrid.search.scores import AcousticModel
from hybrid.search.transducer import TimeSynchronous, TransducerSearch
from hybrid.settings import BeamOptions
from hybrid.textfile import numbered_lines
from hybrid.transcript import Alternative, HeardWord, set_ctm, timed_words

REFINING_BEAM = 0.7
"""As a share of the beam: a decode that only feeds fMLLR can afford some errors."""
REFINING_LATTICE_BEAM = 6.0
DOUBT = 1.5
"""fMLLR's posteriors are flatter by this factor, so that it learns less from a wrong word."""
LEAST_ALTERNATIVE = 0.01
"""The posterior below which a word is not worth listing beside another."""


@dataclass(frozen=True)
class Pass:
    """A model and the features that it is to score."""

    model: AcousticModel
    features: Utterances


@dataclass(frozen=True)
class Decoded:
    """What a pass made of each utterance."""

    lattices: list[Lattice]
    paths: list[Hypothesis]
    weights: Weights

    @classmethod
    def picked(cls, lattices: list[Lattice], weights: Weights, mbr: bool) -> "Decoded":
        pick = least_risk_path if mbr else Lattice.best_path
        each = map_shards if len(lattices) > 1 else map
        return cls(lattices, list(each(lambda one: pick(one, weights), lattices)), weights)


def lattice_of(search: Search | TransducerSearch, weights: Weights, beam: float) -> Lattice:
    if isinstance(search, TransducerSearch):
        return Lattice.of_paths(search.best_paths())
    return word_lattice(search.state_lattice(), weights, beam)


def heard_in(
    network: ConfusionNetwork, names: list[str], spans: Ints, start: float
) -> list[HeardWord]:
    """The words of an utterance that begins `start` seconds into its recording."""
    words, confidences = [names[n] for n in network.words], network.confidences.tolist()
    heard = []
    for place, word in enumerate(timed_words(words, spans, start)):
        rivals = network.rivals(place, LEAST_ALTERNATIVE)
        others = [Alternative(names[n] if n else "", chance) for n, chance in rivals]
        heard.append(HeardWord(word.word, word.start, word.end, confidences[place], others))
    return heard


class Decoder:
    """The model, the graph and its words are each read when first needed."""

    def __init__(self, model: str | Path, speaker: Path | None = None) -> None:
        self.folder, self._speaker, self.graph_is_new = model_folder(model), speaker, False

    def use_graph(self, graph: Fst, words: list[str]) -> None:
        self.graph, self.words, self.graph_is_new = graph, words, True

    @cached_property
    def model(self) -> Model:
        return Model(self.folder, self._speaker)

    @property
    def tuning(self) -> Tuning:
        return self.model.tuning

    def _graph_file(self, name: str) -> Path:
        if not (folder := self.model.folder / "graph").is_dir():
            hint = "give it a --grammar, or an ARPA file with --lm"
            raise HybridError(f"{self.folder}: it has no graph of its own; {hint}")
        return folder / name

    @cached_property
    def graph(self) -> Fst:
        return storage.load(self._graph_file("graph.npz"), Fst)

    @cached_property
    def words(self) -> list[str]:
        return [line.split()[0] for _, line in numbered_lines(self._graph_file("words.txt"))]

    def searches(self, lattice_beam: float) -> Callable[[], Search | TransducerSearch]:
        """Makes one for each thread, which may be another machine's."""
        if self.model.joint:
            return partial(TimeSynchronous, self.graph, self.model.joint)
        return partial(Search, self.graph, self.model.topology.pdf_of, lattice_beam)

    def lattices(
        self, turn: Pass, beam: BeamOptions, weights: Weights, lattice_beam: float
    ) -> list[Lattice]:
        new_search = self.searches(lattice_beam)

        def search_shard(shard: range) -> list[Lattice]:
            search, found = new_search(), []
            for index in shard:
                search.start(beam, weights)
                for block in turn.model.scores(turn.features[index]):
                    search.advance(block)
                found.append(lattice_of(search, weights, lattice_beam))
            return found

        label = f"{self.model.folder.name}: decoding"
        shards = turn.features.shards()
        return list(chain(*map_with_progress(label, search_shard, shards, afar=True)))

    def decode_pass(self, turn: Pass, tuning: Tuning, adapted: bool = False) -> Decoded:
        found = self.lattices(turn, tuning.beam, tuning.searching(adapted), tuning.lattice_beam)
        return Decoded.picked(found, tuning.picking(adapted), tuning.mbr)

    def adapted_features(self, features: Utterances) -> Utterances:
        """What a SAT model would decode in its last pass."""
        plain, tuning = self.first_pass(features), self.tuning
        found = self.decode_pass(plain, tuning).lattices
        return self.adapted_pass(plain, found, tuning.beam, tuning.searching(False)).features

    @cached_property
    def front(self) -> "Decoder":
        return Decoder(self.folder / "front")

    def first_pass(self, features: Utterances) -> Pass:
        acoustic = self.model.acoustic
        if isinstance(acoustic, GmmModel) or not self.model.front:
            scorer = Pooled(acoustic) if self.model.loss == "classifier" else acoustic
            return Pass(scorer, acoustic.prepare(features))
        return Pass(acoustic, acoustic.prepare(features, self.through_front(features)))

    def through_front(self, features: Utterances) -> Utterances:
        return self.front.adapted_features(features.columns(self.model.extractor.extra_bands))

    def adapted_pass(
        self, first: Pass, lattices: list[Lattice], beam: BeamOptions, weights: Weights
    ) -> Pass:
        """fMLLR from the first pass's `lattices`, refined on those of a decode with it."""
        gmm, turn = self.model.adapted_gmm, first
        assert gmm is not None
        doubting = replace(weights, lm_weight=DOUBT * weights.lm_weight)
        for refining in (False, True):
            if refining:
                narrow = replace(beam, beam=REFINING_BEAM * beam.beam)
                lattices = self.lattices(turn, narrow, weights, REFINING_LATTICE_BEAM)
            posteriors = [Posteriors.of(each, doubting, self.model.hmm) for each in lattices]
            turn = Pass(gmm, adapted_to(gmm, first.features, turn.features, posteriors))
        return turn

    def names(self, words: Ints) -> list[str]:
        return [self.words[word] for word in words.tolist()]

    def spell(self, paths: list[Hypothesis]) -> list[list[str]]:
        return [self.names(path.words) for path in paths]

    def passes(self, features: Utterances) -> Iterator[Decoded]:
        """Two for a SAT model, else one."""
        tuning = self.tuning
        if isinstance(self.model.acoustic, KaldiGmmModel):
            for number, found in enumerate(KaldiDecoder(self.model, self.graph).lattices(features)):
                yield Decoded.picked(found, tuning.picking(adapted=number > 0), tuning.mbr)
            return
        first = self.first_pass(features)
        yield (decoded := self.decode_pass(first, tuning))
        if self.model.adapted_gmm:
            second = self.adapted_pass(
                first, decoded.lattices, tuning.beam, tuning.searching(False)
            )
            yield self.decode_pass(second, tuning, adapted=True)

    def decode(self, features: Utterances) -> Iterator[list[Hypothesis]]:
        """The path chosen for each utterance, after each pass."""
        return (decoded.paths for decoded in self.passes(features))

    def final_pass(self, speaker: Utterances) -> Decoded:
        """Kaldi leaves a brief speaker unadapted, and then its first pass is the better."""
        passes = self.passes(speaker)
        first = next(passes)
        if isinstance(self.model.acoustic, KaldiGmmModel):
            speech = speech_pdfs(self.model.hmm, frame_labels(first.paths, speaker)) >= 0
            if speech.sum() <= FEWEST_FRAMES:
                return first
        return next(passes, first)

    def word_spans(self, path: Hypothesis) -> Ints:
        acoustic = self.model.acoustic
        if isinstance(acoustic, KaldiGmmModel) and not (acoustic.marks_words or self.graph_is_new):
            return unmarked_word_spans(self.model, path.alignment, self.names(path.words))
        return self.model.topology.word_spans(path.alignment)

    def heard_words(self, decoded: Decoded, index: int, start: float = 0) -> list[HeardWord]:
        path = decoded.paths[index]
        network = ConfusionNetwork.around(decoded.lattices[index], path.words, decoded.weights)
        return heard_in(network, self.words, self.word_spans(path), start)

    def ctm(self, decoded: Decoded, ids: list[str]) -> Iterator[str]:
        return set_ctm(ids, (self.heard_words(decoded, index) for index in range(len(ids))))

    def alternatives(self, decoded: Decoded, index: int, most: int) -> list[Alternative]:
        """The likeliest sentences of one utterance."""
        lattice, weights = decoded.lattices[index], decoded.weights
        paths, total = list(islice(lattice.best_paths(weights), most)), lattice.total_cost(weights)
        return [
            Alternative(" ".join(words), min(1.0, exp(total - path.cost(weights))))
            for path, words in zip(paths, self.spell(paths), strict=True)
        ]
