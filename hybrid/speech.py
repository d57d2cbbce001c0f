"""The features of a corpus's utterances.

An utterance whose audio cannot be read has no frames, and a list says why, for each such.
"""

from pathlib import Path
from typing import TypeVar

import numpy as np

from hybrid.arrays import Floats
from hybrid.corpus.clips import Outcomes, in_order_of, map_clips, read_clips, shards_of
from hybrid.corpus.utterance import Clip, Utterance, speaker_numbers
from hybrid.errors import HybridError
from hybrid.features import store
from hybrid.features.extraction import Extractor
from hybrid.features.utterances import Utterances
from hybrid.parallel import map_with_progress

Kept = TypeVar("Kept")


def _no_frames(extractor: Extractor) -> Floats:
    return extractor.compute(np.zeros(0, np.float32))


def _sorted_out(results: list[Kept | HybridError], nothing: Kept) -> tuple[list[Kept], list[str]]:
    kept = [nothing if isinstance(result, HybridError) else result for result in results]
    return kept, [str(result) for result in results if isinstance(result, HybridError)]


def extract(extractor: Extractor, utterances: list[Utterance]) -> tuple[Utterances, list[str]]:
    results = map_clips(extractor.kind, extractor.of_samples, [u.clip for u in utterances])
    frames, failures = _sorted_out(results, _no_frames(extractor))
    return Utterances.join(frames, speaker_numbers(utterances)), failures


def extract_into(folder: Path, extractor: Extractor, utterances: list[Utterance]) -> list[str]:
    """Writes each utterance as it goes, for `store.open_features` to read."""
    folder, clips = folder.absolute(), [utterance.clip for utterance in utterances]

    def write(shard: tuple[int, list[Clip]]) -> Outcomes[store.Place]:
        with store.appending(folder, shard[0]) as append:
            return read_clips(lambda x, rate: append(extractor.of_samples(x, rate)), shard[1])

    found = map_with_progress(extractor.kind, write, list(enumerate(shards_of(clips))), afar=True)
    places, failures = _sorted_out(in_order_of(clips, found), store.Place(0, 0, 0))
    speakers, dim = np.array(speaker_numbers(utterances)), _no_frames(extractor).shape[1]
    store.write_index(folder, places, speakers, dim)
    return failures
