"""New utterances from old, so that a network learns sounds rather than the corpus's words.

Where a speaker says the same phone twice, speech can run into the middle of one and out of the
middle of the other. The join is smooth, the labels still hold, and the words are new.
"""

from itertools import pairwise

import numpy as np

from hybrid.arrays import Ints
from hybrid.features.utterances import Utterances
from hybrid.hmm.model import Hmm
from hybrid.hmm.phones import FIRST_SPEECH_PHONE

JOIN_SHARE = 0.25
"""Of the phones, each epoch."""


def recombined(
    rng: np.random.Generator, speech: Utterances, alignment: Ints, hmm: Hmm,
    keeps_marks: bool = False,
) -> list[Ints]:  # fmt: skip
    """For each utterance, the frames of a new one that starts as it does.

    With `keeps_marks`, only phones that have the same position in their words are joined.
    """
    phone, root = hmm.phone_of_pdf[hmm.pdf_of], hmm.tree.root_of_pdf[hmm.pdf_of]
    middle = root == hmm.first_root[phone] + hmm.states_per_phone[phone] // 2
    joins = np.flatnonzero((middle & ~hmm.stays & (phone >= FIRST_SPEECH_PHONE))[alignment])
    joins = joins[rng.random(len(joins)) < JOIN_SHARE]
    phones = hmm.marked_phone_of if keeps_marks else phone
    kind = phones[alignment[joins]], speech.frame_speakers()[joins]
    arrivals = joins[np.lexsort(kind)]
    departures = joins[np.lexsort((rng.random(len(joins)), *kind))]
    jump = dict(zip(arrivals.tolist(), departures.tolist(), strict=True))
    cuts = np.union1d(joins, speech.bounds).tolist()
    next_cut = dict(pairwise(cuts))

    def follow(start: int) -> Ints:
        pieces = [np.arange(start, end := next_cut[start])]
        while end in jump:
            pieces.append(np.arange(jump[end], end := next_cut[jump[end]]))
        return np.concatenate(pieces)

    return [follow(a) if a < b else np.arange(0) for a, b in pairwise(speech.bounds.tolist())]
