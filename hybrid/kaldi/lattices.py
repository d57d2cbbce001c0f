"""Word lattices as Kaldi's tools read them: a text archive of compact lattices."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from hybrid.search.lattice import Lattice


def lattice_lines(key: str, lattice: Lattice) -> Iterator[str]:
    """Acoustic costs are unscaled, and graph costs hold no word penalty, as in Kaldi's own."""
    yield key
    arcs = lattice.arcs.take(np.argsort(lattice.arcs["source"], kind="stable"))
    ids = list(map(str, lattice.ids.tolist()))
    for source, target, word, _, frames, first, graph_cost, log_likelihood in arcs.tolist():
        string = "_".join(ids[first : first + frames])
        yield f"{source} {target} {word} {graph_cost:.9g},{0 - log_likelihood:.9g},{string}"
    yield from (f"{lattice.num_states - 1} 0,0,", "")


def append_lattices(path: Path, lattices: Iterable[tuple[str, Lattice]]) -> None:
    with path.open("a", encoding="utf-8", newline="\n") as file:
        for key, lattice in lattices:
            print(*lattice_lines(key, lattice), sep="\n", file=file)


def word_table(words: list[str]) -> list[str]:
    """The lines of words.txt."""
    return [f"{word if number else '<eps>'} {number}" for number, word in enumerate(words)]
