"""For live audio: it takes fbank as it comes, and looks at most 280 ms ahead."""

from torch import Tensor, nn

from hybrid.nnet.layers import Convolution2d, Stepwise
from hybrid.settings import NetworkOptions

LOOK_AHEAD_FRAMES = 24


class ConvNextBlock(nn.Module):
    """A filter over time for each channel, then a two-layer perceptron at each step."""

    TAPS = 13

    def __init__(self, width: int, dropout: float, ahead: int) -> None:
        super().__init__()
        self.reach, self.ahead = self.TAPS - 1 - ahead, ahead
        self.filters = nn.Conv2d(width, width, (1, self.TAPS), groups=width)
        self.perceptron = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(2 * width, width),
        )

    def forward(self, x: Tensor) -> Tensor:
        maps = nn.functional.pad(x[:, None], (0, 0, self.reach, self.ahead)).permute(0, 3, 1, 2)
        mixed = self.filters(maps).permute(0, 2, 3, 1).flatten(0, 2)
        return x + self.perceptron(mixed).view_as(x)


class Rescale(nn.Module):
    """Brings raw log energies to about zero mean and unit variance, whatever the audio."""

    def forward(self, fbank: Tensor) -> Tensor:
        return (fbank - 13) / 4


def encoder(options: NetworkOptions) -> nn.Module:
    width, layers = options.width, options.layers
    ahead = [
        min(4, (LOOK_AHEAD_FRAMES // options.stride + depth) // layers) for depth in range(layers)
    ]
    return nn.Sequential(
        Rescale(),
        front := Convolution2d(options, min(32, width // 4)),
        Stepwise(front.width, width),
        *(ConvNextBlock(width, options.dropout, steps) for steps in ahead),
        nn.LayerNorm(width),
    )
