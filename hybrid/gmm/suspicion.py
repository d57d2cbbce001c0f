"""A quick guess at which transcripts are wrong, to spare a large corpus the full check."""

import numpy as np

from hybrid.arrays import Floats, Ints
from hybrid.features.utterances import Utterances
from hybrid.gmm.mixtures import DiagGmm, expand
from hybrid.hmm.model import Hmm
from hybrid.hmm.phones import SILENCE
from hybrid.parallel import map_shards

PROBES = 150
"""The frames looked at in each utterance."""


def suspicion(hmm: Hmm, gmm: DiagGmm, features: Utterances, alignment: Ints) -> Floats:
    """By utterance: how far the aligned pdfs lie behind the best, per frame of speech.

    A pdf is judged by its best Gaussian. An utterance without an alignment gets infinity.
    """
    is_speech = hmm.phone_of_pdf[gmm.pdf_of_gaussian] != SILENCE

    def shortfall(index: int) -> float:
        ids = alignment[features.span(range(index, index + 1))]
        if not ids.any():
            return np.inf
        probes = np.linspace(0, len(ids) - 1, min(len(ids), PROBES)).astype(int)
        rows = np.zeros((len(probes), gmm.natural.shape[1]), np.float32)
        expand(features[index][probes], rows)
        terms, pdfs = rows @ gmm.natural.T, hmm.pdf_of[ids[probes], None]
        own = gmm.first_gaussian[pdfs] + np.arange(gmm.largest_size) % gmm.sizes[pdfs]
        behind = terms.max(axis=1) - np.take_along_axis(terms, own, axis=1).max(axis=1)
        return behind.sum() / max(is_speech[terms.argmax(axis=1)].sum(), 1)

    def shortfalls(shard: range) -> list[float]:
        return list(map(shortfall, shard))

    return np.concatenate(list(map_shards(shortfalls, features.shards(), afar=True)))
