"""Forced alignment: beam search through the graph of each utterance's transcript."""

from collections.abc import Sequence

import numpy as np

from hybrid.arrays import Ints
from hybrid.features.utterances import Utterances
from hybrid.graph.hmms import add_transition_costs
from hybrid.graph.lexicon import Pronouncer
from hybrid.graph.transcripts import transcript_graphs
from hybrid.hmm.model import Hmm
from hybrid.parallel import map_shards
from hybrid.search.beam import Search, Weights
from hybrid.search.scores import AcousticModel
from hybrid.settings import BeamOptions

BEAMS = BeamOptions(beam=8), BeamOptions(beam=40)
"""The second is tried when the first does not reach the end of the transcript."""


class Aligner:
    """Aligns the same utterances again and again, with any model that has this HMM's tree."""

    def __init__(
        self, transcripts: Sequence[Sequence[str]], shards: list[range], pronouncer: Pronouncer,
        hmm: Hmm,
    ) -> None:  # fmt: skip
        self._shards = shards
        self._graphs = list(
            map_shards(
                lambda s: transcript_graphs(transcripts[s.start : s.stop], pronouncer, hmm), shards
            )
        )

    def align(self, hmm: Hmm, model: AcousticModel, features: Utterances) -> Ints:
        """A transition id for each frame; zeros where an utterance does not fit its transcript."""
        alignment = np.zeros(len(features.frames), np.int32)

        def align_shard(number: int) -> None:
            graphs = self._graphs[number]
            search = Search(add_transition_costs(graphs.fst, hmm), hmm.pdf_of)
            for index, start in zip(self._shards[number], graphs.starts, strict=True):
                for beam in BEAMS:
                    path = search.run(model.scores(features[index]), beam, Weights(), start)
                    if path.complete:
                        alignment[features.span(range(index, index + 1))] = path.alignment
                        break

        list(map_shards(align_shard, range(len(self._shards))))
        return alignment
