"""Kaldi's phones and lexicon, in our names and numbers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hybrid.arrays import Ints
from hybrid.errors import HybridError
from hybrid.hmm.phones import ALONE, GARBAGE, POSITIONS, SILENCE
from hybrid.kaldi.symbols import read_symbols, split_position
from hybrid.lang.lexicon import GARBAGE_NAME, SILENCE_NAME, Lexicon, Pronunciations
from hybrid.textfile import RESERVED_WORDS, numbered_lines, read_text


@dataclass(frozen=True)
class PhoneMap:
    names: list[str]
    """Ours, by number."""
    name_of: dict[str, str]
    """Ours, for each of Kaldi's symbols."""
    marked_of: dict[int, int]
    """The marked phone for each of Kaldi's numbers. Every noise, even silence within a word, is
    garbage, so that only pauses lie between words."""
    kaldi_of: Ints
    """By marked phone: the one of Kaldi's that stands for it in graphs that we build."""
    marks_words: bool


def _listed(path: Path, known: dict[int, str]) -> list[int]:
    if not path.is_file():
        raise HybridError(f"{path}: the file is missing; copy it from the lang folder")
    fields = read_text(path).strip().split(":")
    if not all(field.isdecimal() and int(field) in known for field in fields):
        raise HybridError(f"{path}: expected the numbers of the model's phones, as in 1:2:3")
    return list(map(int, fields))


def read_phones(graph: Path, modelled: set[int]) -> PhoneMap:
    """`modelled` leaves out epsilon and the disambiguation symbols."""
    symbols = {n: s for n, s in read_symbols(graph / "phones.txt").items() if n in modelled}
    if len(symbols) < len(modelled):
        raise HybridError(f"{graph / 'phones.txt'}: it lacks some of the model's phones")
    noises = _listed(graph / "phones/silence.csl", symbols)
    optional = graph / "phones/optional_silence.csl"
    pause = (_listed(optional, symbols) if optional.exists() else noises)[0]
    parts = {n: split_position(symbol) for n, symbol in symbols.items()}
    marks_words = all(parts[n][1] is not None for n in symbols if n not in noises)
    if not marks_words:
        parts = {n: (symbol, None) for n, symbol in symbols.items()}

    speech = sorted({parts[n][0] for n in symbols if n not in noises})
    names = ["<eps>", SILENCE_NAME, GARBAGE_NAME, *speech]
    numbers = {parts[n][0]: GARBAGE for n in noises} | {s: names.index(s) for s in speech}
    marked_of = {
        n: (SILENCE if n == pause else numbers[base]) * POSITIONS + (ALONE if at is None else at)
        for n, (base, at) in parts.items()
    }
    silence = parts[pause][0]
    name_of = {
        symbols[n]: SILENCE_NAME if base == silence else names[numbers[base]]
        for n, (base, _) in parts.items()
    }
    garbage = min((parts[n][0] for n in noises), key=lambda s: (s.lower() != "spn", s == silence))
    by_parts, any_of = {part: n for n, part in parts.items()}, {s: n for n, (s, _) in parts.items()}
    spoken = [
        by_parts.get((s, at), any_of[s]) for s in (garbage, *speech) for at in range(POSITIONS)
    ]
    kaldi_of = np.array([0] * POSITIONS + [pause] * POSITIONS + spoken)
    return PhoneMap(names, name_of, marked_of, kaldi_of, marks_words)


def read_align_lexicon(path: Path, phones: PhoneMap) -> Lexicon:
    """Lines of the word, the word again, and its phones."""
    words: dict[str, Pronunciations] = {}
    for number, line in numbered_lines(path):
        word, *rest = line.split()
        if len(rest) < 2 or not phones.name_of.keys() >= set(rest[1:]):
            raise HybridError(f"{path}:{number}: expected a word twice, then the model's phones")
        if word not in RESERVED_WORDS:
            words.setdefault(word, {})[tuple(phones.name_of[phone] for phone in rest[1:])] = 1.0
    return Lexicon(words)
