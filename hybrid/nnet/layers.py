"""Layers that several architectures use. Activations are (batch, time, width)."""

import torch
from torch import Tensor, nn

from hybrid.settings import NetworkOptions

ACTIVATIONS = {"relu": torch.relu, "sigmoid": torch.sigmoid}


class Margins(nn.Module):
    """Pads time with zeros, for a layer that looks `before` and `after` each of its steps.

    A network streams if its steps see each other only through these, one after the other.
    """

    def __init__(self, before: int, after: int, stride: int = 1) -> None:
        super().__init__()
        self.before, self.after = before, after
        self.lag = after // stride
        """The steps by which the layer's output then comes late."""
        self.kept = before + stride * self.lag
        """The inputs that a stream keeps for its next block."""

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.pad(x, (0, 0, self.before, self.after))


def _side_by_side(padded: Tensor, steps: int, reach: int, dilation: int, stride: int) -> Tensor:
    starts = range(0, 2 * reach + 1, dilation)
    return torch.cat([padded[:, start : start + steps : stride] for start in starts], 2)


def splice(x: Tensor, reach: int, stride: int = 1) -> Tensor:
    """Each step beside those up to `reach` away on each side, with zeros beyond the ends."""
    return _side_by_side(nn.functional.pad(x, (0, 0, reach, reach)), x.shape[1], reach, 1, stride)


def initialised(weight: Tensor, activation: str) -> Tensor:
    """Fills (outputs, inputs) so that signals keep their size from layer to layer."""
    gain = {"relu": 2**0.5, "sigmoid": 4}[activation]
    return nn.init.normal_(weight, std=gain * weight.shape[1] ** -0.5)


class Window(nn.Module):
    """The frames within `context` of each step, with their deltas if asked for.

    It gives (batch, steps, frames * streams * bins), the bins innermost.
    """

    def __init__(self, options: NetworkOptions) -> None:
        super().__init__()
        self.context, self.deltas, self.stride = options.context, options.deltas, options.stride
        self.reach = -(-(self.context + 4 * self.deltas) // self.stride)
        self.channels = (2 * self.context + 1) * (3 if self.deltas else 1)
        self.width = self.channels * options.inputs

    @staticmethod
    def _slope(x: Tensor) -> Tensor:
        """Kaldi's regression over five frames, scaled up to about the size of its input."""
        a, b, _, d, e = splice(x, 2).split(x.shape[2], 2)
        return (2 * (e - a) + d - b) / 3

    def forward(self, x: Tensor) -> Tensor:
        if self.deltas:
            x = torch.cat([x, slope := self._slope(x), self._slope(slope)], 2)
        return splice(x, self.context, stride=self.stride)


class Stepwise(nn.Linear):
    """A linear layer that ONNX holds as one Gemm, whose weights keep their names if quantised."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.flatten(0, 1)).unflatten(0, input.shape[:2])


class Dense(nn.Module):
    """A fully connected layer over spliced steps, with batch norm, ReLU and dropout.

    It sees `context` steps on each side, `dilation` apart. This is a convolution over time, but on
    a CPU the plain matrix product trains twice as fast.
    """

    def __init__(
        self,
        inputs: int,
        width: int,
        dropout: float,
        context: int = 0,
        dilation: int = 1,
        stride: int = 1,
    ) -> None:
        super().__init__()
        self.reach, self.dilation, self.stride = context * dilation, dilation, stride
        self.margins = Margins(self.reach, self.reach, stride)
        self.linear = nn.Linear((2 * context + 1) * inputs, width, bias=False)
        self.norm = nn.BatchNorm1d(width)
        self.dropout = nn.Dropout1d(dropout)

    def forward(self, x: Tensor) -> Tensor:
        if self.reach or self.stride > 1:
            x = _side_by_side(self.margins(x), x.shape[1], self.reach, self.dilation, self.stride)
        x = self.linear(x)
        x = self.norm(x.flatten(0, 1)).relu().view_as(x)
        return self.dropout(x.mT).mT


def over_context(options: NetworkOptions) -> Dense:
    """A first layer: from the frames within `context` to a step of the network's width."""
    width, stride = options.width, options.stride
    return Dense(options.inputs, width, options.dropout, options.context, stride=stride)


class Convolution2d(nn.Module):
    """Two layers of filters shared across time and frequency, with pooling between."""

    reach = 2

    def __init__(self, options: NetworkOptions, filters: int = 32) -> None:
        super().__init__()
        self.width = 2 * filters * -(-(options.mel_bins + options.energy) // 8)
        pads = not options.streams
        self.layers = nn.Sequential(
            nn.Conv2d(1, filters, (5, 5), (options.stride, 2), (2 * pads, 2), bias=False),
            (nn.MaxPool2d if options.pooling == "max" else nn.AvgPool2d)((1, 2), ceil_mode=True),
            nn.BatchNorm2d(filters),
            nn.ReLU(),
            nn.Conv2d(filters, 2 * filters, (3, 5), (1, 2), (1 * pads, 2), bias=False),
            nn.BatchNorm2d(2 * filters),
            nn.ReLU(),
        ).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, fbank: Tensor) -> Tensor:
        maps = self.layers(fbank[:, None])  # (batch, channels, time, frequency)
        return maps.permute(0, 2, 3, 1).flatten(2)


class Residual(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


class Rescale(nn.Module):
    """Brings raw log energies to about zero mean and unit variance, whatever the audio."""

    def forward(self, fbank: Tensor) -> Tensor:
        return (fbank - 13) / 4


def live_front(options: NetworkOptions) -> nn.Module:
    """From fbank as it comes to steps of the network's width."""
    convolution, reach = Convolution2d(options, min(32, options.width // 4)), 2 + options.stride
    margins = Margins(reach, reach, options.stride)
    return nn.Sequential(
        Rescale(), margins, convolution, Stepwise(convolution.width, options.width)
    )


def perceptron(width: int, dropout: float) -> nn.Module:
    """On (rows, width)."""
    return nn.Sequential(
        nn.LayerNorm(width),
        nn.Linear(width, 2 * width),
        nn.ReLU(),
        nn.Dropout(dropout),
        nn.Linear(2 * width, width),
    )


def shares(steps: int, layers: int) -> list[int]:
    """A look-ahead, divided among layers. The last get what is left over."""
    return [(steps + depth) // layers for depth in range(layers)]
