"""Times in the cells of a spreadsheet."""

import re

from hybrid.corpus.headings import MILLISECONDS
from hybrid.corpus.names import plain_words
from hybrid.errors import HybridError

WHOLE_MINUTES = re.compile(r"\d+:\d\d:00")

_CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):(\d\d?(?:[.,]\d+)?)")
_NUMBER = re.compile(r"(?:\d{1,12}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]\d\d?)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,\s])\d{3}(?:\1\d{3})*((?!\1)[.,]\d+)?")
"""With a mark between the thousands."""


def seconds(cell: str, heading: str) -> float:
    """From 83.5, 83,5, 1:23.5 or 00:01:23,500, or from 83500 if the heading says milliseconds."""
    if clock := _CLOCK.fullmatch(cell):
        hours, minutes, last = (float(part.replace(",", ".")) for part in clock.groups("0"))
        return round(3600 * hours + 60 * minutes + last, 6)
    per_second = 1000 if MILLISECONDS.intersection(plain_words(heading)) else 1
    number = cell.removesuffix("s").strip()
    grouped = _GROUPED.fullmatch(number)
    if grouped and not _NUMBER.fullmatch(number):
        number = number.replace(grouped[1], "")
    elif grouped and per_second > 1:
        raise HybridError(f'"{cell}" under "{heading}" may or may not be thousands; drop the mark')
    if not _NUMBER.fullmatch(number):
        raise HybridError(f'"{cell}" under "{heading}" is no time; write seconds, as in 83.5')
    return float(number.replace(",", ".")) / per_second
