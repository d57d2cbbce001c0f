"""A trained GMM system: its view of the features, its mixtures, and adaptation to a speaker."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hybrid.arrays import Floats, Ints
from hybrid.features.transforms import cmvn, project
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
