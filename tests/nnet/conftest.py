import numpy as np
import pytest

from hybrid.features.utterances import Utterances
from hybrid.hmm.model import IDS_PER_PDF, Hmm
from hybrid.nnet.examples import LabelledSpeech
from hybrid.settings import FeatureOptions


@pytest.fixture(scope="session")
def speech():
    """Each of three pdfs lights up a third of the bands."""
    rng = np.random.default_rng(0)
    pdfs = rng.integers(3, size=2000).repeat(20)
    frames = rng.normal(5 + 8 * (np.arange(20) // 7 == pdfs[:, None])).astype("f4")
    return LabelledSpeech(
        Utterances.join(np.split(frames, 100), [0] * 100),
        FeatureOptions(8000, mel_bins=20),
        1 + pdfs * IDS_PER_PDF,
        Hmm.monophones(3),
    )
