"""The frames of many utterances: in one array if they are few, or else made when asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from hybrid.arrays import Floats, Ints, bounds_of, ranks
from hybrid.parallel import has_cluster, map_shards

SHARD_FRAMES = 100_000
FEWEST_SHARDS = 8
HELD_FRAMES = 450_000
"""An hour and a quarter. A larger set is never in memory as a whole."""


@dataclass(frozen=True)
class LazyFrames:
    """Stands in for an array (frames, dim) that is only ever sliced."""

    utterance: Callable[[int], Floats]
    bounds: Ints
    shape: tuple[int, int]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, span: slice) -> Floats:
        start, stop, step = span.indices(len(self))
        if step < 0:
            return self[stop + 1 : start + 1][::step]
        if start >= stop:
            return np.empty((0, self.shape[1]), np.float32)
        first, last = np.searchsorted(self.bounds, [start, stop - 1], "right") - 1
        frames = np.concatenate([self.utterance(index) for index in range(first, last + 1)])
        return frames[start - self.bounds[first] : stop - self.bounds[first] : step]


@dataclass(frozen=True)
class Utterances:
    frames: Floats | LazyFrames
    """(frames, dim), one utterance after another."""
    bounds: Ints
    """(utterances + 1,): where each utterance starts in `frames`, and the last ends."""
    speakers: Ints
    """(utterances,): counted from 0, in ascending order."""

    @classmethod
    def join(cls, utterances: Sequence[Floats], speakers: ArrayLike = 0) -> "Utterances":
        bounds = bounds_of([len(frames) for frames in utterances])
        return cls(np.concatenate(utterances), bounds, np.full(len(utterances), speakers))

    @classmethod
    def made_by(
        cls, utterance: Callable[[int], Floats], lengths: Ints, speakers: Ints
    ) -> "Utterances":
        """A small set is made at once. A large one calls `utterance` whenever it is read.

        So does any set while there is a cluster, whose workers then read the frames themselves.
        """
        bounds = bounds_of(lengths)
        shape = int(bounds[-1]), utterance(0).shape[1]
        if shape[0] > HELD_FRAMES or has_cluster():
            return cls(LazyFrames(utterance, bounds, shape), bounds, speakers)
        held = cls(np.empty(shape, np.float32), bounds, speakers)

        def fill(shard: range) -> None:
            for index in shard:
                held[index][:] = utterance(index)

        list(map_shards(fill, held.shards()))
        return held

    def __len__(self) -> int:
        return len(self.speakers)

    def __getitem__(self, index: int) -> Floats:
        if isinstance(self.frames, LazyFrames):
            return self.frames.utterance(index)
        return self.frames[self.bounds[index] : self.bounds[index + 1]]

    @property
    def dim(self) -> int:
        return self.frames.shape[1]

    @property
    def lengths(self) -> Ints:
        return np.diff(self.bounds)

    @property
    def is_large(self) -> bool:
        return len(self.frames) > HELD_FRAMES

    def span(self, utterances: range) -> slice:
        """The frames of consecutive utterances."""
        return slice(self.bounds[utterances.start], self.bounds[utterances.stop])

    def bounds_within(self, utterances: range) -> Ints:
        """Those of consecutive utterances, counted from the start of their span."""
        return self.bounds[utterances.start : utterances.stop + 1] - self.bounds[utterances.start]

    def frames_of(self, indices: Ints) -> Ints:
        """The numbers of the frames of these utterances."""
        lengths = self.lengths[indices]
        return np.repeat(self.bounds[indices], lengths) + ranks(lengths)

    def speaker_ranges(self) -> list[range]:
        """The utterances of each speaker."""
        first = np.searchsorted(self.speakers, np.arange(self.speakers[-1] + 2))
        return [range(start, stop) for start, stop in pairwise(first.tolist())]

    def frame_speakers(self) -> Ints:
        return np.repeat(self.speakers, self.lengths)

    def speaker_weights(self, largest_share: float) -> Floats:
        """By speaker: at most 1, and less for one who holds over `largest_share` of the frames."""
        frames = np.bincount(self.speakers, self.lengths)
        return np.minimum(1, largest_share * frames.sum() / np.maximum(frames, 1)).astype("f4")

    def shards(self, within: range | None = None, fewest: int = FEWEST_SHARDS) -> list[range]:
        """Runs of utterances of about equal length. They depend on the data alone."""
        within = range(len(self)) if within is None else within
        bounds = self.bounds_within(within)
        count = max(fewest, bounds[-1] // SHARD_FRAMES)
        cuts = within.start + np.searchsorted(bounds, np.arange(count) * bounds[-1] / count)
        return [range(a, b) for a, b in pairwise([*cuts.tolist(), within.stop]) if a < b]

    def subset(self, indices: Ints) -> "Utterances":
        """`indices` ascend. Speakers keep their numbers."""
        if len(indices) == len(self):
            return self
        lengths, speakers = self.lengths[indices], self.speakers[indices]
        return self.made_by(lambda n: self[indices[n]], lengths, speakers)

    def columns(self, start: int, stop: int | None = None) -> "Utterances":
        return self.map(lambda frames: frames[:, start:stop]) if start or stop else self

    def beside(self, other: "Utterances") -> "Utterances":
        """Each frame followed by the same frame of `other`."""
        return self.made_by(lambda n: np.hstack([self[n], other[n]]), self.lengths, self.speakers)

    def map(self, transform: Callable[[Floats], Floats]) -> "Utterances":
        """Applies to each utterance a transform that keeps its length."""
        return self.map_with_speaker(lambda frames, _: transform(frames))

    def map_with_speaker(self, transform: Callable[[Floats, int], Floats]) -> "Utterances":
        speakers = self.speakers
        return self.made_by(lambda n: transform(self[n], speakers[n]), self.lengths, speakers)
