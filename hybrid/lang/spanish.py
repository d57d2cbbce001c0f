"""Spanish spelling to phones, as spoken in Latin America: with seseo and yeísmo."""

import re

from hybrid.accents import composed

PHONES = tuple("a b ch d e f g i k l m n ny o p r rr s sh t u x y".split())

_RULES = [
    # The first rule that matches wins. Plain letters that no rule covers stand for themselves.
    ("t?ch", "ch"),
    ("(?<!de)sh", "sh"),
    ("n(?=[bmpv])", "m"),
    ("ph", "f"),
    ("^hi(?=[aeou])", "y"),
    ("h", ""),
    ("ll(?=[aeiouy])", "y"),
    ("y(?=[aeiou])", "y"),
    ("y", "i"),
    ("ñ", "ny"),
    ("qu(?=[eiy])|c?k|q", "k"),
    ("c(?=[eiy])|z", "s"),
    ("c", "k"),
    ("gu(?=[ei])", "g"),
    ("g(?=[ei])|j", "x"),
    ("rr+|^r|(?<=[lns])r", "rr"),
    ("(?:(?<=^me)|(?<=^oa))x(?=ic|iq|ac|aq)|^x(?=imen|avier|alap)", "x"),
    ("^x|^ps", "s"),
    ("x", "k s"),
    ("v", "b"),
    ("w|ü", "u"),
    *((letter, letter) for letter in "abdefgiklmnoprstu"),
]
_PATTERN = re.compile("|".join(f"({spelling})" for spelling, _ in _RULES))
_UNACCENTED = str.maketrans("áéíóúàèìòùâêîôûïëöäç", "aeiouaeiouaeiouieoas", "'’-")


def pronounce(word: str) -> tuple[str, ...] | None:
    """The phones of `word`, or None if it is not spelt in Spanish letters.

    >>> pronounce("Guillermo")
    ('g', 'i', 'y', 'e', 'r', 'm', 'o')
    """
    letters = composed(word).lower().translate(_UNACCENTED)
    if not re.fullmatch("[a-zñü]+", letters):
        return None
    phones: list[str] = []
    for match in _PATTERN.finditer(letters):
        for phone in _RULES[(match.lastindex or 0) - 1][1].split():
            if phone in "aeiou" or phones[-1:] != [phone]:
                phones.append(phone)
    return tuple(phones) or None
