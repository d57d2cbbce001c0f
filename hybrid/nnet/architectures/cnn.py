"""Convolution over time and frequency with batch norm, then time-delay layers."""

from torch import nn

from hybrid.nnet.architectures.tdnn import delay_layers
from hybrid.nnet.layers import Convolution2d, Dense
from hybrid.settings import NetworkOptions


def encoder(options: NetworkOptions) -> nn.Module:
    front = Convolution2d(options)
    return nn.Sequential(
        front, Dense(front.width, options.width, options.dropout), *delay_layers(options)
    )
