"""Names as Latin Americans say them: respelt in plain Spanish, then read by its rules."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from hybrid.accents import bare, composed
from hybrid.errors import HybridError
from hybrid.lang import name_lists
from hybrid.lang.lexicon import Pronunciations
from hybrid.lang.numerals import BELOW_THIRTY, TENS
from hybrid.lang.spanish import PHONES, pronounce
from hybrid.problems import Problems
from hybrid.textfile import numbered_lines

MAX_VARIANTS = 4
"""Every variant enlarges the graph."""
SECOND_CHOICE = 0.5
WEAK_ENDINGS = {"s": 0.1, "d": 0.3}
"""How likely each phone is to be dropped after the last vowel of a word."""

Respellings = list[tuple[str, float]]
"""Words in plain Spanish spelling, each with its relative probability."""

_CONSONANT = "[^aeiouüy]"
_ENGLISH_J = (
    r"^j(?=.*(?:th|nn|ss|tt|ff|mm|[kw]|[^aeiou]y|son$)"
    r"|ac?quelin|ean|anet|anic|asmin|en[iy](?:f|$)|esic|eimi|o[cs]elin|onat|oh?an|ohn|ovan|ulis)"
)
_RULES: dict[str, dict[str, float]] = {
    # They apply in turn. Where a spelling occurs in ordinary Spanish, its first choice keeps it.
    # English, French and Italian
    "^jh|^g[ei](?=o[bv]an|orgi[oe]|an[cfeln])": {"y": 1},
    _ENGLISH_J: {"y": 1, "j": 0.3},
    "^([jy])ea(?=n)": {r"\1a": 1},
    "^mc": {"mak": 1},
    "ch(?=[lr])": {"k": 1},
    "^sch": {"sh": 1},
    "^s(?=[bcfgklmnpqtv])": {"es": 1, "s": 0.3},
    "(?<=[ie])chell?e?$": {"chel": 1, "shel": 0.5},
    "(?<!de)sh": {"sh": 1, "ch": 0.3},
    "(tt|(?<!pere)nn|ss|phn|(?<=[abn])ell)e$": {r"\1": 1, r"\1e": 0.3},
    "(que|ke|se|ce|do)l[iy]ne$": {r"\1lin": 1},
    "((?:[pt]h|ck|w|nn|dd|bb|gg).*)ie$": {r"\1i": 1},
    "(?<=[dknrst])ley$": {"li": 1, "lei": 0.5},
    "(?<=[cfhklmptvz])y(?=[aeou])|(?<=[dnr])y(?=am?$)": {"i": 1},
    "(?<=^wi)ll|ll(?=y(?![aeou]))": {"l": 1},
    "(?<=s)w(?=al)|(?<=u)w|^w(?=u|ences)": {"v": 1, "w": 0.5},
    "^w(?=[aeiy])": {"w": 1, "gü": 0.5},
    "(?<=[aeiou]n)g$": {"g": 1, "": 1},
    # Nahuatl and Maya
    "(?<=.[ae])ll(?=i$)|(?<=tla)ll": {"l": 1, "ll": 0.3},
    "^x(?=och|i[tc]l)": {"s": 1, "sh": 0.3},
    "^x(?!imen|alap|en[oó]|il[oó])(?=[aeiou])": {"s": 1, "sh": 1, "j": 0.3},
    "(?<=.)x(?=och)": {"s": 1, "sh": 0.3},
    "(?<=^i)x(?![aeiou])|x(?=ch)": {"sh": 1, "s": 0.5, "x": 0.5},
    "(?<=^te)x(?=[cm])|(?<=tla)x(?=[ct])|(?<=^tu)x(?=[pt])": {"s": 1, "x": 0.5},
    f"(?<=[aeiou])x(?={_CONSONANT}|$)": {"x": 1, "s": 0.5},
    "^[td]z": {"ts": 1, "s": 0.5},
    "^cua(?:uh?|hu)(?=t)": {"cuau": 1, "cua": 0.5},
    "(?<=[aeiou])(?:tl|lth?)$": {r"\g<0>": 1, "l": 1},
    # Aarón, Haydée, Poot
    r"([aeo])\1": {r"\1\1": 1, r"\1": 1},
}
_PATTERNS = [(re.compile(spelling), choices) for spelling, choices in _RULES.items()]

_ACRONYM = re.compile(
    f"{_CONSONANT}+"  # RH
    f"|[^aeiouüysw][^aeiouüyhlrszw][aeiou]{_CONSONANT}?|{_CONSONANT}{{3}}(?<!chr|sch)[aeiou]"  # CFE
    "|[aeiou][bcdfgpt][bcdfgmnp]"  # IBM
)

_FOREIGN_LETTERS = str.maketrans(
    {"ç": "s", "č": "ch", "ć": "ch", "š": "sh", "ş": "sh", "ș": "sh", "ž": "y", "ń": "ñ"}
)
_UNDECOMPOSED = str.maketrans("øłđðþıæœ", "olddtiee", "'’‘´`ʼ.")
_UNSAID_ACCENTS = re.compile("(?!(?<=n)\u0303|(?<=u)\u0308)[\u0300-\u036f]")
_NUMBERS = set(map(pronounce, [*BELOW_THIRTY, *TENS, "una", "veintiuna", "ciento"]))


def _key(word: str) -> str:
    """What is left of `word` however carelessly it is typed."""
    return bare(word.casefold().translate(_UNDECOMPOSED))


def _spanish_letters(word: str) -> str:
    """Lower case, with no marks but those of ñ and ü."""
    letters = composed(word).lower().translate(_FOREIGN_LETTERS).casefold().translate(_UNDECOMPOSED)
    return composed(_UNSAID_ACCENTS.sub("", unicodedata.normalize("NFKD", letters)))


def _spelt_out(letters: str) -> list[str]:
    alphabets = name_lists.ALPHABET, name_lists.OTHER_ALPHABET
    return [" ".join(names[c] for c in letters) for names in alphabets]


_LISTED = {
    **{_key(word): [word] for word in name_lists.OFTEN_UNMARKED.split()},
    **{_key(word): [_key(word), word] for word in name_lists.SOMETIMES_UNMARKED.split()},
    **{word: [word, *_spelt_out(word)] for word in name_lists.SOMETIMES_SPELT.split()},
    **{name: ways.split(",") for name, ways in re.findall(r"(\w+)=(\S+)", name_lists.RESPELT)},
}


def _respell(letters: str) -> Respellings:
    if letters in _LISTED or _ACRONYM.fullmatch(letters):
        first, *others = _LISTED.get(letters) or _spelt_out(letters)
        return [(first, 1.0), *((other, SECOND_CHOICE) for other in others)]
    ways = [(letters, 1.0)]
    for pattern, choices in _PATTERNS:
        if pattern.search(ways[0][0]):
            ways = [(pattern.sub(new, old), p * q) for old, p in ways for new, q in choices.items()]
    return ways


def _read_aloud(respelling: str) -> tuple[str, ...]:
    """The phones of one or more words, or none if any of them is not Spanish."""
    said: tuple[str, ...] = ()
    for word in respelling.split():
        if not (phones := pronounce(word)):
            return ()
        said += phones
    return said


def _likeliest(variants: Iterable[tuple[tuple[str, ...], float]]) -> Pronunciations:
    best: Pronunciations = {}
    for said, probability in sorted(variants, key=lambda variant: -variant[1]):
        if said and len(best) < MAX_VARIANTS:
            best.setdefault(said, float(probability))
    return best


def pronounce_name(word: str) -> Pronunciations:
    """The ways to say a name or any other word, the likeliest first. Empty if there is none.

    >>> pronounce_name("MUNOZ")
    {('m', 'u', 'ny', 'o', 's'): 1.0, ('m', 'u', 'ny', 'o'): 0.1}
    """
    letters = _spanish_letters(word)
    if not re.fullmatch("[a-zñü -]+", letters):
        return {}
    ways: Pronunciations = {(): 1.0}
    for part in letters.replace("-", " ").split():
        endings = [(_read_aloud(respelling), p) for respelling, p in _respell(part)]
        ways = _likeliest((start + end, p * q) for start, p in ways.items() for end, q in endings)
    weakened = [
        (said[:-1], p * WEAK_ENDINGS[said[-1]])
        for said, p in ways.items()
        if p == 1 and len(said) > 3 and said[-1] in WEAK_ENDINGS and said[-2] in "aeiou"
        if said[:-1] not in _NUMBERS
    ]
    return _likeliest([*ways.items(), *weakened])


def _read_pronunciation(text: str) -> tuple[str, ...]:
    """From a respelling, or from phones between slashes."""
    if between_slashes := re.fullmatch("/([^/]*[^/ ][^/]*)/", text):
        said = tuple(between_slashes[1].lower().split())
        if unknown := [phone for phone in said if phone not in PHONES]:
            phones = " ".join(PHONES)
            raise HybridError(f'"{unknown[0]}" is not a phone; use these, spaced apart: {phones}')
    elif "/" in text:
        raise HybridError(f'in "{text}", put phones between two slashes, as in /s o ch i l/')
    elif not (said := _read_aloud(_spanish_letters(text).replace("-", ""))):
        raise HybridError(f'"{text}" cannot be read aloud; write its sound in Spanish letters')
    return said


def _read_override(line: str) -> tuple[str, Pronunciations]:
    name, _, rest = (field.strip() for field in line.partition("="))
    texts = [text.strip() for text in re.split("[,;]", rest) if text.strip()]
    if not (name and texts):
        raise HybridError('expected a word, "=" and its sound, as in "Xóchitl = sóchil, sóchitl"')
    if re.search(r"[\s,;]", name):
        raise HybridError(f'"{name}" is not one word; give each word a line of its own')
    return _key(name), {_read_pronunciation(text): 1.0 for text in texts}


def read_overrides(path: Path) -> dict[str, Pronunciations]:
    """Lines of `word = respelling, /phones/, ...`, by the word without case or accents."""
    overrides: dict[str, Pronunciations] = {}
    problems = Problems()
    for number, line in numbered_lines(path):
        if entry := line.partition("#")[0]:
            with problems.caught(f"{path}:{number}"):
                key, ways = _read_override(entry)
                overrides.setdefault(key, {}).update(ways)
    problems.raise_errors()
    return overrides


class NamePronouncer:
    """`pronounce_name`, memoised, except for the words of a user's file of `overrides`."""

    def __init__(self, overrides: Path | None = None) -> None:
        self.overrides = read_overrides(overrides) if overrides else {}
        self._known: dict[str, Pronunciations] = {}

    def __call__(self, word: str) -> Pronunciations:
        if word not in self._known:
            self._known[word] = self.overrides.get(_key(word)) or pronounce_name(word)
        return self._known[word]
