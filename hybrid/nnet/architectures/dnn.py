"""Fully connected layers over spliced frames, with batch norm and residual connections."""

from torch import nn

from hybrid.nnet.layers import Dense, Residual, over_context
from hybrid.settings import NetworkOptions


def encoder(options: NetworkOptions) -> nn.Module:
    width, dropout = options.width, options.dropout
    return nn.Sequential(
        over_context(options),
        *(Residual(Dense(width, width, dropout)) for _ in range(options.layers)),
    )
