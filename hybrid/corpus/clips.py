"""Working through the audio of many utterances, reading each recording once."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np

from hybrid.arrays import Floats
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


def _cut(clips: list[Clip]) -> Iterator[tuple[Floats, int]]:
    """The samples and rate of each of one recording's `clips`, which are ordered by start."""
    from hybrid.audio import read_blocks

    blocks, rate = read_blocks(Path(clips[0].file), clips[0].channel)
    held, end = [np.empty(0, np.float32)], 0
    for clip in clips:
        first, last = round(clip.start * rate), np.inf if clip.end is None else clip.end * rate
        while end < last and (block := next(blocks, None)) is not None:
            held = [*held, block] if end > first else [block]
            end += len(block)
        if not end:
            raise HybridError(f"{clip.file}: the file holds no audio")
        if first >= end or (clip.end and clip.end > end / rate + OVERSHOOT):
            lasts = f"it lasts {end / rate:.2f} s"
            raise HybridError(f"{clip.file}: {lasts}, which is too short for the times given")
        samples = np.concatenate(held)
        held = [samples[len(samples) - (end - first) :]]
        yield held[0][: round(min(last, end)) - first], rate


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
        while parts := [clip for clip in parts if clip not in results]:
            try:
                if not parts[0].file:
                    raise HybridError("there is no audio for this transcript")
                for clip, (samples, rate) in zip(parts, _cut(parts), strict=True):
                    results[clip] = work(samples, rate)
            except HybridError as error:
                results[next(clip for clip in parts if clip not in results)] = error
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
