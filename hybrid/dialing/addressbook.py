"""Reads a file of contacts, whatever its format, and accounts for all that it leaves out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from hybrid.dialing.cells import KIND_WORDS, distinct
from hybrid.dialing.contacts import Contact
from hybrid.dialing.sheets import read_rows
from hybrid.dialing.spelling import fold, keywords
from hybrid.errors import HybridError, some
from hybrid.textfile import read_text


@dataclass(frozen=True)
class Skipped:
    """A contact, a number or a column that will not be dialled."""

    file: Path
    line: int
    who: str
    why: str

    def __str__(self) -> str:
        return ": ".join(filter(None, (f"{self.file}:{self.line}", self.who, self.why)))


@dataclass(frozen=True)
class AddressBook:
    contacts: tuple[Contact, ...]
    skipped: tuple[Skipped, ...]


def read_contacts(path: Path | str) -> AddressBook:
    """The contacts of a vCard or CSV file. The format is told by the text, not the file's name."""
    path = Path(path)
    text = read_text(path)
    if not text.strip():
        raise HybridError(f"{path}: the file is empty")
    if re.search(r"^BEGIN:VCARD", text[:4096], re.IGNORECASE | re.MULTILINE):
        from hybrid.dialing.vcard import read_cards  # Importing vobject outlasts reading a sheet.

        entries = read_cards(text)
    else:
        entries = read_rows(path, text)

    contacts, skipped = [], []
    for entry in entries:
        contact, problems = entry.contact, entry.problems
        if contact.name and contact.phones:
            contacts.append(contact)
        elif contact.phones:
            problems += (f"{contact.phones[0].dial_string} has no name",)
        elif not problems:
            problems = ("there is no number to dial",)
        skipped += [Skipped(path, contact.line, contact.name, why) for why in problems]
    if not contacts:
        causes = some((f"\n{skip}" for skip in skipped), shown=5).replace(", \n", "\n")
        raise HybridError(f"{path}: no contact has both a name and a number to dial{causes}")
    return AddressBook(_merged(_by_place(contacts)), tuple(skipped))


def _by_place(contacts: list[Contact]) -> list[Contact]:
    """Makes one person of "Mamá", "Mamá Casa" and "Mamá (trabajo)", so that "a su casa" works."""
    families: dict[tuple[str, ...], list[tuple[Contact, str]]] = {}
    for contact in contacts:
        words = keywords(contact.name.lower())
        place = words.pop() if words[1:] and words[-1] in KIND_WORDS else ""
        families.setdefault(tuple(words), []).append((contact, place))
    gone, merged = set(), {}
    for family in families.values():
        plain = [contact for contact, place in family if not place]
        if len(family) == 1 or len(plain) > 1:
            continue
        head = plain[0] if plain else family[0][0]
        name = head.name if plain else re.sub(r"[\s(\[-]+\w+\W*$", "", head.name)
        phones = [replace(p, kind=KIND_WORDS[at]) for c, at in family if at for p in c.phones]
        own = head if plain else Contact(name, (), line=head.line)
        gone |= {id(contact) for contact, _ in family}
        merged[id(head)] = replace(own, phones=distinct([*own.phones, *phones]))
    return [merged.get(id(c), c) for c in contacts if id(c) in merged or id(c) not in gone]


def _merged(contacts: Iterable[Contact]) -> tuple[Contact, ...]:
    """Each person once. Namesakes with different numbers may be two people, and stay apart."""
    kept: list[Contact] = []
    places: dict[str, list[int]] = {}
    for contact in contacts:
        namesakes = places.setdefault(fold(contact.name), [])
        for place in namesakes:
            if _same_person(first := kept[place], contact):
                kept[place] = replace(
                    first if first.surnames or not contact.surnames else contact,
                    phones=distinct(first.phones + contact.phones),
                    aliases=tuple(dict.fromkeys(first.aliases + contact.aliases)),
                    title=first.title or contact.title,
                    department=first.department or contact.department,
                )
                break
        else:
            namesakes.append(len(kept))
            kept.append(contact)
    return tuple(kept)


def _same_person(one: Contact, other: Contact) -> bool:
    ours, theirs = ({phone.dial_string for phone in contact.phones} for contact in (one, other))
    departments = {fold(one.department), fold(other.department)} - {""}
    return (ours <= theirs or theirs <= ours) and len(departments) < 2
