"""Decoding with a model from Kaldi, in the steps that its own scripts take, to get the same words.

Kaldi searches at one LM weight, keeps the sentences that come close in a lattice, and applies the
weights that were tuned only to those. A search at the tuned weights often finds other words.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from hybrid.arrays import Ints
from hybrid.console import progress
from hybrid.features.utterances import Utterances
from hybrid.gmm.lattice_fmllr import Posteriors, speaker_transforms
from hybrid.gmm.mixtures import DiagGmm
from hybrid.gmm.model import GmmModel
from hybrid.gmm.transforms import apply_fmllr
from hybrid.graph.fst import Fst
from hybrid.hmm.phones import POSITIONS
from hybrid.lang.lexicon import SILENCE_NAME
from hybrid.model import Model
from hybrid.parallel import map_shards, map_with_progress
from hybrid.search.beam import Search, Weights
from hybrid.search.determinise import word_lattice
from hybrid.search.lattice import Lattice
from hybrid.search.links import StateLattice
from hybrid.settings import BeamOptions

WEIGHTS = Weights(lm_weight=12.0)
FIRST_BEAM = BeamOptions(beam=10.0, max_active=2000)
MIN_ACTIVE = 200
LATTICE_BEAM, REFINING_BEAM = 6.0, 4.0


@dataclass(frozen=True)
class KaldiDecoder:
    model: Model
    graph: Fst

    def _search(
        self, gmm: DiagGmm, features: Utterances, shard: range, beam: BeamOptions
    ) -> Iterator[StateLattice]:
        search = Search(self.graph, self.model.hmm.pdf_of, LATTICE_BEAM, MIN_ACTIVE)
        for index in shard:
            search.run(gmm.scores(features[index]), beam, WEIGHTS)
            yield search.state_lattice()

    def _adapted(
        self, judge: DiagGmm, features: Utterances, heard: Iterable[Lattice]
    ) -> Utterances:
        assert self.model.adapted_gmm is not None
        counts = [Posteriors.of(lattice, WEIGHTS, self.model.hmm) for lattice in heard]
        transforms = speaker_transforms(self.model.adapted_gmm, judge, features, counts)
        return apply_fmllr(features, transforms)

    def lattices(self, features: Utterances) -> Iterator[list[Lattice]]:
        """After each pass: as steps/decode.sh, or for a SAT model as steps/decode_fmllr.sh."""
        unadapted, gmm = self.model.acoustic, self.model.adapted_gmm
        assert isinstance(unadapted, GmmModel)
        features, beam = unadapted.prepare(features), FIRST_BEAM if gmm else self.model.tuning.beam
        label = f"{self.model.folder.name}: decoding"

        def first_pass(shard: range) -> list[Lattice]:
            found = self._search(unadapted.gmm, features, shard, beam)
            return [word_lattice(each, WEIGHTS, LATTICE_BEAM) for each in found]

        yield (first := list(chain(*map_with_progress(label, first_pass, features.shards()))))
        if gmm:
            features, final = self._adapted(unadapted.gmm, features, first), []
            with progress(label, speakers := int(features.speakers[-1]) + 1) as advance:
                for speaker in range(speakers):
                    indices = np.flatnonzero(features.speakers == speaker).tolist()
                    own = [features[index] for index in indices]
                    final += self._adapted_pass(gmm, Utterances.join(own))
                    advance()
            yield final

    def _adapted_pass(self, gmm: DiagGmm, speaker: Utterances) -> list[Lattice]:
        """Its state lattices refine the transform, and are then scored again with that."""

        def search(shard: range) -> list[StateLattice]:
            return list(self._search(gmm, speaker, shard, self.model.tuning.beam))

        def rescore(index: int) -> Lattice:
            rescored = found[index].rescored(gmm.scores(refined[index]), self.model.hmm.pdf_of)
            return word_lattice(rescored, WEIGHTS, LATTICE_BEAM)

        found = list(chain(*map_shards(search, speaker.shards())))
        narrow = map_shards(lambda each: word_lattice(each, WEIGHTS, REFINING_BEAM), found)
        refined = self._adapted(gmm, speaker, narrow)
        return list(map_shards(rescore, range(len(found))))


def unmarked_word_spans(model: Model, alignment: Ints, words: list[str]) -> Ints:
    """As `Hmm.word_spans`, where phones do not tell their position, and so the lexicon must."""
    edges = np.append(np.flatnonzero(model.hmm.opens_phone[alignment]), len(alignment))
    numbers = model.hmm.marked_phone_of[alignment[edges[:-1]]] // POSITIONS
    phones = tuple(model.phones[number] for number in numbers)
    speech = np.flatnonzero([phone != SILENCE_NAME for phone in (*phones, None)])
    readings: dict[int, list[tuple[int, int]]] = {0: []}  # by the phones that they use up
    for word in words:
        longer = {
            start + len(said): [*spans, (start, start + len(said))]
            for used, spans in readings.items()
            for start in range(used, speech[np.searchsorted(speech, used)] + 1)
            for said in model.lexicon[word]
            if phones[start : start + len(said)] == said
        }
        if not longer:
            break
        readings = longer
    return edges[np.array(readings[max(readings)], int).reshape(-1, 2)]
