"""Text from contact files, made fit to compare and to show."""

import re
from functools import lru_cache

from hybrid.accents import bare, composed

_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]")


def tidy(text: str) -> str:
    """One line, with composed accents and nothing that a terminal would obey."""
    return text and " ".join(_CONTROLS.sub(" ", composed(text)).split())


@lru_cache(maxsize=1 << 16)
def fold(text: str) -> str:
    """Without capitals or accents."""
    return bare(text).lower()


def keywords(label: str) -> list[str]:
    """The folded words of a header or a label, as in `Teléfono_2` or `_$!<HomeFAX>!$_`."""
    return re.findall("[a-z]+", fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", label)))
