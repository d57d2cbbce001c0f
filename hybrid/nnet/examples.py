"""What a network learns from: aligned speech, in batches that are drawn afresh for each epoch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from hybrid.arrays import Floats, Ints, bounds_of, owners
from hybrid.features.utterances import Utterances
from hybrid.hmm.model import Hmm
from hybrid.hmm.tying import converted
from hybrid.nnet.augment import Augmenter, AugmenterOfBoth, perturb
from hybrid.nnet.inputs import less_speaker_means, network_input
from hybrid.nnet.recombine import recombined
from hybrid.settings import FeatureOptions, NetworkOptions

CHUNK_FRAMES = 150
POOL_FRAMES = 400_000
"""About as many are in memory at once."""

Batch = tuple[Floats, Ints]
"""Inputs (chunks, frames, bins) and their pdfs (chunks, frames)."""


def log_priors(pdfs: Ints, num_pdfs: int, step_frames: int = 1) -> Floats:
    """A pdf that was never seen gets a large prior, lest dividing by it make it likely."""
    counts = np.bincount(pdfs[pdfs >= 0], minlength=num_pdfs).astype(float)
    if step_frames > 1:
        entries, stays = counts[::2], counts[1::2]
        stays[:] = np.maximum((entries + stays) / step_frames - entries, 0.1 * entries)
    return np.log(np.where(counts > 0, counts + 10, counts.max()) / counts.sum())


@dataclass(frozen=True)
class LabelledSpeech:
    fbank: Utterances
    options: FeatureOptions
    alignment: Ints
    hmm: Hmm
    biphones: Hmm | None = None
    """For MMI: the HMM whose pdfs the network scores, if another made the alignment."""

    @property
    def target(self) -> Hmm:
        return self.biphones or self.hmm

    @cached_property
    def labels(self) -> Ints:
        """(frames,): pdfs of the target; -1 where there is no alignment."""
        if not (hmm := self.biphones):
            return self.hmm.pdf_of[self.alignment]
        return hmm.pdf_of[converted(self.alignment, self.fbank, self.hmm, hmm)]

    def part(self, indices: Ints) -> "LabelledSpeech":
        """Some of the utterances, read into memory."""
        fbank = self.fbank
        speakers = np.unique(fbank.speakers[indices], return_inverse=True)[1].tolist()
        return replace(
            self,
            fbank=Utterances.join([fbank[index] for index in indices], speakers),
            alignment=self.alignment[fbank.frames_of(indices)],
        )

    def recombined(self, rng: np.random.Generator) -> list[Ints]:
        """MMI models the sequence of phones, so for it words keep their beginnings and ends."""
        keeps_marks = self.target.step_frames > 1
        return recombined(rng, self.fbank, self.alignment, self.hmm, keeps_marks)

    def triphones(self, rng: np.random.Generator | None) -> Ints:
        """(n, 3): all that are said. With `rng`, those of recombined speech too."""
        found = []
        for part in (self.part(np.array(shard)) for shard in self.fbank.shards(fewest=1)):
            found.append(self.hmm.triphones_in(part.alignment, part.fbank.bounds)[0])
            if rng and part.alignment.any():
                bounds = bounds_of(list(map(len, utterances := part.recombined(rng))))
                alignment = part.alignment[np.concatenate(utterances)]
                found.append(self.hmm.triphones_in(alignment, bounds)[0])
        return np.vstack(found)

    def log_priors(self) -> Floats:
        return log_priors(self.labels, self.target.num_pdfs, self.target.step_frames)


def as_runs(pdfs: Ints) -> Ints:
    """For MMI: a label that lasts through each phone, and so survives a change of tempo.

    It is the pdf that enters the phone, plus one in every other phone to tell repeats apart.
    """
    enters = pdfs % 2 == 0
    numbers = enters.cumsum() - 1
    return pdfs[enters][numbers] + numbers % 2


def draws_per_epoch(fbank: Utterances, options: NetworkOptions) -> Floats:
    """By utterance, on average."""
    weights = fbank.speaker_weights(options.speaker_share)[fbank.speakers]
    return weights / np.average(weights, weights=fbank.lengths)


class Examples:
    def __init__(self, speech: LabelledSpeech, options: NetworkOptions) -> None:
        speech = replace(speech, fbank=less_speaker_means(speech.fbank, options))
        self.speech, self.options = speech, options
        self._draws = draws_per_epoch(speech.fbank, options)
        self._augmenter: Callable[[np.random.Generator, Floats, Ints], Batch] | None = None
        if options.augment and options.features == "fmllr":
            self._augmenter = perturb
        elif options.augment:
            kind = AugmenterOfBoth if options.features == "both" else Augmenter
            self._augmenter = kind(speech.fbank, speech.options, options)

    def _chunks(
        self, rng: np.random.Generator, speech: LabelledSpeech, draws: Floats
    ) -> tuple[Floats, Ints]:
        """Utterances end to end in random order, cut into chunks of one length."""
        fbank, every_frame, examples = speech.fbank, speech.fbank.frames[:], []
        times = (draws + rng.random(len(fbank))).astype(int)
        if augment := self._augmenter:
            utterances = speech.recombined(rng)
        else:
            utterances = [np.arange(*bounds) for bounds in pairwise(fbank.bounds)]
        for index in rng.permutation(owners(times)).tolist():
            frames, pdfs = every_frame[utterances[index]], speech.labels[utterances[index]]
            if (pdfs >= 0).any():
                pdfs = as_runs(pdfs) if self.options.loss == "mmi" else pdfs
                if augment:
                    frames, pdfs = augment(rng, frames, pdfs)
                else:
                    frames = network_input(frames, self.options)
                examples.append((frames, pdfs))
        frames, pdfs = (np.concatenate(side) for side in zip(*examples, strict=True))
        count = -(-len(pdfs) // CHUNK_FRAMES)
        return (
            np.resize(frames, (count, CHUNK_FRAMES, frames.shape[1])),
            np.resize(pdfs, (count, CHUNK_FRAMES)).astype(np.int64),
        )

    def batches(self, rng: np.random.Generator, indices: Ints) -> list[Batch]:
        """Of some utterances. Those of speakers who dominate the corpus are drawn less often."""
        frames, pdfs = self._chunks(rng, self.speech.part(indices), self._draws[indices])
        steps = -(-len(pdfs) // self.options.batch_size)
        batches = np.resize(rng.permutation(len(pdfs)), (steps, self.options.batch_size))
        return [(frames[batch], pdfs[batch]) for batch in batches]

    def __call__(self, rng: np.random.Generator) -> "list[Batch] | _Pools":
        """An epoch, as long as the corpus."""
        if len(self.speech.alignment) <= POOL_FRAMES:
            return self.batches(rng, np.arange(len(self.speech.fbank)))
        return _Pools(self, int(rng.integers(1 << 62)))


@dataclass(frozen=True)
class _Pools:
    """An epoch of a large corpus, made from a random part of its utterances at a time."""

    examples: Examples
    seed: int

    def __len__(self) -> int:
        frames, size = len(self.examples.speech.alignment), self.examples.options.batch_size
        return -(-frames // (CHUNK_FRAMES * size))

    def __iter__(self) -> Iterator[Batch]:
        rng, speech = np.random.default_rng(self.seed), self.examples.speech
        pools = min(-(-len(speech.alignment) // POOL_FRAMES), len(speech.fbank))
        for indices in np.array_split(rng.permutation(len(speech.fbank)), pools):
            yield from self.examples.batches(rng, np.sort(indices))
