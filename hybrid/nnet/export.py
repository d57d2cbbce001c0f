"""Writing a network as ONNX, with its division by the priors built in."""

import logging
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from hybrid.arrays import Floats
from hybrid.nnet.networks import Network

PRIOR_POWER = 0.7
"""Below 1, as the whole prior holds silence back too much."""
SCORE_SCALE = 2.5
"""Spreads the scores about as far as a GMM's, so that the same beams and LM weights suit both."""


class ScaledLikelihoods(nn.Module):
    """log p(frame | pdf) = log p(pdf | frame) - log p(pdf), up to a term that all pdfs share."""

    def __init__(self, network: Network, log_priors: Floats) -> None:
        super().__init__()
        self.network = network
        self.log_priors = nn.Buffer(torch.tensor(log_priors, dtype=torch.float32))

    def forward(self, fbank: Tensor) -> Tensor:
        return SCORE_SCALE * (self.network(fbank) - PRIOR_POWER * self.log_priors)


def export(network: Network, log_priors: Floats, mel_bins: int, path: Path) -> None:
    # The exporter reports on optional packages and on its own deprecations.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            ScaledLikelihoods(network, log_priors).cpu().eval(),
            (torch.zeros(1, 100, mel_bins),),
            input_names=["fbank"],
            output_names=["log_likelihoods"],
            dynamic_shapes=[{1: "frames"}],
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # Nodes carry stack traces, whose paths are nobody's business once the model is shared.
    for node in model.graph.node:
        del node.metadata_props[:]
    onnx.helper.set_model_props(model, {"context": str(network.context)})
    onnx.save(model, path)
