"""A quick guess at which transcripts are wrong, to spare much speech the full check."""

import numpy as np

from hybrid.arrays import Floats, Ints
from hybrid.features.utterances import Utterances
from hybrid.hmm.model import Hmm
from hybrid.hmm.phones import SILENCE
from hybrid.parallel import map_shards
from hybrid.search.scores import AcousticModel

PROBES = 48
"""The frames looked at in each utterance."""


def suspicion(hmm: Hmm, gmm: AcousticModel, features: Utterances, alignment: Ints) -> Floats:
    """By utterance: how far the aligned pdfs lie behind the best, per frame of speech.

    An utterance without an alignment gets infinity. The model must score each frame by itself.
    """
    is_speech = hmm.phone_of_pdf != SILENCE

    def shortfall(index: int) -> float:
        ids = alignment[features.span(range(index, index + 1))]
        if not ids.any():
            return np.inf
        probes = np.linspace(0, len(ids) - 1, min(len(ids), PROBES)).astype(int)
        table = next(gmm.scores(features[index][probes])).whole_table()
        behind = table.max(axis=1) - table[np.arange(len(probes)), hmm.pdf_of[ids[probes]]]
        return behind.sum() / max(is_speech[table.argmax(axis=1)].sum(), 1)

    def shortfalls(shard: range) -> list[float]:
        return list(map(shortfall, shard))

    return np.concatenate(list(map_shards(shortfalls, features.shards(), afar=True)))
