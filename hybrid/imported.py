"""Decoding with a model from Kaldi, in the steps that its own scripts take, to get the same words.

Kaldi searches at one LM weight, keeps the sentences that come close in a lattice, and applies the
weights that were tuned only to those. A search at the tuned weights often finds other words.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hybrid.arrays import Ints
from hybrid.features.utterances import Utterances
from hybrid.gmm.lattice_fmllr import Posteriors, speaker_transforms
from hybrid.gmm.mixtures import DiagGmm
from hybrid.gmm.model import GmmModel
from hybrid.gmm.transforms import apply_fmllr
from hybrid.graph.fst import Fst
from hybrid.hmm.phones import POSITIONS
from hybrid.lang.lexicon import SILENCE_NAME
from hybrid.model import Model
from hybrid.parallel import map_with_progress
from hybrid.search.beam import Hypothesis
from hybrid.search.lattice import Lattice
from hybrid.search.lattice_search import LatticeSearch
from hybrid.search.sentences import Sentences
from hybrid.settings import BeamOptions

LM_WEIGHT = 12.0
FIRST_BEAM = BeamOptions(beam=10.0, max_active=2000)
LATTICE_BEAM, REFINING_BEAM = 6.0, 4.0


@dataclass(frozen=True)
class KaldiDecoder:
    model: Model
    graph: Fst

    def _lattices(self, gmm: DiagGmm, features: Utterances, beam: BeamOptions) -> list[Lattice]:
        def search_shard(shard: range) -> list[Lattice]:
            search = LatticeSearch(self.graph, self.model.hmm.pdf_of, LM_WEIGHT, LATTICE_BEAM)
            return [search.run(gmm.scores(features[index]), beam) for index in shard]

        label = f"{self.model.folder.name}: decoding"
        shards = map_with_progress(label, search_shard, features.shards())
        return [lattice for shard in shards for lattice in shard]

    def _posteriors(self, sentences: Sentences) -> Posteriors:
        return Posteriors.of(sentences.lattice.links, sentences.posteriors(), self.model.hmm)

    def decode(self, features: Utterances) -> Iterator[list[Hypothesis]]:
        """As steps/decode.sh, or for a SAT model as steps/decode_fmllr.sh."""
        unadapted, gmm, tuning = self.model.acoustic, self.model.adapted_gmm, self.model.tuning
        assert isinstance(unadapted, GmmModel)
        features, paths, counts = unadapted.prepare(features), [], []
        for lattice in self._lattices(unadapted.gmm, features, FIRST_BEAM if gmm else tuning.beam):
            sentences = Sentences(lattice, LM_WEIGHT, LATTICE_BEAM)
            paths.append(sentences.best(tuning.first_pass))
            counts += [self._posteriors(sentences)] if gmm else []
        yield paths
        if gmm:
            transforms = speaker_transforms(gmm, unadapted.gmm, features, counts)
            yield self._adapted_pass(gmm, apply_fmllr(features, transforms))

    def _adapted_pass(self, gmm: DiagGmm, features: Utterances) -> list[Hypothesis]:
        """Its lattices refine the transforms, and are then scored again with those."""
        tuning, pdf_of = self.model.tuning, self.model.hmm.pdf_of
        lattices = self._lattices(gmm, features, tuning.beam)
        counts = [self._posteriors(Sentences(each, LM_WEIGHT, REFINING_BEAM)) for each in lattices]
        features = apply_fmllr(features, speaker_transforms(gmm, gmm, features, counts))
        final = (each.rescored(gmm.scores(features[n]), pdf_of) for n, each in enumerate(lattices))
        return [
            Sentences(each, LM_WEIGHT, LATTICE_BEAM).best(tuning.adapted_pass) for each in final
        ]


def unmarked_word_spans(model: Model, alignment: Ints, words: list[str]) -> Ints:
    """As `Hmm.word_spans`, where phones do not tell their position, and so the lexicon must."""
    edges = np.append(np.flatnonzero(model.hmm.opens_phone[alignment]), len(alignment))
    numbers = model.hmm.marked_phone_of[alignment[edges[:-1]]] // POSITIONS
    phones = tuple(model.phones[number] for number in numbers)
    readings: dict[int, list[tuple[int, int]]] = {0: []}  # by the phones that they use up
    for word in words:
        longer = {
            start + len(said): [*spans, (start, start + len(said))]
            for used, spans in readings.items()
            for start in (used, used + 1)
            for said in model.lexicon[word]
            if phones[used:start] in ((), (SILENCE_NAME,))
            and phones[start : start + len(said)] == said
        }
        if not longer:
            break
        readings = longer
    return edges[np.array(readings[max(readings)], int).reshape(-1, 2)]
