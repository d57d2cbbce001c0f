"""Accents, which people and file systems write as they please."""

import re
import unicodedata

_ACCENTS = re.compile("[\u0300-\u036f]")


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def bare(text: str) -> str:
    """As typed on a keyboard that has no accents, and no ñ."""
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
