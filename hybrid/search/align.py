"""Forced alignment: beam search through the graph of each utterance's transcript."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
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

Texts = Sequence[Sequence[Token] | None]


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
        self, transcripts: Texts, shards: list[range],
        pronouncer: Pronouncer, hmm: Hmm, beams: Sequence[BeamOptions] = BEAMS,
    ) -> None:  # fmt: skip
        self._shards = [(shard, transcripts[shard.start : shard.stop]) for shard in shards]
        self._pronouncer, self._hmm, self._beams = pronouncer, hmm, beams
        self._kept: dict[range, TranscriptGraphs] = {}

    def _paths(
        self, hmm: Hmm, model: AcousticModel, features: Utterances
    ) -> Iterator[ForcedPath | None]:
        # Not `self`, which would take every transcript to every worker.
        pronouncer, first, beams, kept = self._pronouncer, self._hmm, self._beams, self._kept
        keeps = len(self._shards) <= KEPT_SHARDS

        def align_shard(own: tuple[range, Texts]) -> list[ForcedPath | None]:
            shard, texts = own
            if not (graphs := kept.get(shard)):
                graphs = transcript_graphs([text or () for text in texts], pronouncer, first)
                kept.update({shard: graphs} if keeps else {})
            search = Search(add_transition_costs(graphs.fst, hmm), hmm.pdf_of)

            def align(index: int, start: int) -> ForcedPath | None:
                for beam in () if texts[index - shard.start] is None else beams:
                    path = search.run(model.scores(features[index]), beam, Weights(), start)
                    if path.complete:
                        words = [graphs.words[label] for label in path.words.tolist()]
                        return ForcedPath(path.alignment, words, path.log_likelihood)
                return None

            return list(map(align, shard, graphs.starts))

        return chain.from_iterable(map_shards(align_shard, self._shards, afar=True))

    def paths(
        self, hmm: Hmm, model: AcousticModel, features: Utterances
    ) -> list[ForcedPath | None]:
        """None where an utterance does not fit its transcript."""
        return list(self._paths(hmm, model, features))

    def align(self, hmm: Hmm, model: AcousticModel, features: Utterances) -> Ints:
        """A transition id for each frame, even where the HMM's steps are longer."""
        paths = self._paths(hmm, model, features)
        if hmm.step_frames > 1:
            paths = (
                path and replace(path, alignment=hmm.by_frame(path.alignment)[:frames])
                for path, frames in zip(paths, features.lengths, strict=True)
            )
        return frame_labels(paths, features)
