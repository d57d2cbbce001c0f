"""Back-off n-gram models, and their ARPA files."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from hybrid.errors import HybridError
from hybrid.problems import Problems
from hybrid.textfile import RESERVED_WORDS, numbered_lines

START, END = "<s>", "</s>"
NEVER = -99.0
HIGHEST_ORDER = 32
MOST_MISTAKES = 50
_MARKS = {mark.upper(): mark for mark in (START, END, "<unk>")}
_FIELD = re.compile(r"[^ \t]+")
"""Toolkits keep other kinds of space inside a word."""

Ngram = tuple[str, ...]
Ngrams = dict[Ngram, tuple[float, float]]
"""Each n-gram's log10 probability and log10 back-off weight."""
Lines = Iterator[tuple[int, str]]


def _entry(line: str, order: int, vocabulary: dict[str, str]) -> tuple[Ngram, tuple[float, float]]:
    """A 1-gram joins `vocabulary`, whose strings the longer n-grams share."""
    fields = _FIELD.findall(line)
    try:
        probability = float(fields[0])
        backoff = float(fields[-1]) if len(fields) == order + 2 else 0.0
        if len(fields) - order not in (1, 2) or not (probability < 1e-3 and backoff < math.inf):
            raise ValueError
        if order == 1 and (word := fields[1]) not in vocabulary:
            if word in RESERVED_WORDS:
                raise HybridError(f'"{word}" is reserved; remove it')
            vocabulary[word] = word
        words = tuple([vocabulary[word] for word in fields[1 : order + 1]])
    except ValueError:
        expected = f"a log probability, {order} word(s) and an optional back-off weight"
        raise HybridError(f"expected {expected}") from None
    except KeyError as error:
        raise HybridError(f'"{error.args[0]}" is not among the 1-grams') from None
    return words, (max(probability, NEVER), max(backoff, NEVER))


def _skip_preamble(path: Path, lines: Lines) -> None:
    for number, line in lines:
        if line == "\\data\\":
            return
        if line.split()[0] in ("iARPA", "qARPA"):
            advice = "convert it with compile-lm --text=yes"
            raise HybridError(f"{path}:{number}: this is a format of IRSTLM's own; {advice}")
    raise HybridError(f"{path}: not an ARPA language model: it has no \\data\\ line")


def _read_sections(path: Path, lines: Lines, problems: Problems) -> Ngrams:
    ngrams: Ngrams = {}
    vocabulary = {mark: mark for mark in (*_MARKS, *_MARKS.values())}
    order = 0
    announced: dict[int, tuple[int, int]] = {}
    found: Counter[int] = Counter()
    for number, line in lines:
        if line == "\\end\\":
            break
        if line[0] == "\\" and (heading := re.fullmatch(r"\\(\d{1,9})-grams:", line)):
            if (order := int(heading[1])) > HIGHEST_ORDER:
                problems.error(f"{path}:{number}", f"the order may be {HIGHEST_ORDER} at most")
                problems.raise_errors()
        elif order:
            found[order] += 1
            try:
                words, weights = _entry(line, order, vocabulary)
                # Composing accents can make two entries into one.
                ngrams[words] = max(weights, ngrams.get(words, weights))
            except HybridError as error:
                problems.error(f"{path}:{number}", str(error))
                if len(problems.errors) == MOST_MISTAKES:
                    raise HybridError(
                        *problems.errors, f"{path}: the rest is not checked"
                    ) from None
        elif size := re.fullmatch(r"ngram\s+(\d{1,9})\s*=\s*(\d{1,18})", line):
            announced[int(size[1])] = number, int(size[2])
    else:
        raise HybridError(
            *problems.errors, f"{path}: the file is cut short: it has no \\end\\ line"
        )
    for n, (number, count) in announced.items():
        if found[n] < count:
            what = f"{count} {n}-grams are announced, but {found[n]} follow"
            problems.error(f"{path}:{number}", what)
    return ngrams


def _with_small_marks(ngrams: Ngrams) -> Ngrams:
    """`<S>` becomes `<s>` and so on, unless the model has both."""
    new = {
        big: small for big, small in _MARKS.items() if (big,) in ngrams and (small,) not in ngrams
    }
    return {tuple(map(new.get, words, words)): v for words, v in ngrams.items()} if new else ngrams


def read_arpa(path: Path) -> Ngrams:
    lines, problems = numbered_lines(path), Problems()
    _skip_preamble(path, lines)
    ngrams = _with_small_marks(_read_sections(path, lines, problems))
    if (END,) not in ngrams:
        problems.error(path, f"{END} is not among the 1-grams, so no sentence could end")
    problems.raise_errors()
    return ngrams


def arpa_lines(ngrams: Ngrams) -> Iterator[str]:
    counts = Counter(map(len, ngrams))
    yield "\\data\\"
    yield from (f"ngram {order}={count}" for order, count in sorted(counts.items()))
    order = 0
    for words in sorted(ngrams, key=lambda words: (len(words), words)):
        if len(words) > order:
            order = len(words)
            yield f"\n\\{order}-grams:"
        probability, backoff = ngrams[words]
        yield f"{probability:.6f}\t{' '.join(words)}" + (f"\t{backoff:.6f}" if backoff else "")
    yield "\n\\end\\"
