"""The one way from transcripts to words and phones, for validation, training and alignment."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

from hybrid.errors import HybridError
from hybrid.lang import spanish
from hybrid.lang.lexicon import Lexicon, Pronunciations
from hybrid.lang.numerals import Readings, ways_to_say
from hybrid.lang.spelling import Speller, is_tag

Token = str | Readings
_UNSPACED = re.compile("([\u3040-\u30ff\u3400-\u9fff])")
"""Chinese and Japanese characters, whose words no space parts."""


@dataclass(frozen=True)
class TextRules:
    language: str = ""
    """In which numerals are read."""
    normalise: bool = True
    by_rule: Literal["spanish", "letters"] | None = None
    """How a word that the lexicon lacks is pronounced."""


def language_code(typed: str) -> str:
    """`es` for `es`, `ES` or `es-MX`."""
    if typed and not re.fullmatch(r"[A-Za-z]{2,3}([-_]\w+)*", typed):
        raise HybridError(f'"{typed}" is not a language code such as es, en or de')
    return re.split("[-_]", typed)[0].lower()


def letters(word: str) -> tuple[str, ...] | None:
    """The letters of `word`, to serve as its phones. A Korean syllable holds several."""
    parts = (unicodedata.normalize("NFD", c) if "가" <= c <= "힣" else c for c in word.lower())
    kept = tuple(c for part in parts for c in part if unicodedata.category(c)[0] in "LM")
    return kept if kept and not any(map(str.isnumeric, _UNSPACED.sub("", word))) else None


def _base_letter(letter: str) -> str:
    return unicodedata.normalize("NFD", letter)[0]


def usual_words(tokens: Iterable[Token]) -> list[str]:
    return [w for token in tokens for w in ([token] if isinstance(token, str) else token.usual())]


def possible_words(tokens: Iterable[Token]) -> set[str]:
    ways = ([(0, 0, (t,))] if isinstance(t, str) else t.parts for t in tokens)
    return {word for parts in ways for _, _, words in parts for word in words}


class Tokeniser:
    def __init__(self, rules: TextRules, listed: Lexicon, phones: Sequence[str] = ()) -> None:
        """Rules give only words within `phones`, if there are any."""
        self.rules, self.listed, self._phones = rules, listed, set(phones)
        self.speller = Speller(listed.words)
        self.pronounce, self._read = cache(self._pronounce), cache(self._readings)
        self.is_spoken = cache(self._is_spoken)

    def _pronounce(self, word: str) -> Pronunciations:
        """Empty for an unknown word."""
        if word in self.listed.words or not self.rules.by_rule or is_tag(word):
            return self.listed.words.get(word, {})
        said = (letters if self.rules.by_rule == "letters" else spanish.pronounce)(word)
        if said and self._by_letter and self._phones:  # An unheard "ó" is better said as "o".
            said = tuple(p if p in self._phones else _base_letter(p) for p in said)
        return {said: 1.0} if said and (not self._phones or self._phones >= set(said)) else {}

    def _is_spoken(self, word: str) -> bool:
        """False of tags, and of listed words for silence and noise. Those are never scored."""
        return not is_tag(word) and (word not in self.listed.words or self.listed.is_speech(word))

    def lexicon(self, words: Iterable[str]) -> Lexicon:
        """Of those of `words` that are listed, or that rules can pronounce."""
        return Lexicon({w: said for w in sorted(set(words)) if (said := self.pronounce(w))})

    def _readings(self, word: str) -> Readings | None:
        """A reading with unknown words is dropped, unless it is the last resort for a digit."""
        if word in self.listed.words or not self.rules.normalise:
            return None
        ways = ways_to_say(word, self.rules.language)
        parts = list(dict.fromkeys((a, b, tuple(self._spell(text))) for a, b, text in ways))
        kept = [part for part in parts if all(map(self.pronounce, part[2]))]
        for part in sorted(parts, key=lambda part: part[1] - part[0]):
            if all(start != part[0] for start, _, _ in kept):
                kept.append(part)
        return Readings(tuple(kept)) if kept else None

    def _spell(self, text: str) -> list[str]:
        if not self.rules.normalise:
            return text.split()
        return self.speller.words(_UNSPACED.sub(r" \1 ", text) if self._by_letter else text)

    @property
    def _by_letter(self) -> bool:
        return self.rules.by_rule == "letters"

    def words(self, text: str) -> list[str]:
        """Spelt as in the lexicon. A numeral stays one if there are several ways to read it."""
        words = []
        for word in self._spell(text):
            readings = self._read(word)
            words += readings.usual() if readings and len(readings.parts) == 1 else [word]
        return words

    def tokens(self, words: Iterable[str]) -> list[Token]:
        return [self._read(word) or word for word in words]
