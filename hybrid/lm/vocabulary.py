"""Word lists, as the lexicons by which a tokeniser spells."""

import re
from collections.abc import Iterable
from pathlib import Path

from hybrid.errors import HybridError
from hybrid.lang.lexicon import Lexicon, read_lexicon
from hybrid.lang.tokeniser import TextRules, Tokeniser
from hybrid.textfile import RESERVED_WORDS, numbered_lines

_ENTRY = re.compile(r"(\S+)(\s+\d+)?")
"""A word, perhaps with its count or its number."""


def as_lexicon(words: Iterable[str]) -> Lexicon:
    """Each word is its own phone."""
    return Lexicon({word: {(word,): 1.0} for word in words if word not in RESERVED_WORDS})


def tokeniser_for(listed: Lexicon, language: str, normalise: bool) -> Tokeniser:
    """Chinese and Japanese go character by character, unless longer words of theirs are listed."""
    lengths = {len(word) for word in listed.words if "\u3040" <= max(word) <= "\u9fff"}
    by_letter = lengths == {1} or not listed.words
    return Tokeniser(TextRules(language, normalise, "letters" if by_letter else None), listed)


def read_vocabulary(path: Path) -> Lexicon:
    """A lexicon, a word a line, or Kaldi's `words.txt`."""
    lines = [(n, line) for n, line in numbered_lines(path) if not line.startswith(("# ", ";;;"))]
    if not lines:
        raise HybridError(f"{path}: it lists no words")
    longer = [number for number, line in lines if not _ENTRY.fullmatch(line)]
    if len(longer) > len(lines) / 2:
        return read_lexicon(path)
    if longer:
        raise HybridError(f"{path}:{longer[0]}: expected one word; put each on a line of its own")
    words = (line.split()[0] for _, line in lines)
    return as_lexicon(word for word in words if not re.fullmatch(r"#\d+", word))
