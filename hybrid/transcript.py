"""Words, with the times when they were said."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from typing import TYPE_CHECKING, TypeVar

from hybrid.arrays import Ints
from hybrid.features.spectral import FRAME_SECONDS

if TYPE_CHECKING:
    from hybrid.search.lattice import Lattice

OTHER = "[unk]"
"""In a list of phrases, and in what is heard with one: any other speech."""
_RUN_OF_OTHERS = re.compile(rf"{re.escape(OTHER)}( {re.escape(OTHER)})+")
CUE_CHARACTERS, CUE_SECONDS = 42, 6.0
"""The most of one subtitle."""


@dataclass(frozen=True)
class Word:
    word: str
    start: float
    end: float
    """Both in seconds from the start of the recording."""


@dataclass(frozen=True)
class Alternative:
    text: str
    probability: float


@dataclass(frozen=True)
class HeardWord(Word):
    confidence: float
    """From 0 to 1: its posterior, among the sentences that the model can hear."""
    alternatives: list[Alternative]
    """What else may have been said there, likeliest first. An empty text is no word at all."""


@dataclass(frozen=True)
class Transcript:
    utterances: list[list[HeardWord]]
    """One for a short recording; for a long one, what lies between its pauses."""
    alternatives: list[Alternative]
    """The likeliest texts of the whole recording, in order."""
    lattices: "dict[float, Lattice]" = field(repr=False, compare=False)
    """Of each utterance, by the second when it starts."""

    @property
    def words(self) -> list[HeardWord]:
        return [word for utterance in self.utterances for word in utterance]

    @property
    def text(self) -> str:
        return text_of(self.words)


def text_of(words: Iterable[Word]) -> str:
    return " ".join(word.word for word in words)


def timed_words(words: list[str], spans: Ints, offset: float = 0) -> list[Word]:
    """A path cut off in mid-word can have one word more, or one fewer, than it has `spans`."""
    times = (offset + FRAME_SECONDS * spans).round(2).tolist()
    return [Word(word, *span) for word, span in zip(words, times, strict=False)]


AnyWord = TypeVar("AnyWord", bound=Word)


def others_merged(words: list[AnyWord]) -> list[AnyWord]:
    """A run of `[unk]` becomes one."""
    merged: list[AnyWord] = []
    for word in words:
        continues = merged and merged[-1].word == word.word == OTHER
        merged.append(replace(merged.pop(), end=word.end) if continues else word)
    return merged


def joined(before: list[Alternative], after: list[Alternative], most: int) -> list[Alternative]:
    """The likeliest ways to follow one of `before` with one of `after`."""
    texts: dict[str, float] = {}
    for first, second in product(before, after):
        text = f"{first.text} {_RUN_OF_OTHERS.sub(OTHER, second.text)}".strip()
        texts[text] = min(1.0, texts.get(text, 0) + first.probability * second.probability)
    return [Alternative(*item) for item in sorted(texts.items(), key=lambda item: -item[1])[:most]]


def ctm_lines(name: str, words: Iterable[HeardWord], channel: int = 1) -> Iterator[str]:
    for word in words:
        times = f"{word.start:.2f} {word.end - word.start:.2f}"
        yield f"{name} {channel} {times} {word.word} {word.confidence:.3f}"


def set_ctm(ids: list[str], heard: Iterable[list[HeardWord]]) -> Iterator[str]:
    """The lines of a set, in the order of its ids. Times count from each utterance's start."""
    for key, words in sorted(zip(ids, heard, strict=True), key=lambda pair: pair[0]):
        yield from ctm_lines(key, words)


def _cues(words: list[HeardWord]) -> Iterator[list[HeardWord]]:
    cue: list[HeardWord] = []
    for word in words:
        length = sum(len(each.word) + 1 for each in cue) + len(word.word)
        if cue and (length > CUE_CHARACTERS or word.end - cue[0].start > CUE_SECONDS):
            yield cue
            cue = []
        cue.append(word)
    yield cue


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
    return (
        f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02},{milliseconds % 1000:03}"
    )


def srt_lines(transcript: Transcript) -> Iterator[str]:
    cues = (cue for words in transcript.utterances for cue in _cues(words))
    for number, cue in enumerate(cues, 1):
        times = f"{_clock(cue[0].start)} --> {_clock(cue[-1].end)}"
        yield from (str(number), times, text_of(cue), "")
