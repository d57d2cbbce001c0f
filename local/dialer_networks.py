"""Trains the dialer's two networks: the acoustic model, and the speech detector."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from dialer_batches import PAUSE, Batches, Variations
from torch import Tensor

from hybrid.console import say
from hybrid.hmm.model import STATES_PER_PHONE
from hybrid.nnet.examples import log_priors
from hybrid.nnet.export import export, load_network, quantise
from hybrid.nnet.layers import Stepwise
from hybrid.nnet.networks import Network, cross_entropy, log_posteriors
from hybrid.nnet.training import NetworkTrainer
from hybrid.settings import NetworkOptions

ACOUSTIC = NetworkOptions(
    architecture="convnext", layers=8, dropout=0.1, epochs=4, learning_rate=0.003
)
FINISH = replace(ACOUSTIC, dropout=0, epochs=4, learning_rate=0.0003)
DETECTOR = NetworkOptions(architecture="convnext", layers=3, width=20, epochs=2, learning_rate=0.01)
SPANISH_CHUNKS, ENGLISH_CHUNKS = 22, 10
ENGLISH_WEIGHT = 0.4


class Bilingual(Network):
    """English has an output layer of its own, which is dropped after training."""

    def __init__(self, spanish_pdfs: int, english_pdfs: int) -> None:
        super().__init__(ACOUSTIC, spanish_pdfs)
        self.english = Stepwise(ACOUSTIC.width, ACOUSTIC.stride * english_pdfs)

    def loss(self, fbank: Tensor, pdfs: Tensor) -> Tensor:
        hidden, split = self.encoder(fbank), SPANISH_CHUNKS
        spanish = cross_entropy(
            log_posteriors(self.output(hidden[:split]), self.rows), pdfs[:split]
        )
        english = cross_entropy(
            log_posteriors(self.english(hidden[split:]), self.rows), pdfs[split:]
        )
        return spanish + ENGLISH_WEIGHT * english


class Detector(Network):
    def loss(self, fbank: Tensor, pdfs: Tensor) -> Tensor:
        return super().loss(fbank, (pdfs != PAUSE).long())


def _train(start: Callable[[], Network], options: NetworkOptions, batches: Batches) -> Network:
    trainer = NetworkTrainer(start, options, seed=0)
    for loss in trainer.train(batches.epoch):
        say(f"epoch {trainer.epochs_done} of {options.epochs} on {trainer.device}: loss {loss:.3f}")
    return trainer.network.cpu()


def _export_int8(network: Network, spanish: Variations, path: Path) -> None:
    frames, labels = spanish.chunks(np.random.default_rng(0), 600)
    priors = log_priors(labels.ravel(), spanish.audio.hmm.num_pdfs)
    # Silence was learnt as one class; each of its HMM states gets a copy.
    priors[:STATES_PER_PHONE] = priors[PAUSE]
    for parameter in network.output.parameters():
        by_pdf = parameter.data.unflatten(0, (ACOUSTIC.stride, -1))
        by_pdf[:, :STATES_PER_PHONE] = by_pdf[:, PAUSE, None].clone()
    export(network, priors, path)
    quantise(path, frames[:24])


def train_bilingual(spanish: Variations, english: Variations, path: Path) -> None:
    batches = Batches([(spanish, SPANISH_CHUNKS), (english, ENGLISH_CHUNKS)], 2000)
    pdfs = spanish.audio.hmm.num_pdfs, english.audio.hmm.num_pdfs
    network = _train(lambda: Bilingual(*pdfs), ACOUSTIC, batches)
    del network.english
    _export_int8(network, spanish, path)


def finish_on_spanish(start: Path, spanish: Variations, path: Path) -> None:
    """All of the network is now spent on Spanish states."""
    network = Network(FINISH, spanish.audio.hmm.num_pdfs)
    network.load_state_dict(load_network(start)[0].state_dict())
    # The copies of silence are shut off, until they are made anew.
    network.output.bias.data.unflatten(0, (ACOUSTIC.stride, -1))[:, 1:STATES_PER_PHONE] -= 8
    _train(lambda: network, FINISH, Batches([(spanish, 12)], 250))
    _export_int8(network, spanish, path)


def train_detector(spanish: Variations, english: Variations, path: Path) -> None:
    batches = Batches([(spanish, 12), (english, 12)], 1500)
    export(_train(lambda: Detector(DETECTOR, 2), DETECTOR, batches), np.zeros(2), path)
