"""The other commands, each on a small and a large input."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import dialer_trials as trials
import numpy as np

from hybrid.textfile import write_lines

from .timing import Places, fastest, hybrid, row

VOCABULARY = 30_000


def _made_up_text(path: Path, words: int) -> Path:
    """Lines of an id and twenty words, drawn by Zipf's law."""
    numbers = (
        np.random.default_rng([words, len(path.name)]).zipf(1.2, (words // 20, 20)) % VOCABULARY
    )
    spelt = str.maketrans("0123456789", "abdeilmnos")
    lines = (" ".join(map(str, line)).translate(spelt) for line in numbers.tolist())
    write_lines(path, (f"u{number} {line}" for number, line in enumerate(lines)))
    return path


def tools(places: Places) -> Iterator[str]:
    def timed(size: str, *arguments: object) -> str:
        name = " ".join(map(str, arguments[: 1 + (arguments[0] == "lm")]))
        return row(f"`{name}`", size, "hybrid", fastest(partial(hybrid, *arguments)))

    yield timed("", "--help")
    for name in ("an4", "minilibri")[: 1 + bool(places.minilibri)]:
        yield timed(name, "validate", places.corpus(name))
    for count in (1000, 10_000):
        people = trials.strangers(places.shared, count, "tools")
        write_lines(
            book := places.work / "a.csv", (f"{p.name},{p.phones[0].number}" for p in people)
        )
        yield timed(f"{count:,} contacts", "contacts", book)
        yield timed(f"{count:,} words", "g2p", *(person.name.split()[-1] for person in people))
    for count in (100_000, 1_000_000):
        text, other = (_made_up_text(places.work / name, count) for name in ("text", "other"))
        size, arpa = f"{count:,} made-up words", places.work / "lm.arpa"
        yield timed(size, "score", text, other)
        yield timed(size, "lm", "train", text, "--layout", "kaldi", "--out", arpa)
        yield timed(size, "lm", "perplexity", arpa, "--layout", "kaldi", "--text", other)
        yield timed(
            size, "lm", "prune", arpa, "--size", count // 2, "--out", places.work / "b.arpa"
        )
