"""Kaldi's lattice tools, on what we export."""

import numpy as np
import pytest

from hybrid.kaldi.lattices import lattice_lines
from hybrid.search.beam import Weights
from hybrid.search.consensus import ConfusionNetwork, closest_path
from hybrid.search.determinise import word_lattice
from hybrid.search.links import LINK, StateLattice
from hybrid.textfile import write_lines
from tests.kaldi.systems import kaldi, needs_kaldi
from tests.search.test_consensus import edit_distance, random_lattice
from tests.search.test_lattice import lattice_of, random_problem

pytestmark = needs_kaldi
WEIGHTS = Weights(4)


def rows(text, kind=int):
    return [
        list(map(kind, line.strip(" ]").replace("[", "").split()[1:])) for line in text.splitlines()
    ]


def export(lattices, folder):
    lines = (line for n, each in enumerate(lattices) for line in lattice_lines(f"u{n}", each))
    write_lines(folder / "lattices", lines)
    return lattices


@pytest.fixture
def lattices(tmp_path):
    rng = np.random.default_rng(0)
    return export([random_lattice(rng, states=12) for _ in range(30)], tmp_path)


def test_it_reads_the_same_words_and_alignments(tmp_path):
    problems = (random_problem(seed, states=15, frames=20) for seed in range(10))
    lattices = export([lattice_of(fst, [table], w, 2) for fst, table, w in problems], tmp_path)
    words = kaldi(
        "lattice-copy ark:lattices ark:- | "
        "lattice-best-path --acoustic-scale=0.25 ark:- ark,t:- ark,t:ids",
        tmp_path,
    )
    paths = [lattice.best_path(WEIGHTS) for lattice in lattices]
    assert rows(words) == [path.words.tolist() for path in paths]
    assert rows((tmp_path / "ids").read_text()) == [path.alignment.tolist() for path in paths]


def test_least_risk_and_confidences_are_kaldis(lattices, tmp_path):
    words = kaldi(
        "lattice-mbr-decode --acoustic-scale=0.25 ark:lattices ark,t:- ark,t:risks", tmp_path
    )
    ctm = kaldi(
        "lattice-to-ctm-conf --acoustic-scale=0.25 --confidence-digits=4 ark:lattices -", tmp_path
    )
    risks, same = rows((tmp_path / "risks").read_text(), float), 0
    for n, (lattice, theirs) in enumerate(zip(lattices, rows(words), strict=True)):
        network = ConfusionNetwork.around(lattice, np.array(theirs), WEIGHTS)
        sure = [float(line.split()[-1]) for line in ctm.splitlines() if line.startswith(f"u{n} ")]
        assert [network.risk] == pytest.approx(risks[n], abs=1e-3)
        same += (  # Rounding decides between alignments of equal distance.
            ConfusionNetwork.of_least_risk(lattice, WEIGHTS).words.tolist() == theirs
            and network.confidences == pytest.approx(sure, abs=0.02)
        )
    assert same >= 0.9 * len(lattices)


def test_oracle_errors_are_kaldis(lattices, tmp_path):
    said = np.random.default_rng(1).integers(1, 7, (len(lattices), 8))
    write_lines(tmp_path / "said", (f"u{n} {' '.join(map(str, s))}" for n, s in enumerate(said)))
    theirs = rows(kaldi("lattice-oracle ark:lattices ark:said ark,t:-", tmp_path))
    for lattice, reference, words in zip(lattices, said, theirs, strict=True):
        ours = closest_path(lattice, reference, WEIGHTS).words
        assert edit_distance(ours, reference) == edit_distance(words, reference)


def test_ties_fall_as_in_kaldi(tmp_path):
    """Eight words in turn, each one of five. Whole costs leave no rounding to decide."""
    lines, ours = [], []
    for number, costs in enumerate(np.random.default_rng(0).integers(3, size=(40, 8, 5))):
        arcs = [(t, t + 1, t, 1, n + 1, cost, 0) for (t, n), cost in np.ndenumerate(costs)]
        lattice = StateLattice(np.array([*arcs, (8, 9, 8, 0, 0, 0, 0)], LINK), complete=True)
        ours.append(word_lattice(lattice, WEIGHTS, 50).best_path(WEIGHTS).words.tolist())
        lines += [f"u{number}", *(f"{a} {b} 1 {w} {c},0" for a, b, _, _, w, c, _ in arcs), "8", ""]
    write_lines(tmp_path / "lattices", lines)
    theirs = kaldi(
        "lattice-determinize-pruned ark:lattices ark:- | lattice-best-path ark:- ark,t:-", tmp_path
    )
    assert ours == rows(theirs)
