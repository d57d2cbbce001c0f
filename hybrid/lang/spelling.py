"""From typed text to the words of a lexicon."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby

from hybrid.accents import composed
from hybrid.lang.numerals import NUMERAL

_TAG = r"<[^<>]+>|\[[^\[\]]+\]|\{[^{}\s]+\}|\+\+[^+\s]+\+\+"
_CLAUSE_MARKS = re.compile(r"""[;¡!¿?…"“”„«»()—–]+|(?<!\d)[,:]|[,:](?!\d)""")
_PRICE = re.compile(rf"([$€£])\s?({NUMERAL})")
_PLAIN_VOWELS = str.maketrans("áéíóúüÁÉÍÓÚÜ", "aeiouuAEIOUU")
_TYPOGRAPHY = str.maketrans("’‘´`‐‑", "''''--", "\u00ad\u200b\u200e\u200f\u2060")
_WITHIN_WORDS, _SPOKEN_MARKS = "'·\u200c\u200d", "%&@#"


def is_tag(token: str) -> bool:
    """True of marks such as `<noise>`, `[laughter]`, `{breath}` and `++cough++`."""
    return re.fullmatch(_TAG, token) is not None


def unaccented(word: str) -> str:
    """As typed by someone who leaves accents out. The letter ñ is no accent."""
    return word.translate(_PLAIN_VOWELS)


def _kind(character: str) -> str:
    category = unicodedata.category(character)[0]
    if category in "LM" or character in _WITHIN_WORDS:
        return "letter"
    return "symbol" if category in "NS" or character in _SPOKEN_MARKS else "punctuation"


def _atoms(piece: str) -> Iterator[str]:
    """Numerals, runs of letters and single symbols, in any script."""
    for number, part in enumerate(re.split(f"({NUMERAL})", piece)):
        if number % 2:
            yield part
            continue
        for kind, run in groupby(part, _kind):
            if kind == "symbol":
                yield from run
            elif kind == "letter" and (word := "".join(run).strip(_WITHIN_WORDS)):
                yield word


class Speller:
    """Keeps what the lexicon lists as typed. Elsewhere, case and punctuation do not count."""

    def __init__(self, vocabulary: Iterable[str]) -> None:
        self._listed = set(vocabulary)
        self._by_plain = {w.lower().translate(_TYPOGRAPHY): w for w in sorted(self._listed)}
        capitals = sum(word.isupper() for word in self._listed)
        self._usual_case = str.upper if capitals > len(self._listed) / 2 else str.lower
        self._words_of = lru_cache(1 << 17)(self._split)

    def _find(self, token: str) -> str | None:
        if token in self._listed:
            return token
        return self._by_plain.get(token.lower().translate(_TYPOGRAPHY))

    def word(self, token: str) -> str:
        if found := self._find(token):
            return found
        if is_tag(token):
            return "_".join(token.split())
        return self._usual_case(token.replace("İ", "I"))  # whose lower case is two characters

    def _split(self, token: str) -> list[str]:
        if self._find(token) or is_tag(token):
            return [self.word(token)]
        words: list[str] = []
        for piece in _CLAUSE_MARKS.split(token.translate(_TYPOGRAPHY)):
            found = self._find(piece) or self._find(piece.strip(".-'"))
            words += [found] if found else map(self.word, _atoms(piece))
        return words

    def words(self, text: str) -> list[str]:
        text = _PRICE.sub(r" \2 \1 ", composed(text))
        tokens = re.findall(rf"{_TAG}|(?:(?!{_TAG})\S)+", text)
        return [word for token in tokens for word in self._words_of(token)]
