"""The rules of a grammar, and their expansion into an acceptor with epsilons."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from hybrid.errors import HybridError
from hybrid.lang.acceptor import Label, Nfa, Slot, Tag, TooLargeError

MAX_STATES = 300_000
"""Rules that each use the next one twice expand exponentially."""
MOST_MISTAKES = 50
LN2 = math.log(2)


@dataclass(frozen=True)
class Token:
    text: str
    line: int


@dataclass(eq=False)
class Reference:
    name: str
    line: int


@dataclass(eq=False)
class Sequence:
    items: list["Expansion"]


@dataclass(eq=False)
class Choice:
    items: list["Expansion"]
    costs: list[float]


@dataclass(eq=False)
class Repeat:
    """Once or more."""

    item: "Expansion"


Expansion = Token | Reference | Tag | Sequence | Choice | Repeat
NULL, VOID = Sequence([]), Choice([], [])


@dataclass(eq=False)
class Rule:
    name: str
    public: bool
    expansion: Expansion
    path: Path
    line: int

    def references(self) -> Iterator[Reference]:
        pending = [self.expansion]
        while pending:
            match pending.pop():
                case Reference() as reference:
                    yield reference
                case Sequence(items) | Choice(items):
                    pending += reversed(items)
                case Repeat(item):
                    pending.append(item)


Links = dict[Reference, Rule | Slot]
Spell = Callable[[str], list[str]]
_Compound = Rule | Sequence | Choice | Repeat


class Expander:
    """Thompson's construction, from right to left, on a stack of its own so that depth is free.

    Whatever leads to the same state is built once. That shares common endings, and it closes right
    recursion into a loop, since a rule that ends in itself meets itself with the same target.
    """

    def __init__(self, links: Links, spell: Spell, tags: bool) -> None:
        self._links, self._spell, self._tags = links, spell, tags
        self._nfa = Nfa()
        self._states = itertools.count(2)
        self._entries: dict[tuple[Label | _Compound, int], int] = {}
        self._pending: list[tuple[_Compound, int] | None] = []
        """What is yet to be built, with its target. None marks the end of a rule."""
        self._open: dict[Rule, None] = {}
        """The rules being built, outermost first."""
        self._spelled: dict[str, list[str]] = {}
        self._refused: list[tuple[Path, int, str]] = []

    def union(self, rules: list[Rule]) -> Nfa:
        self._nfa.epsilons[0] = [(self._entry(rule, 1), math.log(len(rules))) for rule in rules]
        while self._pending:
            if job := self._pending.pop():
                self._nfa.epsilons[self._entries[job]] = self._build(*job)
            else:
                self._open.popitem()
        if self._refused:
            raise HybridError(*self._faults())
        return self._nfa

    def _faults(self) -> list[str]:
        return [f"{path}:{line}: {why}" for path, line, why in sorted(self._refused)]

    def _entry(self, item: Expansion | Rule | Label, target: int) -> int:
        """The state from which `item` leads to `target`."""
        if isinstance(item, Token):
            for word in reversed(self._words(item)):
                target = self._entry(word, target)
            return target
        if isinstance(item, Reference):
            return self._entry(self._links[item], target)
        if item is NULL or (isinstance(item, Tag) and not self._tags):
            return target
        if (item, target) not in self._entries:
            state = self._entries[item, target] = next(self._states)
            if state > MAX_STATES:
                raise TooLargeError
            if isinstance(item, Label):
                self._nfa.arc[state] = item, target
            else:
                self._pending.append((item, target))
        return self._entries[item, target]

    def _build(self, item: _Compound, target: int) -> list[tuple[int, float]]:
        """The epsilons that leave the entry of `item`."""
        match item:
            case Sequence(items):
                for part in reversed(items):
                    target = self._entry(part, target)
                return [(target, 0.0)]
            case Choice(items, costs):
                return [(self._entry(i, target), c) for i, c in zip(items, costs, strict=True)]
            case Repeat(body):
                end = next(self._states)
                self._nfa.epsilons[end] = [(self._entries[item, target], LN2), (target, LN2)]
                return [(self._entry(body, end), 0.0)]
            case Rule():
                if item in self._open:
                    raise HybridError(
                        f"{item.path}:{item.line}: <{item.name}> refers to itself before its end; "
                        "only right recursion is possible, so move the reference last or use + or *"
                    )
                self._open[item] = None
                self._pending.append(None)
                return [(self._entry(item.expansion, target), 0.0)]

    def _words(self, token: Token) -> list[str]:
        if token.text not in self._spelled:
            try:
                self._spelled[token.text] = self._spell(token.text)
            except HybridError as error:
                self._spelled[token.text] = []
                self._refused.append((next(reversed(self._open)).path, token.line, str(error)))
                if len(self._refused) == MOST_MISTAKES:
                    raise HybridError(*self._faults(), "the rest is not checked") from None
        return self._spelled[token.text]
