"""Grammars in the JSpeech Grammar Format 1.0."""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import lark

from hybrid.accents import composed
from hybrid.errors import HybridError, did_you_mean
from hybrid.lang import rules
from hybrid.lang.acceptor import Acceptor, Slot, Tag, TooLargeError, determinize, minimize
from hybrid.lang.rules import LN2, NULL, VOID, Choice, Expansion, Reference, Repeat, Rule, Sequence
from hybrid.textfile import read_text

MOST_MEGABYTES = 4
DEEPEST = 10_000

_SYNTAX = r"""
start: _HEADER? ("grammar" WORD ";" | "import" RULE ";" | rule)*
rule: [PUBLIC] RULE "=" choice ";"
choice: [WEIGHT] sequence ("|" [WEIGHT] sequence)*
?sequence: item+
?item: WORD -> word | QUOTED -> quoted | RULE -> reference | "(" choice ")"
    | "[" choice "]" -> optional | item "*" -> star | item "+" -> plus | item TAG -> tagged
_HEADER: /#JSGF[^;\n]*;?/i
PUBLIC: "public"
RULE: /<[^<>\s]+>/
WORD: /[^\s\x00-\x1f;=|*+<>()\[\]{}"\/]+/
QUOTED: /"(\\.|[^"\\\n])*"/
TAG: /\{(\\.|[^}\\])*\}/s
WEIGHT: /\/[^\/*\n][^\/\n]*\//
%ignore /\s+|\/\/[^\n]*|\/\*.*?\*\//s
"""
_PLAIN = str.maketrans("“”„«»‘’\xa0\u202f", '"""""' + "''  ", "\u200b\xad")
_EXPECTED = {
    "WORD": "a word", "RULE": "a <rule>", "EQUAL": '"="', "VBAR": '"|"',
    "RPAR": '")"', "RSQB": '"]"', "SEMICOLON": '";"',
}  # fmt: skip
_HINTS = {
    "=": 'is a ";" missing before this rule?',
    '"': "close the quotation on the same line",
    "{": 'a tag follows a word or a group, and ends with "}"',
    "<": "a rule's name stands between < and >, without spaces",
    "/": 'a /weight/ starts an alternative, and a /* comment ends with "*/"',
    "#": "a comment starts with //",
}
_SPECIAL: dict[str, Expansion] = {"<NULL>": NULL, "<VOID>": VOID}


def _unescape(delimited: str) -> str:
    return re.sub(r'\\([\\"{}])', r"\1", delimited[1:-1]).strip()


def _reference(name: Any) -> Reference:
    return Reference(name[1:-1], name.line)


def _weight(token: Any) -> float:
    number = re.fullmatch(r"/\s*((\d+\.?\d*|\.\d+)(e[-+]?\d\d?)?)[fd]?\s*/", token, re.IGNORECASE)
    if not number:
        raise HybridError(f"{token.line}: expected a weight such as /5/ or /0.2/, found {token}")
    return float(number[1])


def _choice(parts: list[Any]) -> Expansion:
    items, given = parts[1::2], [weight for weight in parts[::2] if weight]
    weights = [_weight(token) for token in given] or [1.0] * len(items)
    if len(weights) < len(items):
        raise HybridError(f"{given[0].line}: give a weight to every alternative here, or to none")
    if not (total := sum(weights)):
        raise HybridError(f"{given[0].line}: at least one of these weights must be above zero")
    kept = [item for item, weight in zip(items, weights, strict=True) if weight]
    return Choice(kept, [math.log(total / w) for w in weights if w]) if kept[1:] else kept[0]


class _Actions(lark.Transformer[Any, Any]):
    """What each production of the syntax makes of its parts."""

    start = rule = list
    choice = staticmethod(_choice)
    sequence = staticmethod(Sequence)
    word = staticmethod(lambda p: rules.Token(str(p[0]), p[0].line))
    quoted = staticmethod(lambda p: rules.Token(_unescape(p[0]), p[0].line))
    reference = staticmethod(lambda p: _SPECIAL.get(p[0]) or _reference(p[0]))
    optional = staticmethod(lambda p: Choice([p[0], NULL], [LN2, LN2]))
    star = staticmethod(lambda p: Choice([Repeat(p[0]), NULL], [LN2, LN2]))
    plus = staticmethod(lambda p: Repeat(p[0]))
    tagged = staticmethod(lambda p: Sequence([p[0], Tag(_unescape(p[1]))]))


class _DepthLimit(lark.lark.PostLex):
    def process(self, stream: Iterator[lark.Token]) -> Iterator[lark.Token]:
        depth = 0
        for token in stream:
            if (depth := depth + (token in ("(", "[")) - (token in (")", "]"))) > DEEPEST:
                raise HybridError(f"{token.line}: groups may be nested {DEEPEST} deep at most")
            yield token


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_SYNTAX, parser="lalr", transformer=_Actions(), postlex=_DepthLimit())


def _explain(error: Any, text: str) -> str:
    """A syntax error in plain words."""
    accepted = error.interactive_parser.accepts()
    expected = [words for name, words in _EXPECTED.items() if name in accepted]
    ended = isinstance(error, lark.UnexpectedToken) and error.token.type == "$END"
    found = "the end of the file" if ended else repr(text[error.pos_in_stream :].split()[0][:30])
    hint = f"; {_HINTS[found[1]]}" if found[1] in _HINTS else ""
    return f"{error.line}: expected {' or '.join(expected)}, found {found}{hint}"


