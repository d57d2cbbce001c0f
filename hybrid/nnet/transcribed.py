"""What an end-to-end network learns from: whole utterances, and the units of their transcripts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hybrid.arrays import Floats, Ints, owners
from hybrid.features.utterances import Utterances
from hybrid.lang.units import BLANK
from hybrid.nnet.augment import Augmenter
from hybrid.nnet.examples import CHUNK_FRAMES, Batch, draws_per_epoch
from hybrid.nnet.inputs import less_speaker_means, network_input
from hybrid.settings import FeatureOptions, NetworkOptions

ROW_FRAMES = 600
START = -1
"""A batch has a label for each frame: this to open an utterance, then its units, then blanks."""


def rows_for(frames: int) -> int:
    """Those that a batch is folded into for the encoder, which bounds how far attention looks."""
    return -(-frames // ROW_FRAMES)


def transcripts_in(labels: Ints, stride: int) -> tuple[list[int], list[Ints]]:
    """The steps and the units of each utterance in a batch."""
    parts = np.split(labels.ravel(), 1 + np.flatnonzero(labels.ravel()[1:] == START))
    return [len(part) // stride for part in parts], [part[part > BLANK] for part in parts]


def _rounded_up(frames: int, multiple: int) -> int:
    """To two multiples at least, since batch norm needs two steps."""
    return multiple * max(2, -(-frames // multiple))


def _padded(frames: Floats, length: int) -> Floats:
    return np.pad(frames, ((0, length - len(frames)), (0, 0)), "edge")


def _in_one_row(utterances: list[Floats], texts: list[Ints], stride: int) -> Batch:
    """A row each would need padding or sorting, and sorted batches have few voices."""
    utterances = [_padded(frames, _rounded_up(len(frames), stride)) for frames in utterances]
    frames = np.concatenate(utterances)
    labels, start = np.full(_rounded_up(len(frames), stride * rows_for(len(frames))), BLANK), 0
    for own, units in zip(utterances, texts, strict=True):
        labels[start : start + 1 + len(units)] = START, *units
        start += len(own)
    return _padded(frames, len(labels))[None], labels[None]


def _side_by_side(utterances: list[Floats], texts: list[Ints], stride: int) -> Batch:
    """For a classifier: a row each. Its frames have its word or blank, and its padding has -1."""
    lengths = np.array([len(frames) for frames in utterances])
    length = _rounded_up(lengths.max(), stride)
    words = np.array([units.max(initial=BLANK) for units in texts])
    labels = np.where(np.arange(length) < lengths[:, None], words[:, None], -1)
    return np.stack([_padded(frames, length) for frames in utterances]), labels


class Transcribed:
    def __init__(
        self, fbank: Utterances, texts: list[Ints], features: FeatureOptions,
        options: NetworkOptions,
    ) -> None:  # fmt: skip
        """Each utterance has more steps than its text has units."""
        self._fbank, self._texts, self._options = less_speaker_means(fbank, options), texts, options
        self._draws = draws_per_epoch(fbank, options)
        self._augmenter = Augmenter(self._fbank, features, options) if options.augment else None

    def _input(self, rng: np.random.Generator, frames: Floats) -> Floats:
        if not self._augmenter:
            return network_input(frames, self._options)
        return self._augmenter(rng, frames, np.arange(len(frames)))[0]

    def batch(self, rng: np.random.Generator, indices: Ints) -> Batch:
        lay_out = _side_by_side if self._options.loss == "classifier" else _in_one_row
        utterances = [self._input(rng, self._fbank[index]) for index in indices]
        return lay_out(utterances, [self._texts[index] for index in indices], self._options.stride)

    def __call__(self, rng: np.random.Generator) -> "_Epoch":
        """As long as the corpus. Speakers who dominate it are drawn less often."""
        order = rng.permutation(owners((self._draws + rng.random(len(self._draws))).astype(int)))
        lengths = self._fbank.lengths[order]
        numbers = (lengths.cumsum() - lengths) // (self._options.batch_size * CHUNK_FRAMES)
        groups = np.split(order, 1 + np.flatnonzero(np.diff(numbers)))
        return _Epoch(self, groups, int(rng.integers(1 << 62)))


@dataclass(frozen=True)
class _Epoch:
    speech: Transcribed
    groups: list[Ints]
    seed: int

    def __len__(self) -> int:
        return len(self.groups)

    def __iter__(self) -> Iterator[Batch]:
        rng = np.random.default_rng(self.seed)
        return (self.speech.batch(rng, indices) for indices in self.groups)
