"""Self-attention over a few steps on each side, so that it can take live audio (Zhang et al.)."""

from math import gcd

import torch
from torch import Tensor, nn

from hybrid.nnet.layers import Margins, Stepwise, live_front, perceptron, shares
from hybrid.settings import NetworkOptions

HEADS = 4


class AttentionBlock(nn.Module):
    """Each head has a bias for each distance, which is all that it knows of order."""

    def __init__(self, width: int, dropout: float, back: int, ahead: int) -> None:
        super().__init__()
        self.heads, self.margins = gcd(width, HEADS), Margins(back, ahead)
        self.projections = nn.Sequential(nn.LayerNorm(width), Stepwise(width, 3 * width))
        slopes = 0.25 ** torch.arange(self.heads)[:, None]
        self.biases = nn.Parameter(-(slopes * torch.arange(-back, ahead + 1).abs()).flatten())
        self.merge, self.perceptron = Stepwise(width, width), perceptron(width, dropout)

    def _band(self, queries: int, keys: int) -> Tensor:
        """(heads, queries, keys): the biases, and minus infinity for keys out of reach."""
        biases, device = self.biases.view(self.heads, -1), self.biases.device
        places = torch.arange(keys, device=device) - torch.arange(queries, device=device)[:, None]
        fenced = nn.functional.pad(biases, (1, 1), value=-torch.inf)
        return fenced[:, (places + 1).clamp(0, fenced.shape[1] - 1)]

    def forward(self, x: Tensor) -> Tensor:
        (_, steps, width), back = x.shape, self.margins.before
        x, *projected = self.margins(torch.cat([x, self.projections(x)], 2)).split(width, 2)
        q, k, v = (part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in projected)
        scores = q.narrow(2, back, steps) @ k.mT * q.shape[3] ** -0.5
        attended = (scores + self._band(steps, k.shape[2])).softmax(3) @ v
        x = x.narrow(1, back, steps) + self.merge(attended.transpose(1, 2).flatten(2))
        return x + self.perceptron(x.flatten(0, 1)).view_as(x)


def encoder(options: NetworkOptions) -> nn.Module:
    width, back = options.width, options.look_back // options.stride
    aheads = shares(options.look_ahead // options.stride, options.layers)
    return nn.Sequential(
        live_front(options),
        *(AttentionBlock(width, options.dropout, back, ahead) for ahead in aheads),
        nn.LayerNorm(width),
    )
