"""What a network is given, from plain features."""

import numpy as np

from hybrid.arrays import Floats
from hybrid.features.transforms import normalise
from hybrid.settings import NetworkOptions


def network_input(frames: Floats, options: NetworkOptions) -> Floats:
    """For one utterance. fMLLR features are normalised already."""
    if options.energy:
        frames = np.column_stack([frames, np.log(np.exp(frames).sum(axis=1))])
    return frames if options.streams or options.features == "fmllr" else normalise(frames)
