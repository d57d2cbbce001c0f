"""From number words to dial strings.

"Ochocientos doce" is 812, or 800 and then 12. A pause between the words tells which is likelier.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hybrid.lang.numerals import BELOW_THIRTY, HUNDREDS, TENS
from hybrid.transcript import Word

VALUES = {
    **{word: value for value, word in enumerate(BELOW_THIRTY)},
    **{word: 30 + 10 * index for index, word in enumerate(TENS)},
    **{word: 100 + 100 * index for index, word in enumerate(HUNDREDS)},
    "cien": 100,
    "mil": 1000,
}
OPEN_ENDED = {*TENS, *HUNDREDS, "mil"}
"""After these, further words can change a number's digits without adding any."""
REPEATS = {"doble": 2, "triple": 3}
SIGNS = {"más": "+", "extensión": ",", "interno": ",", "anexo": ","}
JOINED_AFTER_PAUSE = [0.1, 0.45], [0.98, 0.03]
"""Seconds of pause, and the chance that words which can be one number are."""
MOST_READINGS = 64


class _Reading(NamedTuple):
    done: str = ""
    """The dial string before the number that is being said."""
    value: int | None = None
    room: int = 0
    """A value below this can be added to `value`."""

    @property
    def digits(self) -> str:
        return self.done + ("" if self.value is None else str(self.value))


def _steps(
    now: _Reading, before: str, word: str, joined: float
) -> Iterator[tuple[_Reading, float]]:
    """What `word` may make of a reading, and how likely each is."""
    if word not in VALUES:
        yield now if word == "y" else _Reading(now.digits + SIGNS.get(word, "")), 1
        return
    value, so_far = VALUES[word], now.value or 0
    room = value if word == "mil" else 100 * (word in HUNDREDS)
    if before in REPEATS:
        yield _Reading(now.digits + str(value) * REPEATS[before]), 1
    elif before in ("y", "ciento"):
        yield _Reading(now.done, so_far + value), 1
    else:
        if word == "mil" and (count := so_far % 1000) > 1:
            thousands = str(so_far - count) if so_far > count else ""  # "dos mil tres mil"
            yield _Reading(now.done + thousands, count * 1000, room), joined
        elif 0 < value < now.room:
            yield _Reading(now.done, so_far + value, room), joined
        else:
            joined = 0
        yield _Reading(now.digits, value, room), 1 - joined


def dial_strings(words: Sequence[Word]) -> dict[str, float]:
    """Each way to read `words`, with its probability. A comma comes before an extension."""
    readings, before = {_Reading(): 1.0}, Word("", 0, 0)
    for word in words:
        joined = float(np.interp(word.start - before.end, *JOINED_AFTER_PAUSE))
        following: Counter[_Reading] = Counter()
        for reading, probability in readings.items():
            for step, chance in _steps(reading, before.word, word.word, joined):
                following[step] += probability * chance  # type: ignore[assignment]
        readings, before = dict(following.most_common(MOST_READINGS)), word
    strings: dict[str, float] = {}
    for reading, probability in readings.items():
        strings[reading.digits] = strings.get(reading.digits, 0) + probability
    return strings
