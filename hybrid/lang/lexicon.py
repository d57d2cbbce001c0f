"""Pronunciation lexicons."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hybrid.errors import HybridError
from hybrid.lang import spanish
from hybrid.textfile import RESERVED_WORDS, numbered_lines

UNKNOWN = "<unk>"
SILENCE_NAME, GARBAGE_NAME = "<sil>", "<spn>"
_COMMENT = re.compile(r"(^;;;|(^|\s)#\s).*")
_KALDI_NAMES = {"SIL": SILENCE_NAME, "sil": SILENCE_NAME, "SPN": GARBAGE_NAME, "spn": GARBAGE_NAME}

Pronunciations = dict[tuple[str, ...], float]
"""Phone sequences, each with its probability relative to the word's likeliest."""


@dataclass(frozen=True)
class Lexicon:
    words: dict[str, Pronunciations]

    def __getitem__(self, word: str) -> Pronunciations:
        """An unknown word is the garbage phone."""
        return self.words.get(word) or {(GARBAGE_NAME,): 1.0}

    def phones(self) -> list[str]:
        """Phone names, indexed by their numbers."""
        used = {phone for variants in self.words.values() for said in variants for phone in said}
        special = ["<eps>", SILENCE_NAME, GARBAGE_NAME]
        return special + sorted(used.difference(special))

    def is_speech(self, word: str) -> bool:
        """False for unknown words and for tags such as `<noise>`, which are never recognised."""
        return any(set(said) - {SILENCE_NAME, GARBAGE_NAME} for said in self[word])

    def subset(self, words: Iterable[str]) -> "Lexicon":
        return Lexicon({word: self.words[word] for word in sorted(self.words.keys() & set(words))})

    def with_spanish(self, words: Iterable[str]) -> "Lexicon":
        """Adds `words` by rule, as far as the rules' phones are this lexicon's."""
        allowed = set(self.phones() if self.words else spanish.PHONES)
        by_rule = {word: spanish.pronounce(word) for word in set(words) - self.words.keys()}
        added = {word: {said: 1.0} for word, said in by_rule.items() if said and {*said} <= allowed}
        return Lexicon(self.words | added)


def _is_number(field: str) -> bool:
    return re.fullmatch(r"-?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?", field) is not None


def read_lexicon(path: Path) -> Lexicon:
    """Lines of `word [probability] phone...`. A word may repeat, plainly or as `word(2)`."""
    rows = [(n, _COMMENT.sub("", line).split()) for n, line in numbered_lines(path)]
    rows = [(number, fields) for number, fields in rows if fields]
    # Where phones are themselves numerals, only the file's name can announce probabilities.
    numeric_phones = any(_is_number(fields[-1]) for _, fields in rows if len(fields) > 2)
    words: dict[str, Pronunciations] = {}
    for number, (word, *phones) in rows:
        probability = 1.0
        if phones and _is_number(phones[0]) and (path.stem == "lexiconp" or not numeric_phones):
            probability = float(phones.pop(0).replace(",", "."))
            if not 0 < probability <= 1:
                raise HybridError(f"{path}:{number}: a probability must be above 0 and at most 1")
            if not numeric_phones and phones and _is_number(phones[0]):
                raise HybridError(f"{path}:{number}: expected one probability and then phones")
        if word in RESERVED_WORDS and set(phones) - _KALDI_NAMES.keys():
            raise HybridError(f'{path}:{number}: "{word}" is reserved; remove it')
        if not phones:
            raise HybridError(f'{path}:{number}: "{word}" has no phones; separate them by spaces')
        said = tuple(_KALDI_NAMES.get(phone, phone) for phone in phones)
        variants = words.setdefault(re.sub(r"(?<=.)\(\d+\)$", "", word), {})
        variants[said] = max(probability, variants.get(said, 0))
    return Lexicon(
        {
            word: {said: p / max(variants.values()) for said, p in sorted(variants.items())}
            for word, variants in words.items()
        }
    )


def lexicon_lines(lexicon: Lexicon) -> list[str]:
    return [
        f"{word} {probability:.6g} {' '.join(said)}"
        for word, variants in sorted(lexicon.words.items())
        for said, probability in variants.items()
    ]
