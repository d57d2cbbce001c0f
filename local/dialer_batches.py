"""Endless variations on aligned speech, made from its samples, for the dialer's networks."""

from dataclasses import dataclass, replace

import numpy as np
import soxr
import torch
from channels import RATE, anywhere, rms
from numpy.random import Generator

from hybrid.arrays import Floats, Ints
from hybrid.features.spectral import fbank
from hybrid.features.utterances import Utterances
from hybrid.hmm.model import Hmm
from hybrid.hmm.phones import SILENCE
from hybrid.nnet.augment import change_delivery, change_voice, curve, mask
from hybrid.nnet.examples import Batch
from hybrid.nnet.recombine import recombined
from hybrid.parallel import jobs
from hybrid.settings import FeatureOptions

FEATURES = FeatureOptions(RATE, mel_bins=40)
HOP = 80
MARGIN = 60
"""The samples by which a frame's window overhangs its hop, on each side."""
PAUSE = 0
"""The one label of all that is not speech: the first pdf of silence."""
CHUNK_FRAMES, LONGEST_PIECE = 500, 420
RECOMBINATIONS = 8


@dataclass(frozen=True)
class AlignedAudio:
    hops: Utterances
    """The 16-bit samples (frames, HOP) at the middle of each frame."""
    alignment: Ints
    hmm: Hmm
    weights: Floats
    """(utterances,): how often each is drawn."""


class Variations:
    def __init__(self, audio: AlignedAudio, noises: Floats) -> None:
        self.audio, self.noises = audio, noises
        pdfs = audio.hmm.pdf_of[audio.alignment]
        self.labels = np.where(audio.hmm.phone_of_pdf[pdfs] == SILENCE, PAUSE, pdfs)
        self._cumulative = np.cumsum(audio.weights) / audio.weights.sum()
        rng = np.random.default_rng(0)
        self._spliced = [
            recombined(rng, audio.hops, audio.alignment, audio.hmm) for _ in range(RECOMBINATIONS)
        ]

    def _frames(self, rng: Generator) -> Ints:
        """Part of an utterance, or of one spliced from its speaker's sounds."""
        index = int(np.searchsorted(self._cumulative[:-1], rng.random()))
        frames = np.arange(*self.audio.hops.bounds[index : index + 2])
        if rng.random() < 0.4:
            frames = self._spliced[rng.integers(RECOMBINATIONS)][index]
        spoken = np.flatnonzero(self.labels[frames] != PAUSE)
        if len(spoken):
            frames = frames[max(0, spoken[0] - rng.integers(25)) : spoken[-1] + rng.integers(1, 25)]
        start = rng.integers(max(1, len(frames) - LONGEST_PIECE))
        return frames[start : start + LONGEST_PIECE]

    def _clean(self, rng: Generator) -> tuple[Floats, Ints]:
        frames, source = self._frames(rng), self.audio.hops.frames[:]
        hops, labels = source[frames].astype(np.float32), self.labels[frames]
        joins, fade = 1 + np.flatnonzero(np.diff(frames) != 1), np.linspace(1, 0, HOP)
        hops[joins] += fade * (source.take(frames[joins - 1] + 1, 0, mode="clip") - hops[joins])
        # Pauses of any length, before, after and between the words.
        edges = [0, len(labels), *rng.permutation(np.flatnonzero(labels == PAUSE))[:1]]
        places = np.repeat(edges, rng.exponential(rng.choice([3, 15, 50]), len(edges)).astype(int))
        return np.insert(hops, places, 0, axis=0), np.insert(labels, places, PAUSE)

    def draw(self, rng: Generator) -> tuple[Floats, Ints]:
        """fbank (frames, bins) and labels (frames,)."""
        hops, labels = self._clean(rng)
        spoken = labels != PAUSE
        loudness = rms(hops[spoken]) if spoken.any() else 1.0
        if rng.random() < 0.03:
            hops, labels = np.zeros_like(hops), np.full_like(labels, PAUSE)
        speed = np.exp(rng.triangular(-0.2, 0, 0.2))
        samples = soxr.resample(np.pad(hops.ravel(), (0, 4 * HOP)), RATE * speed, RATE, "LQ")
        frames = fbank(np.pad(anywhere(samples, loudness, self.noises, rng), MARGIN), FEATURES)
        times = ((np.arange(len(frames)) + 0.5) * speed).astype(int)
        labels = np.append(labels, PAUSE).take(times, mode="clip")
        if rng.random() < 0.7:
            frames, labels = change_voice(rng, frames, labels)
        if rng.random() < 0.35:  # some sounds are drawn out, as in careful speech
            lengths = np.exp(0.1 + curve(rng, len(frames), 2 + len(frames) // 12, 0.35)).cumsum()
            times = np.searchsorted(lengths, np.arange(0.01, lengths[-1] - 0.01))
            frames, labels = frames[times], labels[times]
        if rng.random() < 0.5:
            frames = change_delivery(rng, frames)
        if rng.random() < 0.45:
            mask(rng, frames, frames.mean(axis=0))
        return frames, labels

    def _chunk(self, rng: Generator) -> tuple[Floats, Ints]:
        """It starts and ends as a recording does, so what is too much is cut from within."""
        drawn = [self.draw(rng)]
        while sum(len(labels) for _, labels in drawn) < CHUNK_FRAMES:
            drawn.append(self.draw(rng))
        frames, labels = (np.concatenate(side) for side in zip(*drawn, strict=True))
        cut, excess = min(len(drawn[0][1]), CHUNK_FRAMES), len(labels) - CHUNK_FRAMES
        kept = np.delete(np.arange(len(labels)), slice(cut, cut + excess))
        return frames[kept], labels[kept]

    def chunks(self, rng: Generator, count: int) -> Batch:
        frames, labels = zip(*(self._chunk(rng) for _ in range(count)), strict=True)
        return np.stack(frames), np.stack(labels).astype(np.int64)


@dataclass(frozen=True)
class Batches(torch.utils.data.Dataset[Batch]):
    """A batch holds so many chunks from each source in turn."""

    sources: list[tuple[Variations, int]]
    count: int
    seed: int = 0

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Batch:
        rng = np.random.default_rng([self.seed, index])
        frames, labels = zip(*(s.chunks(rng, count) for s, count in self.sources), strict=True)
        return np.concatenate(frames), np.concatenate(labels)

    def epoch(self, rng: Generator) -> torch.utils.data.DataLoader[Batch]:
        fresh = replace(self, seed=int(rng.integers(1 << 62)))
        return torch.utils.data.DataLoader(fresh, None, num_workers=jobs() - 1)
