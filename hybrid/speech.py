"""The features of a corpus's utterances."""

import numpy as np

from hybrid.corpus.clips import map_clips
from hybrid.corpus.utterance import Utterance, speaker_numbers
from hybrid.errors import HybridError
from hybrid.features.extraction import Extractor
from hybrid.features.utterances import Utterances


def extract(extractor: Extractor, utterances: list[Utterance]) -> tuple[Utterances, list[str]]:
    """An utterance whose audio cannot be read has no frames. The list says why, for each such."""
    nothing = extractor.compute(np.zeros(0, np.float32))
    results = map_clips(extractor.kind, extractor.of_samples, [u.clip for u in utterances])
    frames = [nothing if isinstance(result, HybridError) else result for result in results]
    failures = [str(result) for result in results if isinstance(result, HybridError)]
    return Utterances.join(frames, speaker_numbers(utterances)), failures
