"""A network: an encoder that the config picks, a softmax over pdfs, and a loss."""

from importlib import import_module

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from hybrid.nnet.layers import Stepwise
from hybrid.settings import NetworkOptions

LABEL_SMOOTHING = 0.1
PRIOR_POWER = 0.7
"""Of the priors that posteriors are divided by. The whole prior holds silence back too much."""
TEMPERATURE, TEACHER_SHARE = 2.0, 0.75


def log_posteriors(logits: Tensor, rows: int) -> Tensor:
    """From (batch, steps, rows * pdfs) to (batch, steps * rows, pdfs)."""
    return logits.unflatten(2, (rows, -1)).flatten(1, 2).log_softmax(dim=-1)


def cross_entropy(log_posteriors: Tensor, pdfs: Tensor) -> Tensor:
    """Of `log_posteriors` (batch, frames, pdfs) against smoothed labels (batch, frames).

    A frame whose label is negative does not count.
    """
    chosen = log_posteriors.gather(2, pdfs.clamp(min=0)[..., None])[..., 0]
    smoothed, counts = torch.lerp(chosen, log_posteriors.mean(2), LABEL_SMOOTHING), pdfs >= 0
    return -(smoothed * counts).sum() / counts.sum().clamp(min=1)


class Trainable(nn.Module):
    """What the training loop takes."""

    def loss(self, features: Tensor, pdfs: Tensor, /) -> Tensor:
        raise NotImplementedError

    def hidden_matrices(self) -> list[nn.Parameter]:
        """Those that Muon updates. AdamW has the other parameters."""
        return []


class Network(Trainable):
    """From fbank (batch, frames, bins) to log posteriors (batch, frames, pdfs).

    The frames are rounded up to a multiple of the stride. Only cross-entropy has a row for each.
    """

    def __init__(self, options: NetworkOptions, pdfs: int) -> None:
        super().__init__()
        self.options = options
        architecture = import_module(f"hybrid.nnet.architectures.{options.architecture}")
        self.encoder = architecture.encoder(options)
        self.rows = options.stride // options.step_frames
        self.output = Stepwise(options.width, self.rows * pdfs)

    @property
    def context(self) -> int:
        """An upper bound on the frames that an output sees on each side; whole strides."""
        return self.options.stride * sum(getattr(module, "reach", 0) for module in self.modules())

    def forward(self, fbank: Tensor) -> Tensor:
        return log_posteriors(self.output(self.encoder(fbank)), self.rows)

    def loss(self, fbank: Tensor, pdfs: Tensor, /) -> Tensor:
        return cross_entropy(self(fbank), pdfs)

    def hidden_matrices(self) -> list[nn.Parameter]:
        return [parameter for parameter in self.encoder.parameters() if parameter.ndim == 2]

    def costs(self) -> dict[str, int]:
        """Its parameters, and the multiply-adds of its products and convolutions for a frame."""
        frames = torch.zeros(1, 600, self.options.inputs)
        # oneDNN's fused LSTM would go uncounted.
        with (
            torch.backends.mkldnn.flags(enabled=False, allow_tf32=None),
            FlopCounterMode(display=False) as counter,
        ):
            self.cpu().eval()(frames)
        return {
            "parameters": sum(parameter.numel() for parameter in self.parameters()),
            "multiply_adds": counter.get_total_flops() // (2 * frames.shape[1]),
        }


class Student(Network):
    """Learns the softened posteriors of a teacher as well as the labels (Hinton et al.)."""

    def __init__(self, options: NetworkOptions, pdfs: int, teacher: Network) -> None:
        super().__init__(options, pdfs)
        self._teacher = (teacher.eval(),)  # in a tuple, lest it be trained and exported

    def loss(self, fbank: Tensor, pdfs: Tensor, /) -> Tensor:
        with torch.no_grad():
            wanted = (self._teacher[0].to(fbank.device)(fbank) / TEMPERATURE).softmax(2)
        own = self(fbank)
        softened = (own / TEMPERATURE).log_softmax(2)
        divergence = (torch.xlogy(wanted, wanted) - wanted * softened).sum(2).mean()
        return torch.lerp(cross_entropy(own, pdfs), TEMPERATURE**2 * divergence, TEACHER_SHARE)
