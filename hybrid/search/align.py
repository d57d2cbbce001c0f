"""Forced alignment: beam search through the graph of each utterance's transcript."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from hybrid.arrays import Ints
from hybrid.features.utterances import Utterances
from hybrid.graph.hmms import add_transition_costs
from hybrid.graph.lexicon import Pronouncer
from hybrid.graph.transcripts import TranscriptGraphs, transcript_graphs
from hybrid.hmm.model import Hmm
from hybrid.lang.tokeniser import Token
from hybrid.parallel import map_shards
from hybrid.search.beam import Hypothesis, Search, Weights
from hybrid.search.scores import AcousticModel
from hybrid.settings import BeamOptions

BEAMS = BeamOptions(beam=8), BeamOptions(beam=40)
"""The second is tried when the first does not reach the end of the transcript."""
KEPT_SHARDS = 8
"""The graphs of up to this many are kept between alignments. More are built each time."""


@dataclass(frozen=True)
class ForcedPath:
    alignment: Ints
    words: list[str]
    """With the reading that fits each numeral best, and without words that stand for silence."""
    log_likelihood: float


def frame_labels(paths: Iterable[ForcedPath | Hypothesis | None], features: Utterances) -> Ints:
    """A transition id for each frame of `features`; zeros where an utterance has no path."""
    alignment = np.zeros(len(features.frames), np.int32)
    for path, start in zip(paths, features.bounds, strict=False):
        if path:
            alignment[start : start + len(path.alignment)] = path.alignment
    return alignment


class Aligner:
    """Aligns the same utterances again and again, with any model that has this HMM's tree.

    One whose transcript is None is passed over.
    """

    def __init__(
        self, transcripts: Sequence[Sequence[Token] | None], shards: list[range],
        pronouncer: Pronouncer, hmm: Hmm, beams: Sequence[BeamOptions] = BEAMS,
    ) -> None:  # fmt: skip
        self._transcripts, self._shards = transcripts, shards
        self._pronouncer, self._hmm, self._beams = pronouncer, hmm, beams
        self._kept: dict[range, TranscriptGraphs] = {}

    def _graphs(self, shard: range) -> TranscriptGraphs:
        if shard in self._kept:
            return self._kept[shard]
        texts = [self._transcripts[index] or () for index in shard]
        graphs = transcript_graphs(texts, self._pronouncer, self._hmm)
        if len(self._shards) <= KEPT_SHARDS:
            self._kept[shard] = graphs
        return graphs

    def _paths(
        self, hmm: Hmm, model: AcousticModel, features: Utterances
    ) -> Iterator[ForcedPath | None]:
        def align_shard(shard: range) -> list[ForcedPath | None]:
            graphs = self._graphs(shard)
            search = Search(add_transition_costs(graphs.fst, hmm), hmm.pdf_of)

            def align(index: int, start: int) -> ForcedPath | None:
                for beam in () if self._transcripts[index] is None else self._beams:
                    path = search.run(model.scores(features[index]), beam, Weights(), start)
                    if path.complete:
                        words = [graphs.words[label] for label in path.words.tolist()]
                        return ForcedPath(path.alignment, words, path.log_likelihood)
                return None

            return list(map(align, shard, graphs.starts))

        return chain.from_iterable(map_shards(align_shard, self._shards))

    def paths(
        self, hmm: Hmm, model: AcousticModel, features: Utterances
    ) -> list[ForcedPath | None]:
        """None where an utterance does not fit its transcript."""
        return list(self._paths(hmm, model, features))

    def align(self, hmm: Hmm, model: AcousticModel, features: Utterances) -> Ints:
        return frame_labels(self._paths(hmm, model, features), features)
