"""Greedy pretraining of a stack of layers, one at a time, in the ordinary training loop."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn

from hybrid.nnet.architectures.mlp import Stack
from hybrid.nnet.layers import Stepwise
from hybrid.nnet.networks import Network, Trainable, cross_entropy, log_posteriors
from hybrid.nnet.training import Epoch, NetworkTrainer

LEARNING_RATE = 0.002
INITIAL_SPREAD = 0.03
CORRUPTION = 0.2
SPARSITY, SPARSITY_WEIGHT = 0.1, 1.0
GENERATIVE_WEIGHT = 0.01
"""Of an RBM's objective beside cross-entropy: the first is a sum over hundreds of inputs."""


class Phase(Trainable):
    """The training of the layer at `depth`. Those below it only pass the input on."""

    def __init__(self, network: Network, depth: int) -> None:
        super().__init__()
        assert isinstance(network.encoder, Stack)
        self.stack, self.depth, self.layer = network.encoder, depth, network.encoder.layers[depth]
        self.is_sigmoid = network.options.activation == "sigmoid"
        self.weight = self.layer.get_parameter("weight")
        self.visible_bias = nn.Parameter(self.weight.new_zeros(self.weight.shape[1]))
        self.rows = network.rows
        self.softmax = Stepwise(network.output.in_features, network.output.out_features)

    def start_on(self, features: Tensor) -> None:
        """Sets the first weights, given a batch."""

    @torch.no_grad()
    def visible(self, features: Tensor) -> Tensor:
        return self.stack.eval()(features, self.depth)

    def hidden(self, visible: Tensor) -> Tensor:
        return self.stack.activation(self.layer(visible))

    def reconstruction(self, hidden: Tensor) -> Tensor:
        """By the same weights. The features are Gaussian, and other units as their own layer's."""
        linear = hidden @ self.weight + self.visible_bias
        return self.stack.activation(linear) if self.depth else linear

    def classify(self, hidden: Tensor, pdfs: Tensor) -> Tensor:
        return cross_entropy(log_posteriors(self.softmax(hidden), self.rows), pdfs)


class Discriminative(Phase):
    """The layers so far learn the labels, through a softmax that is thrown away (Seide et al.)."""

    def loss(self, features: Tensor, pdfs: Tensor, /) -> Tensor:
        return self.classify(self.stack.train()(features, self.depth + 1), pdfs)


class Generative(Phase):
    """It starts from small weights, and biases that give each visible unit its mean."""

    def start_on(self, features: Tensor) -> None:
        mean = self.visible(features.to(self.weight.device)).mean((0, 1))
        self.visible_bias.data = mean.logit(1e-3) if self.depth and self.is_sigmoid else mean
        nn.init.normal_(self.weight, std=INITIAL_SPREAD)
        self.layer.get_parameter("bias").data = -self.weight.data @ mean


class Rbm(Generative):
    """A restricted Boltzmann machine, by one step of contrastive divergence (Hinton).

    Rectified units are sampled with noise (Nair and Hinton).
    """

    def _sample(self, visible: Tensor) -> Tensor:
        total = self.layer(visible)
        if self.is_sigmoid:
            return (torch.rand_like(total) < total.sigmoid()).float()
        return (total + torch.randn_like(total) * total.sigmoid().sqrt()).relu()

    def _energy(self, visible: Tensor) -> Tensor:
        """Less the terms that no parameter enters, with the hidden units at their means."""
        total = self.layer(visible)
        agreement = (total * self.stack.activation(total).detach()).sum(2)
        return -(agreement + visible @ self.visible_bias).mean()

    def loss(self, features: Tensor, pdfs: Tensor, /) -> Tensor:
        """Its value is the reconstruction error, and its gradient is contrastive divergence."""
        data = self.visible(features)
        with torch.no_grad():
            fantasy = self.reconstruction(self._sample(data))
        divergence = self._energy(data) - self._energy(fantasy)
        return (data - fantasy).square().mean() + divergence - divergence.detach()


class HybridRbm(Rbm):
    """Its hidden units also learn the labels (Larochelle and Bengio; Sainath et al.)."""

    def loss(self, features: Tensor, pdfs: Tensor, /) -> Tensor:
        discriminative = self.classify(self.hidden(self.visible(features)), pdfs)
        return discriminative + GENERATIVE_WEIGHT * super().loss(features, pdfs)


class Autoencoder(Generative):
    """It restores its input from a copy with some values set to zero (Vincent et al.)."""

    def loss(self, features: Tensor, pdfs: Tensor, /) -> Tensor:
        data = self.visible(features)
        hidden = self.hidden(nn.functional.dropout(data, CORRUPTION))
        return (self.reconstruction(hidden) - data).square().mean()


class SparseAutoencoder(Generative):
    """It restores its input, with each unit's mean activity drawn toward SPARSITY."""

    def start_on(self, features: Tensor) -> None:
        super().start_on(features)
        self.layer.get_parameter("bias").data += (
            math.log(SPARSITY / (1 - SPARSITY)) * self.is_sigmoid
        )

    def loss(self, features: Tensor, pdfs: Tensor, /) -> Tensor:
        hidden = self.hidden(data := self.visible(features))
        activity = hidden.mean((0, 1)).clamp(1e-4, 1 - 1e-4)
        penalty = nn.functional.binary_cross_entropy(activity, torch.full_like(activity, SPARSITY))
        return (self.reconstruction(hidden) - data).square().mean() + SPARSITY_WEIGHT * penalty


PHASES: dict[str, type[Phase]] = {
    "discriminative": Discriminative,
    "dbn": Rbm,
    "hybrid": HybridRbm,
    "autoencoder": Autoencoder,
    "sparse_autoencoder": SparseAutoencoder,
}


def pretrain(network: Network, batches: Epoch, seed: int) -> Iterator[list[float]]:
    """Trains each layer in turn, and gives its loss by epoch."""
    options = network.options
    assert options.pretraining
    schedule = replace(options, epochs=options.pretraining_epochs, learning_rate=LEARNING_RATE)
    for depth in range(options.layers + 1):
        phase = partial(PHASES[options.pretraining], network, depth)
        trainer = NetworkTrainer(phase, schedule, seed)
        trainer.network.start_on(torch.as_tensor(next(iter(batches))[0]))
        yield list(trainer.train(lambda _: batches))
    network.train()
