"""Numerals in words."""

from dataclasses import dataclass

BELOW_THIRTY = """cero uno dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce
quince dieciséis diecisiete dieciocho diecinueve veinte veintiuno veintidós veintitrés veinticuatro
veinticinco veintiséis veintisiete veintiocho veintinueve""".split()
TENS = "treinta cuarenta cincuenta sesenta setenta ochenta noventa".split()
HUNDREDS = """ciento doscientos trescientos cuatrocientos quinientos seiscientos setecientos
ochocientos novecientos""".split()


@dataclass(frozen=True)
class Readings:
    """The ways to say a numeral: any chain of parts from its start to its end."""

    parts: tuple[tuple[int, int, tuple[str, ...]], ...]
    """The place where each starts, from 0, the place where it ends, and its words."""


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
