from math import exp

import numpy as np
import pytest

from hybrid.graph.fst import Fst, final_costs
from hybrid.search import lattice_search
from hybrid.search.beam import Weights
from hybrid.search.lattice import LINK, Lattice
from hybrid.search.lattice_search import LatticeSearch
from hybrid.search.scores import Scores
from hybrid.search.sentences import Sentences
from hybrid.settings import BeamOptions
from tests.kaldi.systems import kaldi, needs_kaldi
from tests.support import write

PDF_OF = np.arange(-1, 4, dtype=np.int32)
WIDE = 50.0


def random_graph(rng):
    """Epsilon arcs lead only to lower states, so that they make no cycle."""
    arcs = [
        (source, rng.integers(1, 5), rng.choice([0, 0, 1, 2]), rng.random(), rng.integers(4))
        for source in (0, 0, 1, 1, 2, 2, 3, 3)
    ]
    arcs += [(3, 0, 0, rng.random(), 2), (2, 0, 1, rng.random() - 0.5, 1)]
    return Fst.from_tuples(0, final_costs(4, dict(enumerate(rng.random(4)))), arcs)


def all_paths(fst, table, state=0):
    """The ids, words, graph cost and log-likelihood of each."""
    if not len(table):
        yield (), (), float(fst.final[state]), 0.0
    for tid, word, cost, target in fst.arcs[slice(*fst.first_arc[state : state + 2])].tolist():
        if len(table) or not tid:
            score = table[0, tid - 1] if tid else 0
            for ids, words, graph, heard in all_paths(fst, table[bool(tid) :], target):
                ids, words = (tid,) * bool(tid) + ids, (word,) * bool(word) + words
                yield ids, words, graph + cost, heard + score


def cost(path, weights):
    return path[2] - path[3] / weights.lm_weight + weights.word_penalty * len(path[1])


@pytest.mark.parametrize("seed", range(12))
def test_against_every_path(seed, monkeypatch):
    monkeypatch.setattr(lattice_search, "INITIAL_ROOM", 1 if seed % 2 else 1000)
    rng = np.random.default_rng(seed)
    fst, (before, table) = random_graph(rng), rng.normal(0, 4, (2, 6, 4))
    lattice = LatticeSearch(fst, PDF_OF, 2, WIDE).run([Scores.known(before)], BeamOptions(WIDE))
    blocks = Scores.known(table[:2]), Scores.known(table[2:])
    sentences = Sentences(lattice.rescored(blocks, PDF_OF), 2, WIDE)
    worst_first = sorted(all_paths(fst, table), key=lambda path: -cost(path, Weights(2)))
    best_of_each = {path[1]: path for path in worst_first}.values()

    for weights in Weights(2), Weights(7, 0.5):
        wanted = min(cost(path, weights) for path in best_of_each)
        assert sentences.best(weights).cost(weights) == pytest.approx(wanted, abs=0.02)

    expected, found, links = np.zeros((7, 5)), np.zeros((7, 5)), lattice.links
    for path in best_of_each:
        expected[range(6), path[0]] += exp(-cost(path, Weights(2)))
    np.add.at(found, (links["frame"], links["input"]), sentences.posteriors())
    assert found[:, 1:] == pytest.approx(expected[:, 1:] / expected[0].sum(), abs=0.01)


@needs_kaldi
def test_ties_fall_as_in_kaldi(tmp_path):
    """Eight words in turn, each one of five. Whole costs leave no rounding to decide."""
    lines, ours = [], []
    for number, costs in enumerate(np.random.default_rng(0).integers(3, size=(40, 8, 5))):
        arcs = [(t, t + 1, t, 1, n + 1, cost, 0) for (t, n), cost in np.ndenumerate(costs)]
        lattice = Lattice(np.array([*arcs, (8, 9, 8, 0, 0, 0, 0)], LINK), complete=True)
        ours.append(Sentences(lattice, 1, WIDE).best(Weights(1)).words.tolist())
        lines += [f"u{number}", *(f"{a} {b} 1 {w} {c},0" for a, b, _, _, w, c, _ in arcs), "8", ""]
    write(tmp_path / "lattices", "".join(f"{line}\n" for line in lines))
    theirs = kaldi(
        "lattice-determinize-pruned ark:lattices ark:- | lattice-best-path ark:- ark,t:-", tmp_path
    )
    assert ours == [list(map(int, line.split()[1:])) for line in theirs.splitlines()]
