"""The classic DNN: plain layers of sigmoid or rectified units over a window of frames."""

from torch import Tensor, nn

from hybrid.nnet.layers import ACTIVATIONS, Stepwise, Window, initialised
from hybrid.settings import NetworkOptions


class Stack(nn.Module):
    def __init__(self, front: nn.Module, inputs: int, options: NetworkOptions) -> None:
        super().__init__()
        self.front, self.dropout = front, nn.Dropout(options.dropout)
        self.activation = ACTIVATIONS[options.activation]
        sizes = [inputs, *[options.width] * options.layers]
        self.layers = nn.ModuleList(Stepwise(size, options.width) for size in sizes)
        for depth, layer in enumerate(self.layers):
            is_of_features = not depth and isinstance(front, Window)
            weight = initialised(
                layer.get_parameter("weight"), "relu" if is_of_features else options.activation
            )
            if options.activation == "sigmoid" and not is_of_features:
                layer.get_parameter("bias").data = -weight.data.sum(1) / 2  # for inputs around ½

    def layer(self, depth: int, h: Tensor) -> Tensor:
        return self.dropout(self.activation(self.layers[depth](h)))

    def forward(self, features: Tensor, depth: int | None = None) -> Tensor:
        """Through the first `depth` layers, or all."""
        h = self.front(features)
        for number in range(len(self.layers) if depth is None else depth):
            h = self.layer(number, h)
        return h


def encoder(options: NetworkOptions) -> nn.Module:
    return Stack(window := Window(options), window.width, options)
