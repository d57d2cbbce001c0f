"""The frames of many utterances in one array."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from hybrid.arrays import Floats, Ints, bounds_of
from hybrid.parallel import map_shards

SHARD_FRAMES = 100_000
FEWEST_SHARDS = 8


@dataclass(frozen=True)
class Utterances:
    frames: Floats
    """(frames, dim), one utterance after another."""
    bounds: Ints
    """(utterances + 1,): where each utterance starts in `frames`, and the last ends."""
    speakers: Ints
    """(utterances,): counted from 0, in ascending order."""

    @classmethod
    def join(cls, utterances: Sequence[Floats], speakers: Sequence[int]) -> "Utterances":
        bounds = bounds_of([len(frames) for frames in utterances])
        return cls(np.concatenate(utterances), bounds, np.array(speakers))

    def __len__(self) -> int:
        return len(self.speakers)

    def __getitem__(self, index: int) -> Floats:
        return self.frames[self.bounds[index] : self.bounds[index + 1]]

    @property
    def dim(self) -> int:
        return self.frames.shape[1]

    def span(self, utterances: range) -> slice:
        """The frames of consecutive utterances."""
        return slice(self.bounds[utterances.start], self.bounds[utterances.stop])

    def speaker_spans(self) -> list[slice]:
        first = np.searchsorted(self.speakers, np.arange(self.speakers[-1] + 2))
        return [self.span(range(start, stop)) for start, stop in pairwise(first)]

    def frame_speakers(self) -> Ints:
        return np.repeat(self.speakers, np.diff(self.bounds))

    def speaker_weights(self, largest_share: float) -> Floats:
        """By speaker: at most 1, and less for one who holds over `largest_share` of the frames."""
        frames = np.bincount(self.speakers, np.diff(self.bounds))
        return np.minimum(1, largest_share * frames.sum() / np.maximum(frames, 1)).astype("f4")

    def shards(self) -> list[range]:
        """Runs of utterances of about equal length. They depend on the data alone."""
        count = max(FEWEST_SHARDS, len(self.frames) // SHARD_FRAMES)
        cuts = np.searchsorted(self.bounds, np.arange(count) * len(self.frames) / count)
        return [range(a, b) for a, b in pairwise([*cuts.tolist(), len(self)]) if a < b]

    def map(self, transform: Callable[[Floats], Floats]) -> "Utterances":
        """Applies to each utterance a transform that keeps its length."""
        frames = np.empty((len(self.frames), transform(self[0]).shape[1]), np.float32)
        result = replace(self, frames=frames)

        def fill(shard: range) -> None:
            for index in shard:
                result[index][:] = transform(self[index])

        list(map_shards(fill, self.shards()))
        return result
