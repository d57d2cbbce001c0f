from math import exp, log

import numpy as np
import pytest

from hybrid.search.beam import Weights
from hybrid.search.consensus import ConfusionNetwork, closest_path, least_risk_path
from hybrid.search.lattice import WORD_ARC, Lattice

WEIGHTS = Weights(1)


def random_lattice(rng, states=7, words=5):
    """Some arcs have no word, and a sentence may have several paths."""
    pairs = [
        (s, min(s + k, states - 1)) for s in range(states - 1) for k in (1, *rng.integers(1, 4, 2))
    ]
    arcs = [(*pair, rng.integers(words + 1), 0, 0, 0, *rng.normal(size=2)) for pair in pairs]
    return Lattice.from_arcs(np.array(arcs, WORD_ARC), np.empty(0, np.int32), states - 1)


def of_sentences(chances):
    arcs = []
    for words, chance in chances.items():
        states = [0, *range(len(arcs) + 2, len(arcs) + 2 + len(words)), 1]
        for k, word in enumerate([*words, 0]):
            arcs.append((*states[k : k + 2], word, 0, 0, 0, 0 if k else -log(chance), 0))
    return Lattice.from_arcs(np.array(arcs, WORD_ARC), np.empty(0, np.int32), 1)


def edit_distance(one, other):
    row = list(range(len(other) + 1))
    for word in one:
        above, row = row, [row[0] + 1]
        for k, said in enumerate(other):
            row.append(min(above[k] + (word != said), above[k + 1] + 1, row[k] + 1))
    return row[-1]


def expected_errors(lattice, words):
    total = lattice.total_cost(WEIGHTS)
    return sum(
        exp(total - path.cost(WEIGHTS)) * edit_distance(path.words.tolist(), words.tolist())
        for path in lattice.best_paths(WEIGHTS)
    )


@pytest.mark.parametrize("seed", range(20))
def test_the_closest_path_is_the_cheapest_with_the_fewest_errors(seed):
    rng = np.random.default_rng(seed)
    lattice, said = random_lattice(rng), rng.choice([-1, 1, 2, 3, 4], seed % 7)
    best = min(lattice.best_paths(WEIGHTS), key=lambda path: edit_distance(path.words, said))
    assert closest_path(lattice, said, WEIGHTS).cost(WEIGHTS) == pytest.approx(best.cost(WEIGHTS))


@pytest.mark.parametrize("seed", range(15))
def test_the_risk_bounds_the_expected_errors_and_only_falls(seed):
    lattice = random_lattice(np.random.default_rng(seed), states=6)
    start = ConfusionNetwork.around(lattice, lattice.best_path(WEIGHTS).words, WEIGHTS)
    end = ConfusionNetwork.of_least_risk(lattice, WEIGHTS)
    assert end.risk <= start.risk + 1e-9
    for network in (start, end):
        assert 0 <= network.risk - expected_errors(lattice, network.words) + 1e-6 < 0.5
        assert network.posteriors.sum(axis=1) == pytest.approx(1)
        assert 0 <= network.posteriors.min() <= network.posteriors.max() <= 1


def test_words_that_many_sentences_share_beat_the_likeliest_sentence():
    lattice = of_sentences({(1, 2, 3): 0.4, (1, 4, 5): 0.31, (1, 4): 0.04, (6, 4, 5): 0.25})
    network = ConfusionNetwork.of_least_risk(lattice, WEIGHTS)
    assert least_risk_path(lattice, WEIGHTS).words.tolist() == network.words.tolist() == [1, 4, 5]
    assert network.confidences == pytest.approx([0.75, 0.6, 0.56])
    assert network.rivals(2, 0.01) == [(3, pytest.approx(0.4)), (0, pytest.approx(0.04))]


def test_the_path_of_least_risk_stays_among_the_sentences():
    lattice = of_sentences({(1, 2, 9): 0.35, (1, 8, 3): 0.33, (7, 2, 3): 0.32})
    assert ConfusionNetwork.of_least_risk(lattice, WEIGHTS).words.tolist() == [1, 2, 3]
    assert least_risk_path(lattice, WEIGHTS).words.tolist() == [1, 2, 9]
