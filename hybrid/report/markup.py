"""NIST's notation within a transcript: `{ a / b c / @ }` is any one of "a", "b c" and nothing."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from hybrid.errors import HybridError

NOTHING = ""
"""What `@` stands for."""
MAX_NESTING = 50

_MARKUP = re.compile(r"[{}@;*\\]")


@dataclass(frozen=True)
class Alternation:
    choices: list["Wording"]


Wording = list[str | Alternation]


def plain_word(word: str) -> str:
    """As sclite compares it: without a `;tag`, backslashes or a final `*`."""
    if not _MARKUP.search(word):
        return word
    bare = re.split(r"(?<!\\);", word)[0].replace("\\", "")
    return NOTHING if bare == "@" else bare.removesuffix("*") or bare or ";"


class WordingBuilder:
    """Follows the marks that open, divide and close alternations, however a format spells them."""

    def __init__(self) -> None:
        self._open: list[list[Wording]] = [[[]]]

    @property
    def depth(self) -> int:
        return len(self._open) - 1

    def add(self, item: str | Alternation) -> None:
        self._open[-1][-1].append(item)

    def open(self, where: str) -> None:
        if self.depth == MAX_NESTING:
            raise HybridError(f"{where}: alternations may nest at most {MAX_NESTING} deep")
        self._open.append([[]])

    def divide(self, where: str) -> None:
        self._end_choice(where)
        self._open[-1].append([])

    def close(self, where: str) -> None:
        self._end_choice(where)
        self.add(Alternation(self._open.pop()))

    def finish(self, where: str) -> Wording:
        if self.depth:
            raise HybridError(f"{where}: an alternation is opened and never closed")
        return self._open[0][0]

    def _end_choice(self, where: str) -> None:
        if not self.depth:
            raise HybridError(f"{where}: this ends an alternation that was never opened")
        if not self._open[-1][-1]:
            raise HybridError(f"{where}: an alternation has an empty choice; write @ for no word")


def parse_wording(text: str, where: str) -> Wording:
    if not _MARKUP.search(text):
        return [*text.split()]
    builder = WordingBuilder()
    for stretch in re.split("([{}])", text):
        if stretch == "{":
            builder.open(where)
        elif stretch == "}":
            builder.close(where)
        else:
            for number, choice in enumerate(stretch.split("/") if builder.depth else [stretch]):
                if number:
                    builder.divide(where)
                for word in choice.split():
                    builder.add(plain_word(word))
    return builder.finish(where)


def words_in(wording: Wording) -> Iterator[str]:
    """Those of every choice."""
    for item in wording:
        if isinstance(item, Alternation):
            for choice in item.choices:
                yield from words_in(choice)
        elif item != NOTHING:
            yield item


def _in_tie_order(choices: list[Wording]) -> list[Wording]:
    """The first choice wins a tie, and sclite reorders them as it spells out their last words."""
    unsplit = [c for c in choices if isinstance(c[-1], str) and len(c[-1]) <= 1]
    rest = [c for c in choices if c not in unsplit]
    return unsplit + [c for c in rest if len(c) == 1] + [c for c in rest[::-1] if len(c) > 1]


def in_units(wording: Wording, units_of: Callable[[str], list[str]]) -> Wording:
    """The same wording with each word replaced by its characters or its phones."""
    units: Wording = []
    for item in wording:
        if isinstance(item, Alternation):
            choices = _in_tie_order(item.choices)
            units.append(Alternation([in_units(c, units_of) or [NOTHING] for c in choices]))
        else:
            units += [NOTHING] if item == NOTHING else units_of(item)
    return units
