"""A network to and from ONNX, where its division by the priors is built in."""

import json
import logging
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from hybrid.arrays import Floats
from hybrid.graph.topology import POSTERIOR_SCALE
from hybrid.nnet.carrying import Carrying
from hybrid.nnet.model import NetworkModel
from hybrid.nnet.networks import PRIOR_POWER, Network
from hybrid.settings import NetworkOptions

SCORE_SCALES = {"cross_entropy": 2.5, "mmi": 10, "transducer": 1}
"""Spread the scores about as far as a GMM's, so that the same beams and LM weights suit all."""


class ScaledLikelihoods(nn.Module):
    """log p(frame | pdf) = log p(pdf | frame) - log p(pdf), up to a term that all pdfs share."""

    def __init__(self, network: Network, log_priors: Floats) -> None:
        super().__init__()
        self.network = network
        self.log_priors = nn.Buffer(torch.tensor(log_priors, dtype=torch.float32))

    def forward(self, fbank: Tensor) -> Tensor:
        scale = SCORE_SCALES.get(self.network.options.loss, POSTERIOR_SCALE)
        return scale * (self.network(fbank) - PRIOR_POWER * self.log_priors)


def write_onnx(
    module: nn.Module, inputs: dict[str, Tensor], free: dict[int, Any], output: str,
    described: dict[str, Any], path: Path, states: Sequence[Tensor] = (),
) -> None:  # fmt: skip
    """`inputs` are examples, whose `free` axes may have any size. `described` is stored as JSON.

    Any `states` have fixed sizes, and come last, as a list.
    """
    arguments: list[Any] = list(inputs.values())
    shapes: list[Any] = [free] * len(inputs)
    if states:
        arguments.append(list(states))
        shapes.append([None] * len(states))
    # The exporter reports on optional packages and on its own deprecations.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.cpu().eval(),
            tuple(arguments),
            input_names=list(inputs),
            output_names=[output],
            dynamic_shapes=shapes,
            optimize=False,  # onnxruntime does that; here it would rename and merge weights
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # Nodes carry stack traces, whose paths are nobody's business once the model is shared.
    graph = model.graph
    for part in (graph, *graph.node, *graph.initializer, *graph.input, *graph.output):
        del part.metadata_props[:]
    del graph.value_info[:]
    onnx.helper.set_model_props(model, {key: json.dumps(v) for key, v in described.items()})
    onnx.save(model, path)


def export(network: Network, log_priors: Floats, path: Path) -> None:
    options, scaled = network.options, ScaledLikelihoods(network, log_priors)
    module: nn.Module = scaled
    inputs, states = {"fbank": torch.zeros(1, 100, options.inputs)}, list[Tensor]()
    described: dict[str, Any] = {"options": asdict(options)}
    if options.streams:
        module = carrying = Carrying(scaled, options)
        (inputs, states), described["timing"] = carrying.examples(), asdict(carrying.timing())
    else:
        described["context"] = network.context
    write_onnx(module, inputs, {1: "time"}, "log_likelihoods", described, path, states)


def quantise(path: Path, speech: Iterable[Floats]) -> None:
    """Makes the linear layers int8, with ranges fixed on `speech`, so blocks of any size agree."""
    from onnxruntime import quantization

    inputs = map(NetworkModel(path).inputs, speech)

    class Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> dict[str, Floats] | None:
            return next(inputs, None)

    logging.disable(logging.WARNING)  # its advice to optimise first would rename the weights
    # Without VNNI, x86 adds pairs of products in 16 bits, which full-range weights overflow.
    quantization.quantize_static(
        path,
        path,
        Reader(),
        op_types_to_quantize=["Gemm"],
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
        extra_options={"OpTypesToExcludeOutputQuantization": ["Gemm"]},
    )
    logging.disable(logging.NOTSET)
    model = onnx.load(path)
    del model.graph.value_info[:]
    onnx.save(model, path)


def is_quantised(path: Path) -> bool:
    return any(node.op_type == "QuantizeLinear" for node in onnx.load(path).graph.node)


def load_network(path: Path) -> tuple[Network, Floats]:
    """The network and the log priors that `export` wrote, quantised since or not."""
    model = onnx.load(path)
    stored = {
        a.name.removeprefix("scorer."): onnx.numpy_helper.to_array(a)
        for a in model.graph.initializer
    }
    properties = {entry.key: entry.value for entry in model.metadata_props}
    network = Network(
        NetworkOptions(**json.loads(properties["options"])), len(stored["log_priors"])
    )
    for name, tensor in network.state_dict().items():
        key = f"network.{name}"
        if (steps := stored.get(f"{key}_quantized")) is not None:
            scale = stored[f"{key}_scale" if tensor.ndim > 1 else f"{key}_quantized_scale"]
            tensor.copy_(torch.tensor((steps.T * scale).T))
        elif tensor.is_floating_point():
            tensor.copy_(torch.tensor(stored[key]))
    return network, stored["log_priors"]
