"""The architectures. Activations are (batch, time, width) unless said otherwise."""

import torch
from torch import Tensor, nn

from hybrid.settings import NetworkOptions

STRIDE = 2
"""Hidden layers run at half the frame rate, which halves their cost; a step scores two frames."""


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
        self.linear = nn.Linear((2 * context + 1) * inputs, width, bias=False)
        self.norm = nn.BatchNorm1d(width)
        self.dropout = nn.Dropout1d(dropout)

    def forward(self, x: Tensor) -> Tensor:
        if self.reach:
            padded, steps = nn.functional.pad(x, (0, 0, self.reach, self.reach)), x.shape[1]
            starts = range(0, 2 * self.reach + 1, self.dilation)
            x = torch.cat([padded[:, start : start + steps : self.stride] for start in starts], 2)
        x = self.linear(x)
        x = self.norm(x.flatten(0, 1)).relu().view_as(x)
        return self.dropout(x.mT).mT


class FrequencyConvolution(nn.Module):
    """Two layers of filters shared across frequency, with max pooling between."""

    reach = 2

    def __init__(self, mel_bins: int) -> None:
        super().__init__()
        self.width = 64 * -(-mel_bins // 8)
        self.layers = nn.Sequential(
            nn.Conv2d(1, 32, (5, 5), (STRIDE, 2), (2, 2), bias=False),
            nn.MaxPool2d((1, 2), ceil_mode=True),
            nn.BatchNorm2d(32),
            nn.ReLU(),
            nn.Conv2d(32, 64, (3, 5), (1, 2), (1, 2), bias=False),
            nn.BatchNorm2d(64),
            nn.ReLU(),
        ).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, fbank: Tensor) -> Tensor:
        maps = self.layers(fbank[:, None])  # (batch, channels, time, frequency)
        return maps.permute(0, 2, 3, 1).flatten(2)


class Residual(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


def dnn(options: NetworkOptions) -> nn.Module:
    """Fully connected layers over 21 spliced frames."""
    width, dropout = options.width, options.dropout
    return nn.Sequential(
        Dense(options.mel_bins, width, dropout, context=10, stride=STRIDE),
        *(Residual(Dense(width, width, dropout)) for _ in range(options.layers)),
    )


def cnn(options: NetworkOptions) -> nn.Module:
    """Convolution over frequency, then layers that reach ever further in time."""
    width, dropout = options.width, options.dropout
    return nn.Sequential(
        front := FrequencyConvolution(options.mel_bins),
        Dense(front.width, width, dropout),
        *(
            Residual(Dense(width, width, dropout, 1, 1 + depth // 2))
            for depth in range(options.layers)
        ),
    )


ENCODERS = {"dnn": dnn, "cnn": cnn}


class Network(nn.Module):
    """From fbank (batch, frames, bins) to log posteriors (batch, frames, pdfs).

    The frames are rounded up to a multiple of STRIDE.
    """

    def __init__(self, options: NetworkOptions, pdfs: int) -> None:
        super().__init__()
        self.encoder = ENCODERS[options.architecture](options)
        self.output = nn.Linear(options.width, STRIDE * pdfs)

    @property
    def context(self) -> int:
        """An upper bound on the frames that an output sees on each side; a multiple of STRIDE."""
        return STRIDE * sum(getattr(module, "reach", 0) for module in self.modules())

    def forward(self, fbank: Tensor) -> Tensor:
        logits = self.output(self.encoder(fbank)).unflatten(2, (STRIDE, -1)).flatten(1, 2)
        return logits.log_softmax(dim=-1)
