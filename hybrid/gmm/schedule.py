"""What each pass of GMM training does, and on how much of the corpus.

A small corpus goes through every pass whole. A large one shapes its mixtures and transforms on
samples, is then aligned, and goes whole through the last few passes only.
"""

from dataclasses import dataclass

import numpy as np

from hybrid.arrays import Floats, Ints
from hybrid.features import utterances
from hybrid.features.utterances import Utterances
from hybrid.settings import GmmOptions

TRANSFORM_PASSES = (2, 4, 6, 9, 12, 16)
GROWING_SHARE = 0.75
FRAMES_PER_GAUSSIAN = 60
PROPORTIONAL_FRAMES = 1_200_000
"""Beyond this, the Gaussians grow only with the square root of the speech."""
SAMPLE_FRAMES = 200_000
SAMPLE_FRAMES_PER_GAUSSIAN = 25
SPEAKER_FRAMES = 12_000
"""Enough for fMLLR."""
FEWEST_UTTERANCES = 10
GOLDEN_RATIO = (1 + 5**0.5) / 2


def _spread(shares: Floats, turn: int) -> Ints:
    """Picks each item with the chance in `shares`, but evenly, and others in the next turn."""
    return np.flatnonzero((GOLDEN_RATIO * np.arange(len(shares)) + turn * shares) % 1 < shares)


@dataclass(frozen=True)
class Schedule:
    corpus: Utterances
    options: GmmOptions
    is_flat_start: bool
    """Then only what has just been aligned is worth learning from, so the sample never changes."""

    @property
    def everything(self) -> Ints:
        return np.arange(len(self.corpus))

    @property
    def _last_sampled(self) -> int:
        """The pass after which everything is aligned: the last of all, in a small corpus."""
        last = self.options.passes - 1
        return max(last - self.options.whole_passes * self.corpus.is_large, min(last, 1))

    def _is_whole(self, number: int) -> bool:
        is_late = number > self._last_sampled or number == self.options.passes - 1
        return is_late or not self.corpus.is_large

    def renews_transform(self, number: int) -> bool:
        return number in TRANSFORM_PASSES or number == self._last_sampled + 1

    def sample(self, frames: int, turn: int = 0) -> Ints:
        """Utterances of about this many frames in all, if the corpus is large."""
        if not self.corpus.is_large:
            return self.everything
        share = max(frames / len(self.corpus.frames), FEWEST_UTTERANCES / len(self.corpus))
        return _spread(np.full(len(self.corpus), share), turn)

    def of_each_speaker(self, number: int) -> Ints:
        """The utterances from which pass `number` estimates fMLLR."""
        if self._is_whole(number):
            return self.everything
        speakers = self.corpus.speakers
        frames, counts = np.bincount(speakers, self.corpus.lengths), np.bincount(speakers)
        enough = SPEAKER_FRAMES / np.maximum(frames[speakers], 1)
        return _spread(np.maximum(enough, FEWEST_UTTERANCES / counts[speakers]), number)

    def learnt_from(self, number: int, gaussians: int) -> Ints:
        """The utterances that pass `number` accumulates."""
        if self._is_whole(number):
            return self.everything
        if self.is_flat_start:
            return self.sample(SAMPLE_FRAMES)
        return self.sample(max(SAMPLE_FRAMES, SAMPLE_FRAMES_PER_GAUSSIAN * gaussians), number)

    def aligned_after(self, number: int) -> Ints:
        """The utterances that are aligned anew after pass `number`: mostly none."""
        ahead, every = self._last_sampled - number, self.options.align_every
        if ahead > 0 and not self.is_flat_start:
            every *= -(-len(self.corpus.frames) // utterances.HELD_FRAMES)
        if number == 0 or ahead % every:
            return self.everything[:0]
        return self.sample(SAMPLE_FRAMES) if self.is_flat_start and ahead > 0 else self.everything

    def gaussians_after(self, number: int, pdfs: int) -> int:
        """Growth is linear from one a pdf, and ends early so that the last Gaussians settle."""
        most = self.options.gaussians or self._supported_gaussians()
        grown = (number + 1) / max(1, int(GROWING_SHARE * self.options.passes))
        growing = grown <= 1 and number + 1 < self.options.passes
        return int(np.interp(grown, [0, 1], [pdfs, most])) if growing else 0

    def _supported_gaussians(self) -> int:
        weights = self.corpus.speaker_weights(self.options.speaker_share)[self.corpus.speakers]
        frames = weights @ self.corpus.lengths
        return int(min(frames, np.sqrt(frames * PROPORTIONAL_FRAMES))) // FRAMES_PER_GAUSSIAN
