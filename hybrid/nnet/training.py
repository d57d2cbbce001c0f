"""The one network training loop: cross-entropy against a GMM's alignments."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hybrid.arrays import Floats, Ints, owners
from hybrid.errors import HybridError
from hybrid.features.transforms import zero_mean
from hybrid.features.utterances import Utterances
from hybrid.nnet.augment import Augmenter
from hybrid.nnet.networks import STRIDE, Network
from hybrid.parallel import jobs
from hybrid.settings import FeatureOptions, NetworkOptions

CHUNK_FRAMES = 150
BATCH_CHUNKS = 16
WARM_UP_SHARE = 0.1
WEIGHT_DECAY = 0.1
GRADIENT_LIMIT = 2.0


@dataclass(frozen=True)
class LabelledSpeech:
    fbank: Utterances
    options: FeatureOptions
    pdfs: Ints
    """(frames,): -1 throughout an utterance that has no alignment."""
    num_pdfs: int

    def log_priors(self) -> Floats:
        """A pdf that was never seen gets a large prior, lest dividing by it make it likely."""
        counts = np.bincount(self.pdfs[self.pdfs >= 0], minlength=self.num_pdfs)
        return np.log(np.where(counts > 0, counts + 10, counts.max()) / counts.sum())


def one_cycle(done: float) -> float:
    """The learning rate, as a share of its peak, when this share of training is done."""
    return float(np.interp(done, [0, WARM_UP_SHARE, 1], [0.02, 1, 0.01]))


def cross_entropy(log_posteriors: Tensor, pdfs: Tensor) -> Tensor:
    """Each output (batch, steps, pdfs) answers for STRIDE of the labels (batch, frames)."""
    chosen = log_posteriors.gather(2, pdfs.unflatten(1, (-1, STRIDE)))
    return -chosen.mean()


class NetworkTrainer:
    def __init__(self, speech: LabelledSpeech, options: NetworkOptions, seed: int) -> None:
        self.speech, self.options, self.seed = speech, options, seed
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        torch.set_num_threads(jobs())
        torch.backends.cudnn.deterministic = True
        torch.manual_seed(seed)
        self.network = Network(options, speech.num_pdfs).to(self.device)
        self.optimiser = torch.optim.AdamW(
            self.network.parameters(), betas=(0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True
        )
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
        for index in rng.permutation(owners(times)).tolist():
            frames, pdfs = fbank[index], self.speech.pdfs[fbank.span(range(index, index + 1))]
            if len(pdfs) and pdfs[0] >= 0:
                augment = self._augmenter
                examples.append(
                    augment(rng, frames, pdfs) if augment else (zero_mean(frames), pdfs)
                )
        frames, pdfs = (np.concatenate(side) for side in zip(*examples, strict=True))
        count = -(-len(pdfs) // CHUNK_FRAMES)
        return (
            np.resize(frames, (count, CHUNK_FRAMES, fbank.dim)),
            np.resize(pdfs, (count, CHUNK_FRAMES)).astype(np.int64),
        )

    def _step(self, frames: Floats, pdfs: Ints, done: float) -> float:
        for group in self.optimiser.param_groups:
            group["lr"] = self.options.learning_rate * one_cycle(done)
        inputs, labels = (torch.from_numpy(array).to(self.device) for array in (frames, pdfs))
        loss = cross_entropy(self.network(inputs), labels)
        self.optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), GRADIENT_LIMIT)
        self.optimiser.step()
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

    def checkpoint(self) -> dict[str, Any]:
        tensors = {f"network/{name}": value for name, value in self.network.state_dict().items()}
        for number, moments in self.optimiser.state_dict()["state"].items():
            tensors |= {f"adam/{number}/{name}": value for name, value in moments.items()}
        return {"epochs": self.epochs_done} | {k: v.cpu().numpy() for k, v in tensors.items()}

    def restore(self, checkpoint: dict[str, Any]) -> None:
        self.epochs_done = checkpoint["epochs"]
        names = self.network.state_dict()
        self.network.load_state_dict({n: torch.tensor(checkpoint[f"network/{n}"]) for n in names})
        state = self.optimiser.state_dict()
        for number, parameter in enumerate(self.network.parameters()):
            # Fused Adam needs its moments laid out in memory as their parameter is.
            state["state"][number] = {"step": torch.tensor(checkpoint[f"adam/{number}/step"])} | {
                name: torch.empty_like(parameter).copy_(
                    torch.tensor(checkpoint[f"adam/{number}/{name}"])
                )
                for name in ("exp_avg", "exp_avg_sq")
            }
        self.optimiser.load_state_dict(state)
