"""The `score` command."""

from argparse import Namespace
from collections.abc import Callable
from functools import cache
from pathlib import Path

from hybrid.console import warn
from hybrid.errors import HybridError, some
from hybrid.problems import Problems
from hybrid.report import units
from hybrid.report.edits import Edits, edits_between, total
from hybrid.report.markup import Wording, in_units, words_in
from hybrid.report.scored_files import read_pairs

Pairs = list[tuple[Wording, Wording]]


def _rate(name: str, errors: int, out_of: int) -> str:
    return f"{name} {100 * errors / max(out_of, 1):.2f}% ({errors} of {out_of})"


def _kinds(unit: str, edits: Edits) -> str:
    return (
        f"{unit}: {edits.substitutions} substituted, {edits.deletions} deleted, "
        f"{edits.insertions} inserted"
    )


def _print_rate(name: str, unit: str, pairs: Pairs, split: Callable[[str], list[str]]) -> None:
    split = cache(split)
    edits = total(edits_between(in_units(a, split), in_units(b, split)) for a, b in pairs)
    print(_rate(name, edits.errors, edits.said), _kinds(unit, edits), sep="\n")


def _pronouncer(path: Path, words: set[str], problems: Problems) -> Callable[[str], list[str]]:
    from hybrid.lang.lexicon import Lexicon, read_lexicon

    # Words are scored in lower case, whose own entries sort last and so win.
    lexicon = Lexicon({w.lower(): said for w, said in sorted(read_lexicon(path).words.items())})
    if unknown := sorted(words - lexicon.words.keys()):
        if len(unknown) == len(words):
            raise HybridError(f"{path}: none of the words is in this lexicon: {some(unknown)}")
        problems.warn(path, f"each counts as one phone, for want of an entry: {some(unknown)}")
    return lambda word: units.phones([word], lexicon)


def score(arguments: Namespace) -> None:
    if arguments.per != bool(arguments.lexicon):
        raise HybridError("the phone error rate needs both --per and --lexicon FILE")
    problems = Problems()
    pairs = read_pairs(arguments.reference, arguments.hypothesis, problems)
    words = {word for said, _ in pairs for word in words_in(said)}
    if not words:
        raise HybridError(f"{arguments.reference}: there are no words to score against")
    if optional := sorted(word for word in words if word[0] + word[-1] == "()"):
        advice = f"write {{ {optional[0][1:-1]} / @ }} in trn or STM to make one optional"
        problems.warn(arguments.reference, f"{some(optional)} scored as typed; {advice}")
    rates = [("CER", "characters", lambda word: units.characters([word]))] if arguments.cer else []
    if arguments.per:
        words.update(word for _, heard in pairs for word in words_in(heard))
        rates.append(("PER", "phones", _pronouncer(arguments.lexicon, words, problems)))
    for warning in problems.warnings:
        warn(warning)
    each = [edits_between(*pair) for pair in pairs]
    edits = total(each)
    print(_rate("WER", edits.errors, edits.said))
    print(_rate("SER", sum(one.errors > 0 for one in each), len(each)))
    print(_kinds("words", edits))
    for name, unit, split in rates:
        _print_rate(name, unit, pairs, split)
