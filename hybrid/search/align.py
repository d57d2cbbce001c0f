"""Forced alignment: beam search through the graph of each utterance's transcript."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from hybrid.arrays import Ints
from hybrid.features.utterances import Utterances
from hybrid.graph.hmms import add_transition_costs
from hybrid.graph.lexicon import Pronouncer
from hybrid.graph.transcripts import transcript_graphs
from hybrid.hmm.model import Hmm
from hybrid.lang.tokeniser import Token
from hybrid.parallel import map_shards
from hybrid.search.beam import Hypothesis, Search, Weights
from hybrid.search.scores import AcousticModel
from hybrid.settings import BeamOptions

BEAMS = BeamOptions(beam=8), BeamOptions(beam=40)
"""The second is tried when the first does not reach the end of the transcript."""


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
        pronouncer: Pronouncer, hmm: Hmm,
    ) -> None:  # fmt: skip
        self._shards, self._wanted = shards, [words is not None for words in transcripts]
        texts = [words or () for words in transcripts]
        self._graphs = list(
            map_shards(
                lambda s: transcript_graphs(texts[s.start : s.stop], pronouncer, hmm), shards
            )
        )

    def paths(
        self, hmm: Hmm, model: AcousticModel, features: Utterances
    ) -> list[ForcedPath | None]:
        """None where an utterance does not fit its transcript."""
        paths: list[ForcedPath | None] = [None] * len(features)

        def align_shard(number: int) -> None:
            graphs = self._graphs[number]
            search = Search(add_transition_costs(graphs.fst, hmm), hmm.pdf_of)
            for index, start in zip(self._shards[number], graphs.starts, strict=True):
                for beam in BEAMS if self._wanted[index] else ():
                    path = search.run(model.scores(features[index]), beam, Weights(), start)
                    if path.complete:
                        words = [graphs.words[label] for label in path.words.tolist()]
                        paths[index] = ForcedPath(path.alignment, words, path.log_likelihood)
                        break

        list(map_shards(align_shard, range(len(self._shards))))
        return paths

    def align(self, hmm: Hmm, model: AcousticModel, features: Utterances) -> Ints:
        return frame_labels(self.paths(hmm, model, features), features)
