"""A thin, deep network whose layers all share two gates (Lu and Renals)."""

from torch import Tensor, nn

from hybrid.nnet.architectures.mlp import Stack
from hybrid.nnet.layers import Stepwise, Window
from hybrid.settings import NetworkOptions

CARRY_BIAS = 2.0
"""At first each layer mostly passes its input on, so that gradients reach the lowest."""


class Highway(Stack):
    def __init__(self, options: NetworkOptions) -> None:
        super().__init__(window := Window(options), window.width, options)
        self.gates = Stepwise(options.width, 2 * options.width)
        transform, carry = self.gates.bias.data.chunk(2)
        transform.fill_(-CARRY_BIAS)
        carry.fill_(CARRY_BIAS)

    def layer(self, depth: int, h: Tensor) -> Tensor:
        """h' = σ(Wh + b) ∘ T(h) + h ∘ C(h). The first layer changes the width, and is plain."""
        if not depth:
            return super().layer(depth, h)
        transform, carry = self.gates(h).sigmoid().split(h.shape[2], 2)
        return super().layer(depth, h) * transform + h * carry


def encoder(options: NetworkOptions) -> nn.Module:
    return Highway(options)
