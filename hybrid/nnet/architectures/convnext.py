"""For live audio: it takes fbank as it comes, and looks at most 280 ms ahead."""

from torch import Tensor, nn

from hybrid.nnet.layers import Margins, live_front, perceptron, shares
from hybrid.settings import NetworkOptions

LOOK_AHEAD_FRAMES = 24


class ConvNextBlock(nn.Module):
    """A filter over time for each channel, then a two-layer perceptron at each step."""

    TAPS = 13

    def __init__(self, width: int, dropout: float, ahead: int) -> None:
        super().__init__()
        self.margins = Margins(self.TAPS - 1 - ahead, ahead)
        self.filters = nn.Conv2d(width, width, (1, self.TAPS), groups=width)
        self.perceptron = perceptron(width, dropout)

    def forward(self, x: Tensor) -> Tensor:
        padded = self.margins(x)
        mixed = self.filters(padded[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(0, 2)
        return padded.narrow(1, self.margins.before, x.shape[1]) + self.perceptron(mixed).view_as(x)


def encoder(options: NetworkOptions) -> nn.Module:
    aheads = shares(LOOK_AHEAD_FRAMES // options.stride, options.layers)
    return nn.Sequential(
        live_front(options),
        *(ConvNextBlock(options.width, options.dropout, min(4, ahead)) for ahead in aheads),
        nn.LayerNorm(options.width),
    )
