"""Who is meant by each thing that a caller may say."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

from hybrid.dialing.contacts import Contact
from hybrid.dialing.names import Rank, Words, spoken_forms
from hybrid.lang.lexicon import Pronunciations

Sound = str
"""A sequence of phones, with one character for each."""


@dataclass(frozen=True)
class Form:
    contacts: tuple[Contact, ...]
    """More than one is a tie, which only the caller can settle."""
    whole: bool
    """Whether it is their whole name or an alias, and not just a part."""
    may_go_on: bool
    """Whether another name begins with these sounds."""


class Directory:
    """Spoken forms, resolved by sound: no recogniser can tell Jiménez from Giménez."""

    def __init__(
        self, contacts: Iterable[Contact], pronounce: Callable[[str], Pronunciations]
    ) -> None:
        self.contacts = tuple(contacts)
        symbols: dict[str, str] = {}

        @cache
        def likeliest(word: str) -> Sound:
            phones = next(iter(pronounce(word)), ())
            return "".join(symbols.setdefault(phone, chr(len(symbols))) for phone in phones)

        sounds: dict[Words, Sound] = {}
        beginnings: set[Sound] = set()
        self._claims: dict[Sound, dict[int, Rank]] = defaultdict(dict)
        for index, contact in enumerate(self.contacts):
            for words, rank in spoken_forms(contact).items():
                if all(said := list(map(likeliest, words))):
                    *parts, sound = accumulate(said)
                    sounds[words] = sound
                    beginnings.update(parts)
                    claims = self._claims[sound]
                    claims[index] = max(rank, claims.get(index, rank))

        resolved = {s: self._resolve(claims, s in beginnings) for s, claims in self._claims.items()}
        self.forms: dict[Words, Form] = {words: resolved[sound] for words, sound in sounds.items()}
        sayable = {index for claims in self._claims.values() for index in claims}
        self.unsayable = tuple(c for index, c in enumerate(self.contacts) if index not in sayable)

    def _resolve(self, claims: dict[int, Rank], may_go_on: bool) -> Form:
        best = max(claims.values())
        winners = [self.contacts[index] for index, rank in claims.items() if rank == best]
        return Form(tuple(winners), best > Rank.PARTIAL, may_go_on)

    def sound_alikes(self) -> list[tuple[Contact, ...]]:
        """Groups of contacts whose whole names or aliases are at most one phone apart.

        Such names agree on both sides of a gap that hides one phone or none. Filing each name
        under all its gaps finds them without comparing every pair.
        """
        gaps: dict[tuple[Sound, Sound], set[int]] = defaultdict(set)
        for sound, claims in self._claims.items():
            if owners := [index for index, rank in claims.items() if rank > Rank.PARTIAL]:
                for at in range(len(sound) + 1):
                    gaps[sound[:at], sound[at:]].update(owners)
                    gaps[sound[:at], sound[at + 1 :]].update(owners)
        groups = {frozenset(group) for group in gaps.values() if len(group) > 1}
        groups_of = defaultdict(list)
        for group in groups:
            for index in group:
                groups_of[index].append(group)
        largest = (g for g in groups if not any(g < other for other in groups_of[min(g)]))
        return [tuple(self.contacts[i] for i in group) for group in sorted(map(sorted, largest))]
