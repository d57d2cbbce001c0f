"""What a network learns from: aligned speech, in batches that are drawn afresh for each epoch."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from hybrid.arrays import Floats, Ints, owners
from hybrid.features.utterances import Utterances
from hybrid.hmm.model import Hmm
from hybrid.nnet.augment import Augmenter, perturb
from hybrid.nnet.inputs import less_speaker_means, network_input
from hybrid.nnet.recombine import recombined
from hybrid.settings import FeatureOptions, NetworkOptions

CHUNK_FRAMES = 150

Batch = tuple[Floats, Ints]
"""Inputs (chunks, frames, bins) and their pdfs (chunks, frames)."""


def log_priors(pdfs: Ints, num_pdfs: int) -> Floats:
    """A pdf that was never seen gets a large prior, lest dividing by it make it likely."""
    counts = np.bincount(pdfs[pdfs >= 0], minlength=num_pdfs)
    return np.log(np.where(counts > 0, counts + 10, counts.max()) / counts.sum())


@dataclass(frozen=True)
class LabelledSpeech:
    fbank: Utterances
    options: FeatureOptions
    alignment: Ints
    hmm: Hmm

    @cached_property
    def pdfs(self) -> Ints:
        """(frames,): -1 where there is no alignment."""
        return self.hmm.pdf_of[self.alignment]


class Examples:
    def __init__(self, speech: LabelledSpeech, options: NetworkOptions) -> None:
        speech = replace(speech, fbank=less_speaker_means(speech.fbank, options))
        self.speech, self.options = speech, options
        self._augmenter: Callable[[np.random.Generator, Floats, Ints], Batch] | None = None
        if options.augment and options.features == "fmllr":
            self._augmenter = perturb
        elif options.augment:
            self._augmenter = Augmenter(speech.fbank, speech.options, options)

    def _chunks(self, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """An epoch: utterances end to end in random order, cut into chunks of one length.

        It is as long as the corpus, but draws less often from speakers who dominate it.
        """
        fbank, examples = self.speech.fbank, []
        weights = fbank.speaker_weights(self.options.speaker_share)[fbank.speakers]
        draws = weights / np.average(weights, weights=np.diff(fbank.bounds))
        times = (draws + rng.random(len(fbank))).astype(int)
        if augment := self._augmenter:
            utterances = recombined(rng, fbank, self.speech.alignment, self.speech.hmm)
        else:
            utterances = [np.arange(*bounds) for bounds in pairwise(fbank.bounds)]
        for index in rng.permutation(owners(times)).tolist():
            frames, pdfs = fbank.frames[utterances[index]], self.speech.pdfs[utterances[index]]
            if (pdfs >= 0).any():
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

    def __call__(self, rng: np.random.Generator) -> list[Batch]:
        frames, pdfs = self._chunks(rng)
        steps = -(-len(pdfs) // self.options.batch_size)
        batches = np.resize(rng.permutation(len(pdfs)), (steps, self.options.batch_size))
        return [(frames[batch], pdfs[batch]) for batch in batches]
