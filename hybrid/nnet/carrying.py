"""A network in the form that streams: its margins come from the block before, not from padding."""

from collections.abc import Callable
from contextlib import ExitStack
from itertools import accumulate

import torch
from torch import Tensor, nn

from hybrid.nnet.layers import Margins
from hybrid.nnet.stream import Timing
from hybrid.settings import NetworkOptions


class Carrying(nn.Module):
    """Takes and gives the last inputs of each `Margins`, which lie in a row through the network."""

    def __init__(self, scorer: nn.Module, options: NetworkOptions) -> None:
        super().__init__()
        self.scorer, self.options = scorer, options
        self.margins = [module for module in scorer.modules() if isinstance(module, Margins)]

    def timing(self) -> Timing:
        stride = self.options.stride
        lags = accumulate((stride * margins.lag for margins in self.margins), initial=0)
        return Timing(list(lags), stride * max(1, (self.options.chunk or 0) // stride))

    def _scored(self, fbank: Tensor, padding: Callable[[Tensor], Tensor]) -> Tensor:
        """With `padding` in the place of each `Margins`."""
        with ExitStack() as hooks:
            for margins in self.margins:
                hooks.enter_context(margins.register_forward_hook(lambda _, x, __: padding(*x)))
            return self.scorer(fbank.flatten(1, 2))

    def examples(self) -> tuple[dict[str, Tensor], list[Tensor]]:
        """Of the inputs, by name, and of the states."""
        by_step = 1, 2 * self.timing().block, self.options.stride
        fbank = torch.zeros(*by_step, self.options.inputs)
        states: list[Tensor] = []

        def with_new_state(x: Tensor) -> Tensor:
            states.append(torch.zeros(1, self.margins[len(states)].kept, x.shape[2]))
            return torch.cat([states[-1], x], 1)

        self.cpu().eval()._scored(fbank, with_new_state)
        return {"fbank": fbank, "inside": torch.ones(*by_step, len(states))}, states

    def forward(self, fbank: Tensor, inside: Tensor, states: list[Tensor]) -> tuple[Tensor, ...]:
        """`fbank` is (1, steps, stride, bins), and `inside` (1, steps, stride, margins).

        That is zero where the input of a `Margins` lies outside the recording.
        """
        kept: list[Tensor] = []
        masks = [inside.flatten(1, 2)[:, :, :1], *inside[:, :, 0].split(1, 2)[1:]]

        def after_state(x: Tensor) -> Tensor:
            state = states[len(kept)]
            padded = torch.cat([state, x * masks[len(kept)]], 1)
            kept.append(padded.narrow(1, x.shape[1], state.shape[1]))
            return padded

        return self._scored(fbank, after_state), *kept
