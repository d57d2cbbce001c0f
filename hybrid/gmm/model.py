"""A trained GMM system: its view of the features, its mixtures, and adaptation to a speaker."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hybrid.arrays import Floats, Ints
from hybrid.features.transforms import by_speaker, cmvn, normalise, project, zero_mean
from hybrid.features.utterances import Utterances
from hybrid.gmm.mixtures import DiagGmm
from hybrid.hmm.model import Hmm
from hybrid.hmm.phones import FIRST_SPEECH_PHONE
from hybrid.search.scores import Scores


def projected(mfcc: Utterances, projection: Floats) -> Utterances:
    return cmvn(mfcc).map(lambda frames: project(frames, projection))


def speech_pdfs(hmm: Hmm, alignment: Ints) -> Ints:
    """The pdf of each frame, or -1 for silence and garbage, which tell nothing of a voice."""
    is_speech = hmm.phone_of_pdf[hmm.pdf_of] >= FIRST_SPEECH_PHONE
    return np.where(is_speech, hmm.pdf_of, -1).astype(np.int32)[alignment]


@dataclass(frozen=True)
class GmmModel:
    projection: Floats
    """From spliced MFCCs to what the mixtures model: deltas, or LDA and MLLT."""
    gmm: DiagGmm

    def prepare(self, features: Utterances) -> Utterances:
        return projected(features, self.projection)

    def scores(self, frames: Floats) -> Iterator[Scores]:
        return self.gmm.scores(frames)


@dataclass(frozen=True)
class KaldiGmmModel(GmmModel):
    """One that Kaldi trained, and so on features normalised over each speaker alone."""

    norm_means: bool
    norm_vars: bool
    marks_words: bool
    """False if the phones in its graph do not tell their position in the word."""

    def prepare(self, features: Utterances) -> Utterances:
        if self.norm_means:
            features = by_speaker(features, normalise if self.norm_vars else zero_mean)
        return features.map(lambda frames: project(frames, self.projection))
