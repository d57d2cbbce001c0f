"""Convolution along frequency, with full or limited weight sharing (Abdel-Hamid et al.).

The frames of a window, and their deltas, are the input maps. Activations are (steps, bands, maps).
"""

import torch
from torch import Tensor, nn

from hybrid.nnet.architectures.mlp import Stack
from hybrid.nnet.layers import ACTIVATIONS, Window, initialised
from hybrid.settings import NetworkOptions


class Ply(nn.Module):
    """Convolution and pooling. A *section* is the positions that one pooled unit sees.

    With full sharing all sections have the same filters, and with limited sharing each its own.
    """

    def __init__(self, inputs: int, bands: int, options: NetworkOptions, depth: int) -> None:
        super().__init__()
        by_layer = options.maps, options.filter, options.pool, options.shift
        self.maps, self.filter, self.pool, shift = (v[min(depth, len(v) - 1)] for v in by_layer)
        self.activation, self.pooling = ACTIVATIONS[options.activation], options.pooling
        self.is_limited = options.sharing[depth] == "limited"
        span = self.filter + self.pool - 1
        self.shift, self.sections = shift, 1 + -(-(bands - span) // shift)
        self.padding = (self.sections - 1) * shift + span - bands
        filters = self.maps * (self.sections if self.is_limited else 1)
        self.weight = nn.Parameter(
            initialised(torch.empty(filters, inputs * self.filter), options.activation)
        )
        self.bias = nn.Parameter(torch.zeros(filters))
        # Energy has no place among the bands, so every unit of the first layer sees it.
        self.energy = nn.Linear(inputs, filters, False) if options.energy and not depth else None

    def _full(self, x: Tensor) -> Tensor:
        """(steps, 1, positions, maps)"""
        filters = self.weight.view(self.maps, 1, self.filter, -1).permute(0, 3, 1, 2)
        return nn.functional.conv2d(x[:, None].permute(0, 3, 1, 2), filters).permute(0, 2, 3, 1)

    def _limited(self, x: Tensor) -> Tensor:
        """(steps, sections, pool, maps)"""
        filters = self.weight.view(self.sections, self.maps, -1).mT
        patches = x.unfold(1, self.filter, 1).mT.flatten(2).transpose(0, 1)  # a view, by position
        reach = (self.sections - 1) * self.shift + 1
        units = [
            patches[first : first + reach : self.shift] @ filters for first in range(self.pool)
        ]
        return torch.stack(units, 2).transpose(0, 1)

    def _pooled(self, units: Tensor) -> Tensor:
        """From (steps, rows, positions, maps) to (steps, sections, maps)."""
        image, shape = units.permute(0, 3, 1, 2), ((1, self.pool), (1, self.shift))
        if self.pooling == "max":
            pooled = self.activation(nn.functional.max_pool2d(image, *shape))
        else:
            pooled = nn.functional.avg_pool2d(self.activation(image), *shape)
        return pooled.permute(0, 2, 3, 1).flatten(1, 2)

    def forward(self, x: Tensor) -> Tensor:
        bias = self.bias
        if self.energy:
            x, bias = x[:, :-1], bias + self.energy(x[:, -1])
        x = nn.functional.pad(x, (0, 0, 0, self.padding)).contiguous()
        units = self._limited(x) if self.is_limited else self._full(x)
        return self._pooled(units + bias.view(-1, units.shape[1], 1, self.maps))


class Plies(nn.Module):
    def __init__(self, options: NetworkOptions) -> None:
        super().__init__()
        self.window, self.plies = Window(options), nn.Sequential()
        maps, bands = self.window.channels, options.mel_bins
        for depth in range(len(options.sharing)):
            self.plies.append(ply := Ply(maps, bands, options, depth))
            maps, bands = ply.maps, ply.sections
        self.width = maps * bands

    def forward(self, features: Tensor) -> Tensor:
        window = self.window(features)
        maps = window.flatten(0, 1).unflatten(1, (self.window.channels, -1)).mT
        return torch.cat(self.plies(maps).unbind(1), 1).unflatten(0, window.shape[:2])


def encoder(options: NetworkOptions) -> nn.Module:
    return Stack(plies := Plies(options), plies.width, options)
