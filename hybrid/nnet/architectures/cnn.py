"""Convolution over time and frequency with batch norm, then time-delay layers."""

import torch
from torch import Tensor, nn

from hybrid.nnet.architectures.tdnn import delay_layers
from hybrid.nnet.layers import Convolution2d, Dense, splice
from hybrid.settings import LDA_DIM, NetworkOptions


class BesideAdapted(Convolution2d):
    """fMLLR features have no bands, so they go around the convolution (Soltau et al.)."""

    CONTEXT = 2

    def __init__(self, options: NetworkOptions) -> None:
        super().__init__(options)
        self.stride = options.stride
        self.width += (2 * self.CONTEXT + 1) * LDA_DIM

    def forward(self, frames: Tensor) -> Tensor:
        adapted = splice(frames[:, :, -LDA_DIM:], self.CONTEXT, stride=self.stride)
        return torch.cat([super().forward(frames[:, :, :-LDA_DIM]), adapted], 2)


def encoder(options: NetworkOptions) -> nn.Module:
    front = (BesideAdapted if options.features == "both" else Convolution2d)(options)
    return nn.Sequential(
        front, Dense(front.width, options.width, options.dropout), *delay_layers(options)
    )
