"""From several channels to one."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from hybrid.arrays import Floats
from hybrid.console import warn

SILENT_SHARE = 1e-3
"""A channel with less than this share of the loudest one's energy is silent."""
ALIKE = 0.5
"""Channels that correlate this much hold the same sound."""


@cache
def _mention_mixing() -> None:
    warn(
        "channels that hold different sounds are mixed into one; to take just one, "
        "give --channel or set channel under [corpus]"
    )


def _mixing_weights(scatter: NDArray[np.float64]) -> Floats:
    """A mean that silent channels do not weaken, and that inverted ones do not cancel."""
    energy = scatter.diagonal()
    loudest = energy.argmax()
    heard = energy >= SILENT_SHARE * energy[loudest]
    shared, needed = scatter[loudest], ALIKE * np.sqrt(energy * energy[loudest])
    if (heard & (np.abs(shared) < needed)).any():
        _mention_mixing()
    signs = np.where(heard & (shared < -needed), -1, 1)
    return (signs * signs[heard.argmax()] / heard.sum()).astype(np.float32)


def mixed(blocks: Iterator[Floats]) -> Iterator[Floats]:
    scatter = np.zeros((1, 1))
    for block in blocks:
        if block.shape[1] == 1:
            yield block[:, 0]
        else:
            centred = block - np.ones(len(block), np.float32) @ block / len(block)
            scatter = scatter + centred.T @ centred
            yield block @ _mixing_weights(scatter)
