"""The first alignment, made without a model."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from hybrid.arrays import Floats, Ints
from hybrid.features.utterances import Utterances
from hybrid.graph.lexicon import Pronouncer
from hybrid.hmm.model import STAY, Hmm
from hybrid.hmm.phones import MARKED_SILENCE, mark
from hybrid.lang.tokeniser import Token, usual_words

LOUD = 0.3
"""Speech is taken to start and end this far up the utterance's range of energies."""


def _spread(ids: Ints, frames: int) -> Ints:
    """Gives each state an equal share of the frames."""
    place = np.arange(-1, frames) * len(ids) // frames
    return ids[place[1:]] + STAY * (place[1:] == place[:-1])


def _speech_span(energy: Floats, margin: int) -> tuple[int, int]:
    quiet, peak = np.sort(energy)[[len(energy) // 20, -1 - len(energy) // 20]]
    loud = np.flatnonzero(energy >= quiet + LOUD * (peak - quiet))
    return max(loud[0], margin), min(loud[-1] + 1, len(energy) - margin)


def _states(hmm: Hmm, phones: Sequence[int]) -> Ints:
    return hmm.entering_ids(np.repeat(phones, 3).reshape(-1, 3))[0]


def from_durations(hmm: Hmm, phones: Sequence[tuple[int, int]]) -> Ints:
    """The alignment of an utterance, from its phones and the frames of each."""
    return np.hstack([_spread(_states(hmm, mark([phone])), frames) for phone, frames in phones])


def equal_alignment(
    mfcc: Utterances,
    transcripts: Sequence[Sequence[Token] | None],
    pronouncer: Pronouncer,
    hmm: Hmm,
) -> Ints:
    """Gives the quiet ends of each utterance to silence, and spreads its words evenly between."""
    silence = _states(hmm, [MARKED_SILENCE])
    alignment = np.zeros(len(mfcc.frames), np.int32)
    states_of = cache(lambda word: _states(hmm, pronouncer.likeliest(word)))
    for index, tokens in enumerate(transcripts):
        if tokens is None:
            continue
        speech = np.concatenate([*map(states_of, usual_words(tokens))] or [silence])
        energy, margin = mfcc[index][:, 0], len(silence)
        frames = len(energy)
        if frames >= len(speech) + 2 * margin:
            start, end = _speech_span(energy, margin)
            if end - start < len(speech):
                start, end = margin, frames - margin
            parts = (silence, start), (speech, end - start), (silence, frames - end)
            alignment[mfcc.span(range(index, index + 1))] = np.hstack([_spread(*p) for p in parts])
    return alignment