@dataclass
class _Grammar:
    path: Path
    name: str
    rules: dict[str, Rule] = field(default_factory=dict)
    imports: list[Reference] = field(default_factory=list)


def _parse(path: Path) -> _Grammar:
    text = composed(read_text(path, MOST_MEGABYTES).translate(_PLAIN))
    try:
        statements: Any = _parser().parse(text)
    except lark.UnexpectedInput as error:
        raise HybridError(f"{path}:{_explain(error, text)}") from None
    except HybridError as error:
        raise HybridError(f"{path}:{error}") from None
    grammar = _Grammar(path, path.stem)
    for statement in statements:
        match statement:
            case lark.Token(type="WORD"):
                grammar.name = str(statement)
            case lark.Token(type="RULE"):
                grammar.imports.append(_reference(statement))
            case [public, name, expansion]:
                rule = Rule(name[1:-1], bool(public), expansion, path, name.line)
                if name in _SPECIAL or grammar.rules.setdefault(rule.name, rule) is not rule:
                    raise HybridError(f"{path}:{rule.line}: {name} is already defined")
    return grammar


class _Linker:
    """Finds what each reference stands for, reading other grammars as they are named."""

    def __init__(self, main: _Grammar, slots: Collection[str]) -> None:
        self._grammars, self._slots = [main], slots

    def links(self) -> rules.Links:
        links: rules.Links = {}
        for grammar in self._grammars:
            scope = self._scope(grammar)
            for rule in grammar.rules.values():
                links |= {ref: self._resolve(ref, grammar, scope) for ref in rule.references()}
        return links

    def _scope(self, grammar: _Grammar) -> dict[str, set[Rule]]:
        """The rules that each unqualified name could mean. Local ones hide imported ones."""
        scope: dict[str, set[Rule]] = {}
        for reference in grammar.imports:
            for rule in self._qualified(reference, grammar):
                scope.setdefault(rule.name, set()).add(rule)
        return scope | {name: {rule} for name, rule in grammar.rules.items()}

    def _resolve(
        self, reference: Reference, grammar: _Grammar, scope: dict[str, set[Rule]]
    ) -> Rule | Slot:
        name, where = reference.name, f"{grammar.path}:{reference.line}"
        if name in scope:
            rule, *others = scope[name]
            if others:
                choices = sorted(f"<{rule.path.stem}.{name}>" for rule in scope[name])
                raise HybridError(f"{where}: <{name}> is ambiguous; write {' or '.join(choices)}")
            return rule
        if name in self._slots:
            return Slot(name)
        if "." in name and not name.endswith("*"):
            return self._qualified(reference, grammar)[0]
        hint = did_you_mean(name, [*scope, *self._slots, "NULL", "VOID"])
        raise HybridError(f"{where}: <{name}> is not defined{hint}")

    def _qualified(self, reference: Reference, grammar: _Grammar) -> list[Rule]:
        """The rule `<other.rule>`, or the rules `<other.*>`."""
        where = f"{grammar.path}:{reference.line}"
        owner, _, name = reference.name.rpartition(".")
        if not owner:
            raise HybridError(f"{where}: expected <{name}.*> or <{name}.rule> after import")
        other = self._find(owner, grammar, where)
        visible = {n: rule for n, rule in other.rules.items() if rule.public or other is grammar}
        if name == "*":
            return list(visible.values())
        if name not in visible:
            hint = did_you_mean(name, visible)
            raise HybridError(f"{where}: {other.path.name} has no public rule <{name}>{hint}")
        return [visible[name]]

    def _find(self, name: str, grammar: _Grammar, where: str) -> _Grammar:
        if f".{grammar.name}".endswith(f".{name}"):
            return grammar
        folder, short = grammar.path.parent, name.rpartition(".")[2]
        for path in (folder / f"{short}{s}" for s in (grammar.path.suffix, ".gram", ".jsgf")):
            if known := [other for other in self._grammars if other.path == path]:
                return known[0]
            if path.is_file():
                self._grammars.append(_parse(path))
                return self._grammars[-1]
        raise HybridError(f"{where}: there is no {short}.gram or {short}.jsgf in {folder}")


def read_jsgf(
    path: Path, slots: Collection[str] = (), spell: rules.Spell = str.split, *, tags: bool = False
) -> Acceptor:
    """The union of the public rules, each as likely as another.

    A reference to one of `slots` becomes a `Slot`, unless a rule has that name. `spell` gives the
    words of a token, or raises a `HybridError` that says why it cannot. Tags are kept with `tags`.
    """
    grammar = _parse(path)
    links = _Linker(grammar, slots).links()
    public = [rule for rule in grammar.rules.values() if rule.public]
    if not public:
        raise HybridError(f'{path}: no rule is public; write "public" before the one to listen for')
    try:
        acceptor = minimize(determinize(rules.Expander(links, spell, tags).union(public)))
    except TooLargeError:
        raise HybridError(
            f"{path}: the grammar is too large to compile; look for a repeat that overlaps with "
            "what follows it, or for long lists and nested rules that are used many times"
        ) from None
    if not acceptor.final:
        raise HybridError(f"{path}: no sentence can end; look for <VOID> or endless recursion")
    return acceptor
