"""The one GMM training loop: align, re-estimate a transform, accumulate, update, split.

Monophone, triphone, LDA+MLLT and SAT training differ only in how they start, and in the transform.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Literal

import numpy as np

from hybrid.arrays import Floats, Ints
from hybrid.errors import HybridError
from hybrid.features.transforms import cmvn, delta_projection
from hybrid.features.utterances import Utterances
from hybrid.gmm.flat_start import equal_alignment
from hybrid.gmm.lda import estimate_lda
from hybrid.gmm.mixtures import DiagGmm
from hybrid.gmm.model import projected, speech_pdfs
from hybrid.gmm.statistics import GmmStats, accumulate
from hybrid.gmm.transforms import apply_fmllr, estimate_fmllr, estimate_mllt
from hybrid.gmm.update import split, update
from hybrid.graph.lexicon import Pronouncer
from hybrid.hmm.model import Hmm
from hybrid.hmm.tying import tie_states
from hybrid.lang.tokeniser import Token
from hybrid.parallel import map_shards
from hybrid.search.align import Aligner
from hybrid.settings import GmmOptions

Method = Literal["mono", "deltas", "lda_mllt", "sat"]
TRANSFORM_PASSES = (2, 4, 6, 9, 12, 16)
GROWING_SHARE = 0.75
FRAMES_PER_GAUSSIAN = 60


@dataclass(frozen=True)
class TrainingData:
    mfcc: Utterances
    transcripts: Sequence[Sequence[Token] | None]
    """None leaves an utterance out."""
    pronouncer: Pronouncer


@dataclass(frozen=True)
class TrainingState:
    """All that a pass hands to the next, and a system to its successor."""

    hmm: Hmm
    gmm: DiagGmm
    projection: Floats
    speaker_transforms: Floats
    """(speakers, dim, dim + 1) in SAT; otherwise empty."""
    alignment: Ints
    passes: int = 0
    log_likelihood: float = 0.0
    """Per frame, in the latest pass."""


class GmmTrainer:
    def __init__(self, method: Method, data: TrainingData, options: GmmOptions, seed: int) -> None:
        self.method, self.data, self.options, self.seed = method, data, options, seed
        self._weights = data.mfcc.speaker_weights(options.speaker_share)[data.mfcc.frame_speakers()]

    def _project(self, projection: Floats) -> None:
        self._plain = self.features = projected(self.data.mfcc, projection)

    def _adapt(self, transforms: Floats) -> None:
        if len(transforms):
            self.features = apply_fmllr(self._plain, transforms)

    def _fmllr(self, state: TrainingState) -> Floats:
        pdfs = speech_pdfs(state.hmm, state.alignment)
        transforms = estimate_fmllr(state.gmm, self._plain, self.features, pdfs)
        self._adapt(transforms)
        return transforms

    def start(self, previous: TrainingState | None) -> TrainingState:
        """Flat monophones, or triphones tied on the alignments of the `previous` system."""
        mfcc, transforms = self.data.mfcc, np.empty(0, np.float32)
        projection = delta_projection(mfcc.dim)
        if previous and self.method == "lda_mllt":
            pdfs = speech_pdfs(previous.hmm, previous.alignment)
            projection = estimate_lda(cmvn(mfcc), pdfs, self._weights)
        elif previous and self.method == "sat":
            projection = previous.projection
        self._project(projection)
        if previous is None:
            hmm = Hmm.monophones(len(self.data.pronouncer.phones))
            alignment = equal_alignment(mfcc, self.data.transcripts, self.data.pronouncer, hmm)
        else:
            if self.method == "sat":
                transforms = self._fmllr(previous)
            hmm = tie_states(
                previous.hmm, previous.alignment, self.features, self._weights, self.options
            )
            alignment = hmm.converted(previous.alignment, mfcc.bounds, previous.hmm)
        gmm = DiagGmm.flat(hmm.num_pdfs, self.features.frames[:: 1 + len(alignment) // 20000])
        return TrainingState(hmm, gmm, projection, transforms, alignment)

    def resume(self, state: TrainingState) -> TrainingState:
        self._project(state.projection)
        self._adapt(state.speaker_transforms)
        return state

    def _statistics(self, state: TrainingState, summed: Utterances | None = None) -> GmmStats:
        if not state.alignment.any():
            raise HybridError("no training utterance fits its transcript; check the audio and text")
        features, pdfs = self.features, state.hmm.pdf_of[state.alignment]

        def gather(shard: range) -> GmmStats:
            span = features.span(shard)
            others = summed.frames[span] if summed else None
            return accumulate(
                state.gmm, features.frames[span], pdfs[span], self._weights[span], others
            )

        return reduce(add, map_shards(gather, features.shards()))

    def _with_new_transform(self, state: TrainingState) -> TrainingState:
        if self.method == "sat":
            return replace(state, speaker_transforms=self._fmllr(state))
        if self.method == "lda_mllt":
            pdfs = speech_pdfs(state.hmm, state.alignment)
            rotation = estimate_mllt(state.gmm, self.features, pdfs, self._weights)
            gmm = replace(state.gmm, means=state.gmm.means @ rotation.T)
            state = replace(state, gmm=gmm, projection=rotation @ state.projection)
            self._project(state.projection)
        return state

    def _gaussians_after(self, state: TrainingState, number: int) -> int:
        """Growth is linear from one a pdf, and ends early so that the last Gaussians settle."""
        most = self.options.gaussians or int(self._weights.sum()) // FRAMES_PER_GAUSSIAN
        grown = (number + 1) / max(1, int(GROWING_SHARE * self.options.passes))
        growing = grown <= 1 and number + 1 < self.options.passes
        return int(np.interp(grown, [0, 1], [state.hmm.num_pdfs, most])) if growing else 0

    def train(self, state: TrainingState) -> Iterator[TrainingState]:
        """The state after each remaining pass. The last holds the final model's own alignment."""
        data, options = self.data, self.options
        aligner = Aligner(data.transcripts, data.mfcc.shards(), data.pronouncer, state.hmm)
        for number in range(state.passes, options.passes):
            if number in TRANSFORM_PASSES:
                state = self._with_new_transform(state)
            stats = self._statistics(state)
            rng = np.random.default_rng([self.seed, number])
            gmm = update(state.gmm, stats, options)
            gmm = split(gmm, stats.counts, self._gaussians_after(state, number), rng)
            hmm, alignment = state.hmm.with_transitions_from(state.alignment), state.alignment
            if (options.passes - 1 - number) % options.align_every == 0 and number > 0:
                alignment = aligner.align(hmm, gmm, self.features)
            fit = stats.log_likelihood / float(stats.counts.sum())
            state = replace(
                state, hmm=hmm, gmm=gmm, alignment=alignment, passes=number + 1, log_likelihood=fit
            )
            yield state

    def unadapted_gmm(self, state: TrainingState) -> DiagGmm:
        """The final mixtures, re-estimated after SAT on plain features for a first pass to use."""
        if self.method != "sat":
            return state.gmm
        return update(state.gmm, self._statistics(state, self._plain), self.options)
