"""Fully connected layers over spliced frames, with batch norm and residual connections."""

from torch import nn

from hybrid.nnet.layers import Dense, Residual
from hybrid.settings import NetworkOptions


def encoder(options: NetworkOptions) -> nn.Module:
    width, dropout = options.width, options.dropout
    return nn.Sequential(
        Dense(options.inputs, width, dropout, options.context, stride=options.stride),
        *(Residual(Dense(width, width, dropout)) for _ in range(options.layers)),
    )
