"""A time-delay network (Waibel et al.; Peddinti et al.): each layer reaches further in time."""

from torch import nn

from hybrid.nnet.layers import Dense, Residual, over_context
from hybrid.settings import NetworkOptions


def delay_layers(options: NetworkOptions) -> list[nn.Module]:
    width, dilations = options.width, (1 + depth // 2 for depth in range(options.layers))
    return [Residual(Dense(width, width, options.dropout, 1, dilation)) for dilation in dilations]


def encoder(options: NetworkOptions) -> nn.Module:
    return nn.Sequential(over_context(options), *delay_layers(options))
