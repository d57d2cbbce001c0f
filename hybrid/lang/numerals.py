"""Numerals in words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

NUMERAL = r"\d+(?:[.,:]\d+)*(?:\.?[ºª]|(?i:st|nd|rd|th)\b)?"
MOST_DIGITS = 12
"""A longer number is read only in groups."""
GROUP_DIGITS = 3
_MARKS = {
    "es": {
        ".": "punto", ",": "coma|con", ":": "y|con", "%": "por ciento", "&": "y", "+": "más",
        "$": "pesos|peso|dólares|dólar", "€": "euros|euro", "£": "libras|libra", "@": "arroba",
    },
    "en": {
        ".": "point|dot", "%": "percent|per cent", "&": "and", "+": "plus", "@": "at",
        "$": "dollars|dollar", "€": "euros|euro", "£": "pounds|pound",
    },
}  # fmt: skip

BELOW_THIRTY = """cero uno dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce
quince dieciséis diecisiete dieciocho diecinueve veinte veintiuno veintidós veintitrés veinticuatro
veinticinco veintiséis veintisiete veintiocho veintinueve""".split()
TENS = "treinta cuarenta cincuenta sesenta setenta ochenta noventa".split()
HUNDREDS = """ciento doscientos trescientos cuatrocientos quinientos seiscientos setecientos
ochocientos novecientos""".split()


def cardinal(number: int) -> str:
    """A number below a thousand, in words."""
    if number < 30:
        return BELOW_THIRTY[number]
    if number < 100:
        tens, unit = divmod(number, 10)
        return TENS[tens - 3] + (f" y {cardinal(unit)}" if unit else "")
    if number == 100:
        return "cien"
    hundreds, rest = divmod(number, 100)
    return HUNDREDS[hundreds - 1] + (f" {cardinal(rest)}" if rest else "")


Part = tuple[int, int, tuple[str, ...]]
"""The place in a numeral where it starts, from 0, the place where it ends, and its words."""


@dataclass(frozen=True)
class Readings:
    """The ways to say a numeral: any chain of parts from its start to its end."""

    parts: tuple[Part, ...]
    """Of those that start in one place, the first is the usual one."""

    def usual(self) -> list[str]:
        words, place = list[str](), 0
        while part := next((part for part in self.parts if part[0] == place), None):
            words, place = [*words, *part[2]], part[1]
        return words


@cache
def _rules(language: str) -> Any:
    from unicode_rbnf import RbnfEngine

    known = language in RbnfEngine.get_supported_languages()
    return RbnfEngine.for_language(language) if known else None


@cache
def _spelt(number: int | str, language: str, purpose: str = "CARDINAL") -> list[str]:
    """By Unicode's rules for the language: the plain form, then other genders and cases."""
    from unicode_rbnf import FormatPurpose
    from unicode_rbnf.engine import RbnfError

    try:
        result = _rules(language).format_number(number, FormatPurpose[purpose])
    except (RbnfError, ValueError):
        return []
    forms = [result.text, *sorted(result.text_by_ruleset.values())]
    if language == "en":
        forms += [re.sub(r"(hundred|thousand) ([\w-]+)$", r"\1 and \2", forms[0])]
        forms += ["oh"] * (number == 0)
    return list(dict.fromkeys(forms))


def _whole(digits: str, language: str) -> list[str]:
    if len(digits) > MOST_DIGITS or (len(digits) > 1 and not int(digits[0])):
        return []
    as_year = _spelt(int(digits), language, "YEAR") if len(digits) == 4 else []
    return _spelt(int(digits), language) + as_year


def _separator(mark: str, language: str) -> list[str]:
    if language in _MARKS:
        return _MARKS[language].get(mark, "").split("|")
    return [word for half in _spelt("1.5", language)[:1] for word in half.split()[1:-1]]


def _groups(token: str, language: str) -> Iterator[tuple[int, int, str]]:
    """Digits one by one or in groups, each run of them whole, and the separators between runs."""
    for run in re.finditer(r"\d+", token):
        first, last = run.span()
        whole = [(first, last, text) for text in _whole(run[0], language)]
        groups = [
            (start, stop, text)
            for start in range(first, last)
            for stop in range(start + 1, min(start + GROUP_DIGITS, last) + 1)
            for text in _whole(token[start:stop], language)[: None if stop == start + 1 else 1]
            if text in (_whole(token[start:stop], language)[0], "oh")
        ]
        for start, stop, text in whole + groups if len(run[0]) <= 4 else groups + whole:
            if stop == last < len(token):
                yield start, stop + 1, text  # the separator is not said
            yield start, stop, text
        if last < len(token):
            yield from ((last, last + 1, text) for text in _separator(token[last], language))


def ways_to_say(token: str, language: str) -> list[tuple[int, int, str]]:
    """The parts of a numeral or a symbol, as text. There are none for anything else."""
    if token in _MARKS.get(language, {}):
        return [(0, 1, text) for text in _separator(token, language)]
    if not (re.fullmatch(NUMERAL, token) and _rules(language)):
        return []
    digits = re.sub(r"\D", "", token)
    if not token[-1].isdigit():
        ordinals = _spelt(int(digits), language, "ORDINAL") if len(digits) <= MOST_DIGITS else []
        return [(0, len(token), text) for text in ordinals]
    in_thousands = re.fullmatch(r"\d{1,3}([.,])\d{3}(\1\d{3})*", token)
    whole = _whole(digits, language) if in_thousands else []
    return [(0, len(token), text) for text in whole] + [p for p in _groups(token, language) if p[2]]
