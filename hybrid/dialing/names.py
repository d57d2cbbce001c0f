"""The ways in which a caller may say a contact's name."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

from hybrid.dialing import namelists as lists
from hybrid.dialing.contacts import Contact
from hybrid.dialing.spelling import fold
from hybrid.lang.name_lists import ALPHABET
from hybrid.lang.numerals import cardinal

Words = tuple[str, ...]
Parts = list[Words]
"""Given names or surnames, each with its particles: [("maría",), ("del", "carmen")]."""

_TOKEN = re.compile(r"\d+|[^\W\d_]+(?:['’][^\W\d_]+)*\.?|&")
_NICKNAME = re.compile(r'["“«]([^"”»]+)["”»]')
_REMARK = re.compile(r"[(\[][^)\]]*[)\]]?|\s[-–—|/]\s.*")
_COMPANY_TYPE = re.compile(r",? S\.? ?A\.?(?: de C\.? ?V\.?|(?<=\.))$", re.IGNORECASE)


class Rank(IntEnum):
    """Where contacts share a spoken form, the one that it names most fully takes the call."""

    PARTIAL = 0
    BARE = 1
    """The whole name, but for a title, an initial or a remark."""
    WHOLE = 2


@dataclass(frozen=True)
class _Name:
    title: Words
    given: Parts
    surnames: Parts


def spoken_forms(contact: Contact) -> dict[Words, Rank]:
    """All that `contact` answers to.

    >>> [" ".join(form) for form in spoken_forms(Contact("Fco. Pérez Ruiz", ()))]
    ['francisco pérez ruiz', 'francisco pérez', 'francisco']
    """
    forms: dict[Words, Rank] = {}
    for words, rank in _forms(contact):
        if words and rank >= forms.get(words, rank):
            forms[words] = rank
    return {tuple(" ".join(words).split()): rank for words, rank in forms.items()}


def _forms(contact: Contact) -> Iterator[tuple[Words, Rank]]:
    text = _COMPANY_TYPE.sub("", contact.name)
    aliases = [_words(alias, spell=True) for alias in (*contact.aliases, *_NICKNAME.findall(text))]
    yield from ((alias, Rank.WHOLE) for alias in aliases)

    text = _NICKNAME.sub(" ", text)
    written, spelt, core = _words(text), _words(text, spell=True), _REMARK.sub(" ", text)
    if written == spelt or len(_take_title(written)[1]) < 2 or not contact.is_person:
        yield spelt, Rank.WHOLE  # Only the letter tells "Ana P." from "Ana M."
    else:
        yield written, Rank.BARE
    if not contact.is_person or _is_description(written):
        yield _words(core), Rank.PARTIAL
        return

    name = _from_fields(contact) if contact.surnames else _split(core)
    full = _join(name.given + name.surnames)
    if len(name.title + full) == len(spelt) and set(name.title + full) == set(spelt):
        yield name.title + full, Rank.WHOLE  # It was only written surnames first.
    if full:
        title = name.title or _take_title(written)[0] or _take_title(_words(contact.title))[0]
        yield from _short_forms(name, aliases)
        yield from _qualified_forms(name, title, _words(contact.department, spell=True))


def _short_forms(name: _Name, aliases: list[Words]) -> Iterator[tuple[Words, Rank]]:
    first, given, surname = _join(name.given[:1]), _join(name.given), _join(name.surnames[:1])
    forms = [given + surname, first + surname, given, first] if given else []
    if name.given[1:]:
        second = name.given[1][-1:]
        forms += [second + surname] if surname else []
        if fold(first[0]) == "maria" and _is_given(second):  # Most Marías go by their other name.
            forms.append(second)
    if surname:
        forms += [alias + surname for alias in aliases if alias and surname[-1] not in alias]
    return ((words, Rank.PARTIAL) for words in forms)


def _qualified_forms(name: _Name, title: Words, department: Words) -> Iterator[tuple[Words, Rank]]:
    """The full name, and it or a part of it after a title or before a department."""
    given, surname = _join(name.given), _join(name.surnames[:1])
    full = given + _join(name.surnames)
    rank = Rank.BARE if len(name.given + name.surnames) > 1 else Rank.PARTIAL
    yield full, rank
    if title:
        # "Lic." hides the sex, so both are offered unless the name is plainly a man's.
        feminine = tuple(lists.FEMININE.get(word, word) for word in title)
        is_man = given and fold(given[0]) in lists.MEN
        for said in dict.fromkeys([title] if is_man else [title, feminine]):
            yield said + full, rank
            for words in filter(None, (given + surname, surname, given)):
                yield said + words, Rank.PARTIAL
    if department:
        yield (*full, "de", *department), rank
        for words in filter(None, (given + surname, given)):
            yield (*words, "de", *department), Rank.PARTIAL


def _from_fields(contact: Contact) -> _Name:
    given, middle, surnames = (
        _words(_REMARK.sub(" ", _NICKNAME.sub(" ", text)))
        for text in (contact.given, contact.middle, contact.surnames)
    )
    title, words = _take_title(given + middle + surnames)
    parts = _parts(words)
    count = max(len(parts) - len(_parts(surnames)), 0)
    # Phones file "Juan Pérez García" under García, with Pérez for a middle name.
    if count > 1 and len(parts) - count == 1 and _is_surname(parts[count - 1]):
        count -= 1
    return _Name(title, parts[:count], parts[count:])


def _split(text: str) -> _Name:
    """One given name, then any others that are commonly so, then surnames."""
    before, _, after = text.partition(",")
    title, words = _take_title(_words(before))
    parts = _parts(words)
    if after and parts:
        late_title, late_words = _take_title(_words(after))
        late, title = _parts(late_words), title or late_title
        # "Pérez, Juan" is inverted, but "Juan Pérez, plomero" is not.
        if late and (_is_given(late[0]) or not _is_given(parts[0])):
            return _Name(title, late, parts)
    if parts and _is_surname(parts[0]):
        for count in (1, 2):
            if parts[count:] and _is_given(parts[count]):  # PEREZ GARCIA JUAN
                return _Name(title, parts[count:], parts[:count])
        if title:
            return _Name(title, [], parts)
    count = 2 if len(parts) > 3 and len(parts[1]) == 1 and not _is_surname(parts[1]) else 1
    while count < len(parts) and _is_given(parts[count]):
        count += 1
    return _Name(title, parts[:count], parts[count:])


def _is_description(words: Words) -> bool:
    """Whoever asks for "casa" or "mamá" does not mean "Casa Lupe" or "Mamá de Juan"."""
    first = fold(words[0]) if words else ""
    return first in lists.PLACES or (first in lists.RELATIVES and words[1:2] in [("de",), ("del",)])


def _is_given(part: Words) -> bool:
    return fold(part[-1]) in lists.GIVEN_NAMES


def _is_surname(part: Words) -> bool:
    word = fold(part[-1])
    return word in lists.SURNAMES or (word.endswith("ez") and word != "inez")


def _take_title(words: Words) -> tuple[Words, Words]:
    count = 0
    while count < len(words) and fold(words[count]) in lists.SPOKEN_TITLES:
        count += 1
    return words[:count], words[count:]


def _parts(words: Words) -> Parts:
    parts: Parts = []
    start = 0
    for end, word in enumerate(words, 1):
        if word not in lists.PARTICLES or end == len(words):
            parts.append(words[start:end])
            start = end
    return parts


def _join(parts: Parts) -> Words:
    return sum(parts, ())


@lru_cache(maxsize=256)
def _words(text: str, *, spell: bool = False) -> Words:
    """`text` as it is said. Initials are dropped, unless they are to be spelt.

    A number or an acronym stays one item, spaces and all, so that no short form cuts it in two.
    """
    tokens = _tokens(text)
    words: Words = ()
    for index, token in enumerate(tokens):
        # As in "Atención a Clientes"; among small letters, a capital A is an initial.
        links = token in ("y", "Y", "a", "e", "o") or (token in ("A", "E") and text.isupper())
        if links and 0 < index < len(tokens) - 1:
            words += (token.lower(),)
        elif token.lower() == "ma" and len(tokens) == 1:  # Alone, she is somebody's mother.
            words += ("ma",)
        elif spell or len(token.rstrip(".")) > 1 or not token[0].isalpha():
            words += _said(token.lower().rstrip("."))
    return words


@lru_cache(maxsize=256)
def _tokens(text: str) -> list[str]:
    if not text.isascii():  # Symbols go first, or ™ would turn into letters.
        text = "".join(" " if unicodedata.category(c) == "So" or c == "ℹ" else c for c in text)
        text = unicodedata.normalize("NFKC", text.replace("´", "'"))
    tokens = _TOKEN.findall(text.replace("C.P.", "CP.").replace("M.a ", "Ma. "))
    # A contact named "911" must not take the calls meant for that number.
    return tokens if any(token[0].isalpha() for token in tokens) else []


@lru_cache(maxsize=1 << 16)
def _said(word: str) -> Words:
    plain = fold(word)
    if word == "&":
        return ("y",)
    if word.isdecimal():
        if len(word) > 4:  # A telephone number, saved in the name as well.
            return ()
        numbers = [word] if len(word) < 4 and word[0] != "0" else list(word)
        return (" ".join(cardinal(int(number)) for number in numbers),)
    if expanded := lists.TITLES.get(plain) or lists.ABBREVIATIONS.get(plain):
        return (expanded,)
    if word not in lists.PARTICLES and re.fullmatch("[b-df-hj-np-tv-xz]+|[a-z]", plain):
        return (" ".join(ALPHABET[letter] for letter in plain),)
    return (word,)
