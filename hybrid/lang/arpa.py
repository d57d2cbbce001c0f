"""Back-off n-gram models, and their ARPA files."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from hybrid.errors import HybridError
from hybrid.textfile import numbered_lines

START, END = "<s>", "</s>"
NEVER = -99.0

Ngrams = dict[tuple[str, ...], tuple[float, float]]
"""Each n-gram's log10 probability and log10 back-off weight."""


def _entry(fields: list[str], order: int) -> tuple[tuple[str, ...], tuple[float, float]]:
    probability = float(fields[0])
    backoff = float(fields[-1]) if len(fields) == order + 2 else 0.0
    if len(fields) - order not in (1, 2) or not (probability < 1e-3 and backoff < math.inf):
        raise ValueError
    return tuple(fields[1 : order + 1]), (max(probability, NEVER), max(backoff, NEVER))


def read_arpa(path: Path) -> Ngrams:
    lines = numbered_lines(path)
    if not any(line == "\\data\\" for _, line in lines):
        raise HybridError(f"{path}: not an ARPA language model: it has no \\data\\ line")
    ngrams: Ngrams = {}
    order = 0
    announced: dict[int, tuple[int, int]] = {}
    found: Counter[int] = Counter()
    for number, line in lines:
        if line == "\\end\\":
            break
        if line[0] == "\\" and (heading := re.fullmatch(r"\\(\d+)-grams:", line)):
            order = int(heading[1])
        elif order:
            try:
                words, weights = _entry(line.split(), order)
            except ValueError:
                expected = f"a log probability, {order} word(s) and an optional back-off weight"
                raise HybridError(f"{path}:{number}: expected {expected}") from None
            ngrams[words] = weights
            found[order] += 1
        elif size := re.fullmatch(r"ngram\s+(\d+)\s*=\s*(\d+)", line):
            announced[int(size[1])] = number, int(size[2])
    else:
        raise HybridError(f"{path}: the file is cut short: it has no \\end\\ line")
    for n, (number, count) in announced.items():
        if found[n] < count:
            raise HybridError(
                f"{path}:{number}: {count} {n}-grams are announced, but {found[n]} follow"
            )
    if (END,) not in ngrams:
        raise HybridError(f"{path}: {END} is not among the 1-grams, so no sentence could end")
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
