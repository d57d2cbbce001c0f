"""The architectures.

Activations are (batch, channels, time, frequency) in channels-last memory throughout, which is the
layout that CPU convolutions are fastest in. A fully connected layer is a 1×1 convolution.
"""

import torch
from torch import Tensor, nn

from hybrid.settings import NetworkOptions

STRIDE = 2
"""Networks run at half the frame rate, which halves their cost; each output serves two frames."""


def layer(
    inputs: int,
    outputs: int,
    size: tuple[int, int] = (1, 1),
    *,
    stride: tuple[int, int] = (1, 1),
    dilation: int = 1,
    dropout: float = 0,
) -> nn.Module:
    """Convolution over (time, frequency), batch norm, ReLU, and dropout of whole channels."""
    padding = (size[0] // 2 * dilation, size[1] // 2)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, padding, (dilation, 1), bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
        nn.Dropout2d(dropout),
    )


class FlattenFrequency(nn.Module):
    """Turns every band of every channel into a channel."""

    def forward(self, x: Tensor) -> Tensor:
        return x.permute(0, 2, 3, 1).flatten(2)[:, :, None].permute(0, 3, 1, 2)


class Residual(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


def dnn(options: NetworkOptions) -> nn.Sequential:
    """Fully connected layers over 21 spliced frames."""
    width, dropout = options.width, options.dropout
    return nn.Sequential(
        FlattenFrequency(),
        layer(options.mel_bins, width, (21, 1), stride=(STRIDE, 1), dropout=dropout),
        *(Residual(layer(width, width, dropout=dropout)) for _ in range(options.layers - 1)),
    )


def cnn(options: NetworkOptions) -> nn.Sequential:
    """Filters shared across frequency, with pooling, then ever wider filters across time."""
    width, dropout = options.width, options.dropout
    bands = -(-options.mel_bins // 8)
    return nn.Sequential(
        layer(1, 32, (5, 5), stride=(STRIDE, 2)),
        nn.MaxPool2d((1, 2), ceil_mode=True),
        layer(32, 64, (3, 5), stride=(1, 2)),
        FlattenFrequency(),
        layer(64 * bands, width, dropout=dropout),
        *(
            Residual(layer(width, width, (3, 1), dilation=depth + 1, dropout=dropout))
            for depth in range(options.layers)
        ),
    )


ENCODERS = {"dnn": dnn, "cnn": cnn}


class Network(nn.Module):
    """From fbank (batch, frames, bins) to log posteriors (batch, frames / STRIDE, pdfs)."""

    def __init__(self, options: NetworkOptions, pdfs: int) -> None:
        super().__init__()
        self.encoder = ENCODERS[options.architecture](options)
        self.output = nn.Linear(options.width, pdfs)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @property
    def context(self) -> int:
        """An upper bound on the frames that an output sees on each side; a multiple of STRIDE."""
        convolutions = [m for m in self.modules() if isinstance(m, nn.Conv2d)]
        return STRIDE * sum(int(convolution.padding[0]) for convolution in convolutions)

    def forward(self, fbank: Tensor) -> Tensor:
        hidden = self.encoder(fbank[:, None]).squeeze(3).transpose(1, 2)
        return self.output(hidden).log_softmax(dim=-1)
