"""Working through the audio of many utterances, reading each recording once."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np

from hybrid.arrays import Floats
from hybrid.audio import read_blocks
from hybrid.corpus.utterance import Clip
from hybrid.errors import HybridError
from hybrid.parallel import map_with_progress

Result = TypeVar("Result")
Outcomes = dict[Clip, Result | HybridError]
OVERSHOOT = 0.5
"""In seconds: how far past its recording a clip may end, as in Kaldi."""
FEWEST_SHARDS, SHARD_CLIPS = 64, 200


def file_state(file: str) -> tuple[int, int] | None:
    """What changes when a file is mended in place."""
    with suppress(OSError):
        status = Path(file).stat()
        return (status.st_size, status.st_mtime_ns) if file else None
    return None


class _Reader:
    """Goes once through a recording, for its clips in the order of their starts."""

    def __init__(self) -> None:
        self._blocks: Iterator[Floats] | None = None
        self._held: list[Floats] = [np.empty(0, np.float32)]
        self._end = self._rate = 0
        self._damage: HybridError | None = None
        """What stopped the reading at the sample `_end`. Clips that end before it are sound."""

    def _read(self, blocks: Iterator[Floats], first: int, last: float) -> None:
        try:
            while self._end < last and (block := next(blocks, None)) is not None:
                self._held = [*self._held, block] if self._end > first else [block]
                self._end += len(block)
        except HybridError as error:
            self._damage = error
        if self._damage and self._end < last:
            raise self._damage

    def cut(self, clip: Clip) -> tuple[Floats, int]:
        """Its samples and their rate."""
        if not clip.file:
            raise HybridError("there is no audio for this transcript")
        if self._blocks is None:
            self._blocks, self._rate = read_blocks(Path(clip.file), clip.channel)
        rate = self._rate
        first, last = round(clip.start * rate), np.inf if clip.end is None else clip.end * rate
        self._read(self._blocks, first, last)
        if not (end := self._end):
            raise HybridError(f"{clip.file}: the file holds no audio")
        if first >= end or (clip.end and clip.end > end / rate + OVERSHOOT):
            lasts = f"it lasts {end / rate:.2f} s"
            raise HybridError(f"{clip.file}: {lasts}, which is too short for the times given")
        samples = np.concatenate(self._held)
        self._held = [samples[len(samples) - (end - first) :]]
        return self._held[0][: round(min(last, end)) - first], rate


def _by_recording(clips: Sequence[Clip]) -> list[list[Clip]]:
    recordings = defaultdict(list)
    for clip in sorted(dict.fromkeys(clips), key=lambda clip: clip.start):
        recordings[clip.file, clip.channel].append(clip)
    return list(recordings.values())


def shards_of(clips: Sequence[Clip]) -> list[list[Clip]]:
    """Each holds whole recordings."""
    recordings = _by_recording(clips)
    size = -(-len(recordings) // max(FEWEST_SHARDS, len(clips) // SHARD_CLIPS)) or 1
    return [list(chain(*recordings[n : n + size])) for n in range(0, len(recordings), size)]


def read_clips(work: Callable[[Floats, int], Result], clips: Sequence[Clip]) -> Outcomes[Result]:
    results: Outcomes[Result] = {}
    for parts in _by_recording(clips):
        reader = _Reader()
        for clip in parts:
            try:
                results[clip] = work(*reader.cut(clip))
            except HybridError as error:
                results[clip] = HybridError(*error.args)  # Its traceback would hold the audio.
    return results


def in_order_of(
    clips: Sequence[Clip], shards: list[Outcomes[Result]]
) -> list[Result | HybridError]:
    results = {clip: result for shard in shards for clip, result in shard.items()}
    return [results[clip] for clip in clips]


def map_clips(
    label: str, work: Callable[[Floats, int], Result], clips: Sequence[Clip], afar: bool = False
) -> list[Result | HybridError]:
    """`work(samples, rate)` for each clip, or why it cannot be read."""

    def read(shard: list[Clip]) -> Outcomes[Result]:
        return read_clips(work, shard)

    return in_order_of(clips, map_with_progress(label, read, shards_of(clips), afar))
