"""A trained transducer's prediction and joint networks. They are too small to be worth ONNX."""

from dataclasses import dataclass

import numpy as np

from hybrid.arrays import Floats
from hybrid.lang.units import BLANK

MOST_UNITS = 8
"""That a search gives out in one step."""


@dataclass(frozen=True)
class Joint:
    embeddings: Floats
    """(history, units, width), the oldest first."""
    prediction: Floats
    """(width, width)"""
    output: Floats
    """(width, units)"""
    bias: Floats

    def after(self, units: tuple[int, ...]) -> Floats:
        """(width,): the prediction."""
        size = len(self.embeddings)
        history = ((BLANK,) * size + units[-size:])[-size:]
        return np.maximum(self.embeddings[np.arange(size), history].sum(0), 0) @ self.prediction

    def log_posteriors(self, encodings: Floats, predictions: Floats) -> Floats:
        """(..., units), from two of (..., width)."""
        logits = np.maximum(encodings + predictions, 0) @ self.output + self.bias
        logits -= logits.max(axis=-1, keepdims=True)
        return logits - np.log(np.exp(logits).sum(axis=-1, keepdims=True))
