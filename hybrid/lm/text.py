"""From files of text, laid out as people have them, to sentences of numbered words."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Literal

import numpy as np

from hybrid.arrays import Ints
from hybrid.console import say
from hybrid.errors import HybridError
from hybrid.lang.language_model import END, START
from hybrid.lang.lexicon import UNKNOWN
from hybrid.lang.tokeniser import Tokeniser, usual_words
from hybrid.textfile import RESERVED_WORDS, numbered_lines

Layout = Literal["lines", "prose", "kaldi"]
Lines = Iterable[tuple[int, str]]
DESCRIPTIONS = {
    "lines": "a sentence a line",
    "prose": "prose",
    "kaldi": "an id and a sentence a line",
}
LINES_SAMPLED = 10_000
_TITLES = "Mr", "Mrs", "Ms", "Messrs", "Dr", "Dra", "St", "Sr", "Sra", "Srta", "Prof", "Mme", "Mlle"
_FULL_STOP = r"\.(?<!\b[^\W\dI]\.)" + "".join(rf"(?<!\b(?i:{title})\.)" for title in _TITLES)
_SENTENCE_END = re.compile(rf"""(?:{_FULL_STOP}|[!?…])["'”’»)_]*\s+|[。！？]""")
_FIRST_LETTER = re.compile(r"\w")
_SPANS_SPACES = re.compile(r"[<\[$€£]")
"""What starts a tag or a price. Elsewhere, each token can be read by itself."""


@dataclass(frozen=True)
class Text:
    words: list[str]
    numbers: Ints
    """Of each word in turn, with that of `</s>` after each sentence."""

    @property
    def size(self) -> int:
        """In words, without the ends of sentences."""
        return int(np.count_nonzero(self.numbers != self.words.index(END)))

    def sentences(self) -> list[list[str]]:
        ends = np.flatnonzero(self.numbers == self.words.index(END))
        parts = np.split(self.numbers, ends + 1)[:-1]
        return [[self.words[number] for number in part[:-1].tolist()] for part in parts]


def _split_prose(paragraph: str) -> Iterator[str]:
    start = 0
    for stop in _SENTENCE_END.finditer(paragraph):
        if (letter := _FIRST_LETTER.search(paragraph, stop.end())) and not letter[0].islower():
            yield paragraph[start : stop.end()]
            start = stop.end()
    yield paragraph[start:]


def _paragraphs(lines: Lines) -> Iterator[tuple[int, str]]:
    first, gathered = 0, list[str]()
    for number, line in lines:
        if number != first + len(gathered):
            yield first, "\n".join(gathered)
            first, gathered = number, []
        gathered.append(line)
    yield first, "\n".join(gathered)


def _has_ids(path: Path, lines: list[str]) -> bool:
    """Ids hardly repeat, and hold digits. A few bare numbers could as well start sentences."""
    firsts = {line.split()[0] for line in lines}
    if len(firsts) <= 0.9 * len(lines):
        return False
    numbered = sum(bool(re.search(r"\d", first)) for first in firsts) > 0.9 * len(firsts)
    bare = len(lines) < 10 and any(re.fullmatch(r"[\d.,]+", first) for first in firsts)
    return path.name in ("text", "text.gz") or (numbered and not bare)


def _layout_of(path: Path, lines: list[str]) -> Layout:
    if _has_ids(path, lines):
        return "kaldi"
    inner_stops = sum(len(list(_split_prose(line))) - 1 for line in lines)
    long = sum(map(len, lines)) >= 40 * len(lines)
    return "prose" if long and inner_stops > len(lines) / 10 else "lines"


def _sentences(lines: Lines, layout: Layout) -> Iterator[tuple[int, str]]:
    for number, text in _paragraphs(lines) if layout == "prose" else lines:
        if layout == "kaldi":
            text = "".join(text.split(maxsplit=1)[1:])
        for sentence in _split_prose(text) if layout == "prose" else [text]:
            yield number, sentence.strip().removeprefix(START).removesuffix(END)
            number += sentence.count("\n")


class _Numberer:
    def __init__(self, tokeniser: Tokeniser, closed: bool) -> None:
        self._tokeniser, self._closed = tokeniser, closed
        words = UNKNOWN, START, END, *filter(tokeniser.is_spoken, sorted(tokeniser.listed.words))
        self.numbers = {word: number for number, word in enumerate(dict.fromkeys(words))}
        self._of_token, self._of_word = cache(self._of_text), cache(self._spoken)

    def _number(self, word: str) -> int:
        if self._closed:
            return self.numbers.get(word, self.numbers[UNKNOWN])
        return self.numbers.setdefault(word, len(self.numbers))

    def _spoken(self, word: str) -> tuple[int, ...]:
        """Several words for a numeral, and none for a tag."""
        if word.lower() == UNKNOWN:
            return (self.numbers[UNKNOWN],)
        words = usual_words(self._tokeniser.tokens([word]))
        return tuple(map(self._number, filter(self._tokeniser.is_spoken, words)))

    def _of_text(self, text: str) -> tuple[int, ...]:
        words = self._tokeniser.words(text)
        if reserved := RESERVED_WORDS.intersection(text.split() + words):
            raise HybridError(f'"{min(reserved)}" is reserved; remove it')
        return tuple(chain.from_iterable(map(self._of_word, words)))

    def of_sentence(self, sentence: str) -> tuple[int, ...]:
        if _SPANS_SPACES.search(sentence):
            return self._of_text(sentence)
        return tuple(chain.from_iterable(map(self._of_token, sentence.split())))


def _read_file(path: Path, layout: Layout | None, numberer: _Numberer) -> Ints:
    lines = numbered_lines(path)
    sample = list(islice(lines, LINES_SAMPLED))
    layout = layout or _layout_of(path, [line for _, line in sample])
    text, sentences = array("i"), 0
    for number, sentence in _sentences(chain(sample, lines), layout):
        try:
            numbers = numberer.of_sentence(sentence)
        except HybridError as error:
            raise HybridError(f"{path}:{number}: {error}") from None
        if numbers:
            text.fromlist([*numbers, numberer.numbers[END]])
            sentences += 1
    if not sentences:
        raise HybridError(f"{path}: it holds no words, read as {DESCRIPTIONS[layout]}")
    sizes = f"{sentences:,} sentences, {len(text) - sentences:,} words"
    say(f"{path}: {sizes}, read as {DESCRIPTIONS[layout]}")
    return np.frombuffer(text, np.int32)


def read_texts(
    paths: Sequence[Path], tokeniser: Tokeniser, layout: Layout | None = None, closed: bool = False
) -> Text:
    """If the vocabulary is `closed`, words that the tokeniser does not list become `<unk>`."""
    numberer = _Numberer(tokeniser, closed)
    numbers = np.concatenate([_read_file(path, layout, numberer) for path in paths])
    return Text(list(numberer.numbers), numbers)
