"""Kaldi's decision tree: one for all phones and states, where we have one for each."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hybrid.errors import HybridError
from hybrid.hmm.tree import CENTRE, LEFT, RIGHT
from hybrid.kaldi.stream import Stream, opened

PDF_CLASS = -1


@dataclass(frozen=True)
class Question:
    about: int
    """LEFT, CENTRE, RIGHT or PDF_CLASS."""
    yes_values: frozenset[int]
    no: "Node"
    yes: "Node"


Node = Question | int | None
"""A leaf is a pdf. None is for what cannot occur."""


def _table(about: int, entries: list[Node], first: int = 0) -> Node:
    """A choice among many, as questions that halve it."""
    if len(entries) < 2:
        return entries[0] if entries else None
    half = len(entries) // 2
    upper, lower = _table(about, entries[half:], first + half), _table(about, entries[:half], first)
    return Question(about, frozenset(range(first, first + half)), upper, lower)


def _node(stream: Stream, places: dict[int, int]) -> Node:
    if (kind := stream.token()) == "NULL":
        return None
    if kind == "CE":
        return stream.integer()
    about = places[stream.integer()]
    if kind == "TE":
        size = stream.integer()
        stream.expect("(")
        entries = [_node(stream, places) for _ in range(size)]
        stream.expect(")")
        return _table(about, entries)
    values = frozenset(stream.integers())
    stream.expect("{")
    yes, no = _node(stream, places), _node(stream, places)
    stream.expect("}")
    return Question(about, values, no, yes)


def read_tree(path: Path) -> Node:
    with opened(path, "a Kaldi decision tree") as stream:
        stream.expect("ContextDependency")
        width, centre = stream.integer(), stream.integer()
        if centre > 1 or width - centre > 2:
            raise HybridError(f"{path}: its context is {width} phones wide; triphones are the most")
        stream.expect("ToPdf")
        places = {centre + place - CENTRE: place for place in (LEFT, CENTRE, RIGHT)}
        return _node(stream, places | {-1: PDF_CLASS})


def narrowed(node: Node, possible: dict[int, frozenset[int]]) -> Node:
    """Without the questions that have one answer, given the values `possible` for some things."""
    if not isinstance(node, Question):
        return node
    if (values := possible.get(node.about)) is not None:
        if values <= node.yes_values:
            return narrowed(node.yes, possible)
        if values.isdisjoint(node.yes_values):
            return narrowed(node.no, possible)
    no, yes = narrowed(node.no, possible), narrowed(node.yes, possible)
    if no is None or yes is None:
        return yes if no is None else no
    return Question(node.about, node.yes_values, no, yes)


def leaves(node: Node) -> Iterator[int]:
    if isinstance(node, Question):
        yield from leaves(node.no)
        yield from leaves(node.yes)
    elif node is not None:
        yield node
