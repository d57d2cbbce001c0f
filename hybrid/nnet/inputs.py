"""What a network is given, from plain features."""

from dataclasses import replace

import numpy as np

from hybrid.arrays import Floats
from hybrid.features.transforms import by_speaker, normalise, zero_mean
from hybrid.features.utterances import Utterances
from hybrid.settings import NetworkOptions

BELOW_PEAK, SPREAD = 6, 3
"""In nepers: where the log energies of speech lie."""


def less_speaker_means(fbank: Utterances, options: NetworkOptions) -> Utterances:
    """If the network wants that. It comes before augmentation, and `network_input` after."""
    return by_speaker(fbank, zero_mean) if options.normalise == "speaker" else fbank


def network_input(frames: Floats, options: NetworkOptions) -> Floats:
    """For one utterance. fMLLR features are normalised already."""
    if options.features == "both":
        fbank, adapted = np.hsplit(frames, [options.mel_bins])
        return np.hstack([network_input(fbank, replace(options, features="fbank")), adapted])
    if options.energy:
        frames = np.column_stack([frames, np.log(np.exp(frames).sum(axis=1))])
    if options.streams or options.features == "fmllr" or not len(frames):
        return frames
    if options.normalise == "speaker":
        return (frames - np.percentile(frames.max(axis=1), 95) + BELOW_PEAK) / SPREAD
    return normalise(frames)
