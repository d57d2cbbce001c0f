"""The one GMM training loop: align, re-estimate a transform, accumulate, update, split.

Monophone, triphone, LDA+MLLT and SAT training differ only in how they start, and in the transform.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from hybrid.arrays import Floats, Ints
from hybrid.errors import HybridError
from hybrid.features.transforms import cmvn, delta_projection, project
from hybrid.features.utterances import HELD_FRAMES, Utterances
from hybrid.gmm.flat_start import equal_alignment
from hybrid.gmm.lda import estimate_lda
from hybrid.gmm.mixtures import DiagGmm
from hybrid.gmm.model import speech_pdfs
from hybrid.gmm.schedule import Schedule
from hybrid.gmm.statistics import GmmStats, accumulate
from hybrid.gmm.transforms import apply_fmllr, estimate_fmllr, estimate_mllt
from hybrid.gmm.update import split, update
from hybrid.graph.lexicon import Pronouncer
from hybrid.hmm.model import Hmm
from hybrid.hmm.tying import converted, tie_states
from hybrid.lang.tokeniser import Token
from hybrid.parallel import sum_shards
from hybrid.search.align import Aligner
from hybrid.settings import GmmOptions

Method = Literal["mono", "deltas", "lda_mllt", "sat"]
FLAT_FRAMES = 20_000
"""From which the first Gaussian is taken."""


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


class _Part(NamedTuple):
    """Some of the utterances, with an alignment and a weight for each of their frames."""

    features: Utterances
    alignment: Ints
    weights: Floats


def _require_some(alignment: Ints) -> None:
    if not alignment.any():
        raise HybridError("no training utterance fits its transcript; check the audio and text")


class GmmTrainer:
    def __init__(self, method: Method, data: TrainingData, options: GmmOptions, seed: int) -> None:
        self.method, self.data, self.options, self.seed = method, data, options, seed
        self._schedule = Schedule(data.mfcc, options, method == "mono")
        self._normalised = cmvn(data.mfcc)
        self._weights = data.mfcc.speaker_weights(options.speaker_share)[data.mfcc.speakers]

    def _project(self, projection: Floats) -> None:
        self._plain = self.features = self._normalised.map(lambda x: project(x, projection))

    def _adapt(self, transforms: Floats) -> None:
        if len(transforms):
            self.features = apply_fmllr(self._plain, transforms)

    def _part(self, features: Utterances, alignment: Ints, chosen: Ints) -> _Part:
        part = features.subset(chosen)
        own = alignment if part is features else alignment[features.frames_of(chosen)]
        return _Part(part, own, self._weights[chosen].repeat(part.lengths))

    def _fmllr(self, state: TrainingState, number: int) -> Floats:
        chosen = self._schedule.of_each_speaker(number)
        plain, alignment, _ = self._part(self._plain, state.alignment, chosen)
        adapted = plain if self.features is self._plain else self.features.subset(chosen)
        transforms = estimate_fmllr(state.gmm, plain, adapted, speech_pdfs(state.hmm, alignment))
        self._adapt(transforms)
        return transforms

    def _lda(self, state: TrainingState) -> Floats:
        part = self._part(self._normalised, state.alignment, self._schedule.sample(HELD_FRAMES))
        return estimate_lda(part.features, speech_pdfs(state.hmm, part.alignment), part.weights)

    def start(self, previous: TrainingState | None) -> TrainingState:
        """Flat monophones, or triphones tied on the alignments of the `previous` system."""
        if previous:
            _require_some(previous.alignment)
        mfcc, transforms = self.data.mfcc, np.empty(0, np.float32)
        projection = delta_projection(mfcc.dim)
        if previous and self.method == "lda_mllt":
            projection = self._lda(previous)
        elif previous and self.method == "sat":
            projection = previous.projection
        self._project(projection)
        if previous is None:
            hmm = Hmm.monophones(len(self.data.pronouncer.phones))
            alignment = equal_alignment(mfcc, self.data.transcripts, self.data.pronouncer, hmm)
        else:
            if self.method == "sat":
                transforms = self._fmllr(previous, 0)
            weights = self._weights.repeat(mfcc.lengths)
            hmm = tie_states(previous.hmm, previous.alignment, self.features, weights, self.options)
            alignment = converted(previous.alignment, mfcc, previous.hmm, hmm)
        frames = self.features.subset(self._schedule.sample(FLAT_FRAMES)).frames
        gmm = DiagGmm.flat(hmm.num_pdfs, frames[:: 1 + len(frames) // FLAT_FRAMES])
        return TrainingState(hmm, gmm, projection, transforms, alignment)

    def resume(self, state: TrainingState) -> TrainingState:
        self._project(state.projection)
        self._adapt(state.speaker_transforms)
        return state

    def _statistics(
        self, state: TrainingState, part: _Part, summed: Utterances | None = None
    ) -> GmmStats:
        _require_some(part.alignment)
        gmm, pdf_of = state.gmm, state.hmm.pdf_of

        def gather(shard: range) -> GmmStats:
            span = part.features.span(shard)
            frames, pdfs = part.features.frames[span], pdf_of[part.alignment[span]]
            others = summed.frames[span] if summed else None
            return accumulate(gmm, frames, pdfs, part.weights[span], others)

        return sum_shards(gather, part.features.shards())

    def _with_new_transform(self, state: TrainingState, chosen: Ints) -> TrainingState:
        if self.method == "sat":
            return replace(state, speaker_transforms=self._fmllr(state, state.passes))
        if self.method == "lda_mllt":
            features, alignment, weights = self._part(self.features, state.alignment, chosen)
            rotation = estimate_mllt(
                state.gmm, features, speech_pdfs(state.hmm, alignment), weights
            )
            gmm = replace(state.gmm, means=state.gmm.means @ rotation.T)
            state = replace(state, gmm=gmm, projection=rotation @ state.projection)
            self._project(state.projection)
        return state

    def _reestimated(self, state: TrainingState) -> TrainingState:
        number = state.passes
        chosen = self._schedule.learnt_from(number, len(state.gmm.weights))
        if self._schedule.renews_transform(number):
            state = self._with_new_transform(state, chosen)
        part = self._part(self.features, state.alignment, chosen)
        stats, rng = self._statistics(state, part), np.random.default_rng([self.seed, number])
        wanted = self._schedule.gaussians_after(number, state.hmm.num_pdfs)
        gmm = split(update(state.gmm, stats, self.options), stats.counts, wanted, rng)
        hmm = state.hmm.with_transitions_from(part.alignment)
        fit = stats.log_likelihood / float(stats.counts.sum())
        return replace(state, hmm=hmm, gmm=gmm, passes=number + 1, log_likelihood=fit)

    def _merged(self, alignment: Ints, chosen: Ints, fresh: Ints) -> Ints:
        if len(fresh) == len(alignment):
            return fresh
        merged = alignment.copy()
        merged[self.features.frames_of(chosen)] = fresh
        return merged

    def train(self, state: TrainingState) -> Iterator[TrainingState]:
        """The state after each remaining pass."""
        data, hmm = self.data, state.hmm

        @lru_cache(maxsize=1)
        def aligner_of(chosen: tuple[int, ...], shards: tuple[range, ...]) -> Aligner:
            texts = [data.transcripts[index] for index in chosen]
            return Aligner(texts, list(shards), data.pronouncer, hmm)

        for number in range(state.passes, self.options.passes):
            state = self._reestimated(state)
            if len(chosen := self._schedule.aligned_after(number)):
                features = self.features.subset(chosen)
                aligner = aligner_of(tuple(chosen), tuple(features.shards()))
                fresh = aligner.align(state.hmm, state.gmm, features)
                state = replace(state, alignment=self._merged(state.alignment, chosen, fresh))
            yield state

    def unadapted_gmm(self, state: TrainingState) -> DiagGmm:
        """The final mixtures, re-estimated after SAT on plain features for a first pass to use."""
        if self.method != "sat":
            return state.gmm
        whole = self._part(self.features, state.alignment, self._schedule.everything)
        return update(state.gmm, self._statistics(state, whole, self._plain), self.options)
