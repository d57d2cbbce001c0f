"""The one network training loop: cross-entropy against a GMM's alignments."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hybrid.arrays import Floats, Ints, owners
from hybrid.errors import HybridError
from hybrid.features.transforms import normalise
from hybrid.features.utterances import Utterances
from hybrid.hmm.model import Hmm
from hybrid.nnet.augment import Augmenter
from hybrid.nnet.muon import Muon
from hybrid.nnet.networks import Network
from hybrid.nnet.recombine import recombined
from hybrid.parallel import jobs
from hybrid.settings import FeatureOptions, NetworkOptions

LABEL_SMOOTHING = 0.1
CHUNK_FRAMES = 150
BATCH_CHUNKS = 16
WARM_UP_SHARE = 0.1
WEIGHT_DECAY = 0.1
GRADIENT_LIMIT = 2.0


@dataclass(frozen=True)
class LabelledSpeech:
    fbank: Utterances
    options: FeatureOptions
    alignment: Ints
    hmm: Hmm

    @cached_property
    def pdfs(self) -> Ints:
        """(frames,): -1 throughout an utterance that has no alignment."""
        return self.hmm.pdf_of[self.alignment]

    def log_priors(self) -> Floats:
        """A pdf that was never seen gets a large prior, lest dividing by it make it likely."""
        counts = np.bincount(self.pdfs[self.pdfs >= 0], minlength=self.hmm.num_pdfs)
        return np.log(np.where(counts > 0, counts + 10, counts.max()) / counts.sum())


def one_cycle(done: float) -> float:
    """The learning rate, as a share of its peak, when this share of training is done."""
    return float(np.interp(done, [0, WARM_UP_SHARE, 1], [0.02, 1, 0.01]))


def cross_entropy(log_posteriors: Tensor, pdfs: Tensor) -> Tensor:
    """Of `log_posteriors` (batch, frames, pdfs) against smoothed labels (batch, frames)."""
    chosen = log_posteriors.gather(2, pdfs[..., None])
    return -torch.lerp(chosen.mean(), log_posteriors.mean(), LABEL_SMOOTHING)


class NetworkTrainer:
    def __init__(self, speech: LabelledSpeech, options: NetworkOptions, seed: int) -> None:
        self.speech, self.options, self.seed = speech, options, seed
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        torch.set_num_threads(jobs())
        torch.backends.cudnn.deterministic = True
        torch.manual_seed(seed)
        self.network = Network(options, speech.hmm.num_pdfs).to(self.device)
        hidden = [p for p in self.network.encoder.parameters() if p.ndim == 2]
        others = [p for p in self.network.parameters() if all(p is not h for h in hidden)]
        adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True)
        self.optimisers = adam, Muon(hidden, WEIGHT_DECAY)
        self.epochs_done = 0
        self._augmenter = Augmenter(speech.fbank, speech.options) if options.augment else None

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
            if len(pdfs) and pdfs[0] >= 0:
                examples.append(
                    augment(rng, frames, pdfs) if augment else (normalise(frames), pdfs)
                )
        frames, pdfs = (np.concatenate(side) for side in zip(*examples, strict=True))
        count = -(-len(pdfs) // CHUNK_FRAMES)
        return (
            np.resize(frames, (count, CHUNK_FRAMES, fbank.dim)),
            np.resize(pdfs, (count, CHUNK_FRAMES)).astype(np.int64),
        )

    def _step(self, frames: Floats, pdfs: Ints, done: float) -> float:
        inputs, labels = (torch.from_numpy(array).to(self.device) for array in (frames, pdfs))
        loss = cross_entropy(self.network(inputs), labels)
        self.network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), GRADIENT_LIMIT)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = self.options.learning_rate * one_cycle(done)
            optimiser.step()
        return loss.item()

    def train(self) -> Iterator[float]:
        """The mean loss of each remaining epoch. Its randomness depends on its number alone."""
        for epoch in range(self.epochs_done, self.options.epochs):
            rng = np.random.default_rng([self.seed, epoch])
            torch.manual_seed(int(rng.integers(1 << 62)))
            frames, pdfs = self._chunks(rng)
            steps = -(-len(pdfs) // BATCH_CHUNKS)
            batches = np.resize(rng.permutation(len(pdfs)), (steps, BATCH_CHUNKS))
            losses = [
                self._step(frames[batch], pdfs[batch], (epoch + step / steps) / self.options.epochs)
                for step, batch in enumerate(batches)
            ]
            if not np.isfinite(losses).all():
                raise HybridError("the network diverged; lower its learning_rate")
            self.epochs_done = epoch + 1
            yield float(np.mean(losses))

    def _tensors(self) -> dict[str, Tensor]:
        """Everything that training changes, by name. They share memory with the originals."""
        tensors = dict(self.network.state_dict())
        for name, parameter in self.network.named_parameters():
            for optimiser in self.optimisers:
                moments = optimiser.state.get(parameter, {})
                tensors |= {f"{name}/{key}": value for key, value in moments.items()}
        return tensors

    def checkpoint(self) -> dict[str, Any]:
        arrays = {name: tensor.cpu().numpy() for name, tensor in self._tensors().items()}
        return arrays | {"epochs_done": self.epochs_done}

    def restore(self, checkpoint: dict[str, Any]) -> None:
        self.epochs_done = checkpoint["epochs_done"]
        # Optimisers make their moments in their first step; all that it changes is overwritten.
        blank = np.zeros((2, CHUNK_FRAMES, self.options.mel_bins), np.float32)
        self._step(blank, np.zeros((2, CHUNK_FRAMES), np.int64), done=0)
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.tensor(checkpoint[name]))
