"""How phones are numbered.

A *phone* counts from 1, with silence and garbage first. A *marked phone* is a phone with its
position in the word: `phone * POSITIONS + position`. Graphs carry marked phones; 0 is epsilon.
"""

from collections.abc import Sequence

SILENCE, GARBAGE, FIRST_SPEECH_PHONE = 1, 2, 3
BEGIN, INSIDE, END, ALONE = range(4)
POSITIONS = 4
MARKED_SILENCE = SILENCE * POSITIONS + ALONE


def mark(phones: Sequence[int]) -> tuple[int, ...]:
    """The marked phones of one word."""
    positions = [ALONE] if len(phones) == 1 else [BEGIN, *[INSIDE] * (len(phones) - 2), END]
    return tuple(p * POSITIONS + position for p, position in zip(phones, positions, strict=True))
