"""Pronunciation lexicons."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hybrid.errors import HybridError
from hybrid.problems import Problems
from hybrid.textfile import RESERVED_WORDS, numbered_lines, read_text

UNKNOWN = "<unk>"
SILENCE_NAME, GARBAGE_NAME = "<sil>", "<spn>"
COMMON_COUNT = 20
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

    def with_homophones_apart(self, counts: Counter[str]) -> "Lexicon":
        """Of common words that sound the same, all but the commonest end in a phone of their own.

        `OW` becomes `OW#2` and so on, and a network can then tell the words by what is around them.
        """
        words, taken = dict(self.words), Counter[tuple[str, ...]]()
        for word, count in counts.most_common():
            if count >= COMMON_COUNT and self.is_speech(word):
                taken.update(self[word].keys())
                words[word] = {
                    (*said[:-1], f"{said[-1]}#{taken[said]}") if taken[said] > 1 else said: p
                    for said, p in self[word].items()
                }
        return Lexicon(words)

    def subset(self, words: Iterable[str]) -> "Lexicon":
        return Lexicon({word: self.words[word] for word in sorted(self.words.keys() & set(words))})


def plain_phone(phone: str) -> str:
    """`OW` for a homophone's own `OW#2`."""
    return re.sub(r"#\d+$", "", phone)


def _is_number(field: str) -> bool:
    return re.fullmatch(r"-?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?", field) is not None


def _entry(
    fields: list[str], has_probability: bool, numeric_phones: bool, names: dict[str, str]
) -> tuple[str, tuple[str, ...], float]:
    word, *phones = fields
    probability = 1.0
    if has_probability and phones and _is_number(phones[0]):
        probability = float(phones.pop(0).replace(",", "."))
        if not 0 < probability <= 1:
            raise HybridError("a probability must be above 0 and at most 1")
        if not numeric_phones and phones and _is_number(phones[0]):
            if not all(map(_is_number, phones[:3])):
                raise HybridError("expected one probability and then phones")
            del phones[:3]  # Kaldi's and MFA's probabilities of silence around the word
    if word in RESERVED_WORDS and set(phones) - names.keys():
        raise HybridError(f'"{word}" is reserved; remove it')
    if not phones:
        raise HybridError(f'"{word}" has no phones; separate them by spaces')
    said = tuple(names.get(phone, phone) for phone in phones)
    return re.sub(r"(?<=.)\(\d+\)$", "", word), said, probability


def _check_first_column(line: str) -> None:
    """A second word would pass for a phone."""
    column, tab, _ = line.partition("\t")
    if tab and not all(map(_is_number, column.split()[1:])):
        raise HybridError(f'"{column.strip()}" is not one word; give each word a line of its own')


def _phone_names(folder: Path) -> tuple[dict[str, str], set[str] | None]:
    """Our names for a Kaldi `dict/` folder's phones of silence and noise, and all that it lists."""

    def listed(name: str) -> list[str]:
        path = folder / name
        return read_text(path).split() if path.exists() else []

    names = dict.fromkeys(listed("silence_phones.txt"), GARBAGE_NAME) | _KALDI_NAMES
    names |= dict.fromkeys(listed("optional_silence.txt"), SILENCE_NAME)
    speech = listed("nonsilence_phones.txt")
    return names, {*speech, *names.values()} if speech else None


def read_lexicon(path: Path) -> Lexicon:
    """Lines of `word [probability] phone...`. A word may repeat, plainly or as `word(2)`.

    Kaldi's lists of phones count too, if they lie beside it.
    """
    lines = {number: _COMMENT.sub("", line).strip() for number, line in numbered_lines(path)}
    rows = [(number, line.split()) for number, line in lines.items() if line]
    # Where phones are themselves numerals, only the file's name can announce probabilities.
    numeric_phones = any(_is_number(fields[-1]) for _, fields in rows if len(fields) > 2)
    has_probability = path.stem == "lexiconp" or not numeric_phones
    has_columns = 2 * sum("\t" in line for line in lines.values()) > len(rows)
    names, allowed = _phone_names(path.parent)
    words: dict[str, Pronunciations] = {}
    problems = Problems()
    for number, fields in rows:
        try:
            if has_columns:
                _check_first_column(lines[number])
            word, said, probability = _entry(fields, has_probability, numeric_phones, names)
        except HybridError as error:
            problems.error(f"{path}:{number}", str(error))
            continue
        if allowed and (unlisted := [phone for phone in said if phone not in allowed]):
            problems.error(f"{path}:{number}", f'"{unlisted[0]}" is not in nonsilence_phones.txt')
        variants = words.setdefault(word, {})
        variants[said] = max(probability, variants.get(said, 0))
    problems.raise_errors()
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
