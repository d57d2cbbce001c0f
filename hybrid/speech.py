"""The features of a corpus's utterances.

An utterance whose audio cannot be read has no frames, and a list says why, for each such.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

from hybrid import storage
from hybrid.arrays import Floats
from hybrid.corpus.clips import map_clips
from hybrid.corpus.utterance import Utterance, speaker_numbers
from hybrid.errors import HybridError
from hybrid.features import store
from hybrid.features.extraction import Extractor
from hybrid.features.utterances import Utterances

Kept = TypeVar("Kept")


def _no_frames(extractor: Extractor) -> Floats:
    return extractor.compute(np.zeros(0, np.float32))


def _extract(
    extractor: Extractor, utterances: list[Utterance], keep: Callable[[Floats], Kept]
) -> tuple[list[Kept], list[str]]:
    nothing, clips = keep(_no_frames(extractor)), [utterance.clip for utterance in utterances]
    results = map_clips(extractor.kind, lambda x, rate: keep(extractor.of_samples(x, rate)), clips)
    kept = [nothing if isinstance(result, HybridError) else result for result in results]
    return kept, [str(result) for result in results if isinstance(result, HybridError)]


def extract(extractor: Extractor, utterances: list[Utterance]) -> tuple[Utterances, list[str]]:
    frames, failures = _extract(extractor, utterances, lambda frames: frames)
    return Utterances.join(frames, speaker_numbers(utterances)), failures


def extract_into(folder: Path, extractor: Extractor, utterances: list[Utterance]) -> list[str]:
    """Writes each utterance as it goes, for `store.open_features` to read."""
    with store.appending(folder) as append:
        places, failures = _extract(extractor, utterances, append)
    starts, lengths = (
        np.array([(place.start, len(place)) for place in places], int).reshape(-1, 2).T
    )
    speakers, dim = np.array(speaker_numbers(utterances)), _no_frames(extractor).shape[1]
    storage.save(folder / store.INDEX, store.Index(starts, lengths, speakers, dim))
    return failures
