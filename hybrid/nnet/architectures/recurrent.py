"""Stacked LSTM or GRU layers, in one direction or both, over the whole utterance or in chunks."""

from typing import Any

import torch
from torch import Tensor, nn

from hybrid.nnet.layers import Margins, Rescale, over_context
from hybrid.settings import NetworkOptions

ONNX_GATES = {"LSTM": (0, 3, 1, 2), "GRU": (1, 0, 2)}
"""The places in torch's weights of the gates, in the order that ONNX has them."""
MEMORY_STEPS = 100
"""What a network is taken to remember, where a long recording is scored block by block."""


class Recurrent(nn.Module):
    def __init__(self, options: NetworkOptions) -> None:
        super().__init__()
        self.reach, both = MEMORY_STEPS, options.bidirectional
        self.cells = {"lstm": nn.LSTM, "gru": nn.GRU}[options.cell](
            options.width,
            options.width // (1 + both),
            options.layers,
            batch_first=True,
            dropout=options.dropout if options.layers > 1 else 0,
            bidirectional=both,
        )

    def _onnx_layer(self, x: Tensor, depth: int) -> Tensor:
        """As one ONNX node, on (steps, batch, width). The exporter would unroll it in time."""
        cells, order = self.cells, ONNX_GATES[self.cells.mode]
        sides = ["", "_reverse"][: 1 + cells.bidirectional]

        def stacked(name: str) -> Tensor:
            own = [getattr(cells, f"{name}_l{depth}{side}").chunk(len(order)) for side in sides]
            return torch.stack([torch.cat([gates[n] for n in order]) for gates in own])

        biases = torch.cat([stacked("bias_ih"), stacked("bias_hh")], 1)
        direction = "bidirectional" if cells.bidirectional else "forward"
        attributes: dict[str, Any] = {"hidden_size": cells.hidden_size, "direction": direction}
        attributes |= {"linear_before_reset": 1} if cells.mode == "GRU" else {}
        inputs = x, stacked("weight_ih"), stacked("weight_hh"), biases
        shape = x.shape[0], len(sides), x.shape[1], cells.hidden_size
        y = torch.onnx.ops.symbolic(cells.mode, inputs, attributes, dtype=x.dtype, shape=shape)
        return torch.cat(y.unbind(1), 2)

    def forward(self, x: Tensor) -> Tensor:
        if not torch.onnx.is_in_onnx_export():
            return self.cells(x)[0]
        x = x.transpose(0, 1)
        for depth in range(self.cells.num_layers):
            x = self._onnx_layer(x, depth)
        return x.transpose(0, 1)


class Chunked(Recurrent):
    """Each chunk is run by itself, with some steps on each side of it (Chen and Huo)."""

    def __init__(self, options: NetworkOptions) -> None:
        super().__init__(options)
        assert options.chunk
        self.size, margin = options.chunk // options.stride, options.look_ahead // options.stride
        self.reach, self.margins = self.size + margin, Margins(margin, margin)

    def forward(self, x: Tensor) -> Tensor:
        (batch, steps, _), size, margin = x.shape, self.size, self.margins.before
        padded = nn.functional.pad(self.margins(x), (0, 0, 0, size))
        starts = size * torch.arange((steps + size - 1) // size, device=x.device)
        chunks = padded[:, starts[:, None] + torch.arange(size + 2 * margin, device=x.device)]
        kept = super().forward(chunks.flatten(0, 1))[:, margin : margin + size]
        return kept.reshape(batch, -1, kept.shape[2])[:, torch.arange(steps, device=x.device)]


def encoder(options: NetworkOptions) -> nn.Module:
    layers = over_context(options), (Chunked if options.chunk else Recurrent)(options)
    return nn.Sequential(Rescale(), *layers) if options.streams else nn.Sequential(*layers)
