from collections import defaultdict
from itertools import islice
from math import exp

import numpy as np
import pytest

from hybrid import storage
from hybrid.graph.fst import Fst, final_costs
from hybrid.search import beam, determinise
from hybrid.search.beam import Search, Weights
from hybrid.search.determinise import word_lattice
from hybrid.search.lattice import WORD_ARC, Lattice, Lattices
from hybrid.search.scores import Scores
from hybrid.settings import BeamOptions
from tests.search.test_beam import NO_PRUNING, PDF_OF, PDFS, random_graph

WIDE = 1000


def every_path(fst, table, weights):
    """By sentence and then by alignment, the costs of all complete paths."""
    found = defaultdict(lambda: defaultdict(list))

    def walk(state, ids, words, cost):
        if len(ids) == len(table) and fst.final[state] < np.inf:
            found[words][ids].append(cost + float(fst.final[state]))
        arcs = fst.arcs[fst.first_arc[state] : fst.first_arc[state + 1]].tolist()
        for label, word, arc_cost, target in arcs:
            said = words + (word,) * bool(word)
            paid = cost + arc_cost + weights.word_penalty * bool(word)
            if not label:
                walk(target, ids, said, paid)
            elif len(ids) < len(table):
                heard = table[len(ids), PDF_OF[label]] / weights.lm_weight
                walk(target, (*ids, label), said, paid - heard)

    walk(fst.start, (), (), 0.0)
    return found


def ranked_sentences(fst, table, weights):
    """The cost and the words of each, best first."""
    paths = every_path(fst, table, weights)
    return sorted((min(map(min, costs.values())), words) for words, costs in paths.items())


def random_problem(seed, states=7, frames=3):
    """One that has a choice of sentences."""
    rng = np.random.default_rng(seed)
    while True:
        fst, table = random_graph(rng, states), rng.normal(size=(frames, PDFS)) * 3
        weights = Weights(rng.uniform(1, 10), rng.uniform(-0.2, 1))
        if frames > 3 or len(every_path(fst, table, weights)) > 2:
            return fst, table, weights


def state_lattice_of(fst, tables, weights, lattice_beam=WIDE):
    search = Search(fst, PDF_OF, lattice_beam)
    search.run(map(Scores.known, tables), NO_PRUNING, weights)
    return search.state_lattice()


def lattice_of(fst, tables, weights, lattice_beam=WIDE):
    return word_lattice(state_lattice_of(fst, tables, weights, lattice_beam), weights, lattice_beam)


def listed(lattice, weights, most=None):
    paths = islice(lattice.best_paths(weights), most)
    return [(path.cost(weights), tuple(path.words.tolist())) for path in paths]


def assert_same(found, wanted):
    """Sentences whose costs are too close to call may come in either order."""
    assert [cost for cost, _ in found] == pytest.approx([cost for cost, _ in wanted], abs=0.02)
    assert {w: c for c, w in found} == pytest.approx({w: c for c, w in wanted}, abs=0.02)


@pytest.mark.parametrize("seed", range(30))
def test_every_sentence_comes_once_in_order_with_its_best_path(seed):
    fst, table, weights = random_problem(seed)
    lattice, paths = lattice_of(fst, [table], weights), every_path(fst, table, weights)
    assert_same(listed(lattice, weights), ranked_sentences(fst, table, weights))
    for path in lattice.best_paths(weights):
        costs = paths[tuple(path.words.tolist())][tuple(path.alignment.tolist())]
        assert np.isclose(costs, path.cost(weights), atol=1e-3).any()
        heard = table[range(3), PDF_OF[path.alignment]].sum()
        assert path.log_likelihood == pytest.approx(heard, abs=1e-3)


@pytest.mark.parametrize("seed", range(15))
def test_a_beam_keeps_all_that_is_within_it(seed):
    fst, table, weights = random_problem(seed)
    ranked = ranked_sentences(fst, table, weights)
    close = [(cost, words) for cost, words in ranked if cost < ranked[0][0] + 1]
    assert_same(listed(lattice_of(fst, [table], weights, 1), weights, len(close)), close)


@pytest.mark.parametrize(("lattice_beam", "words"), [(0, [2]), (1.5, [2, 3]), (9, [2, 3, 1])])
def test_a_beam_drops_what_is_beyond_it(lattice_beam, words):
    arcs = [(0, 1, 1, 3.0, 1), (0, 1, 2, 1.0, 1), (0, 1, 3, 2.0, 1), (1, 1, 0, 0.0, 1)]
    fst = Fst.from_tuples(0, final_costs(2, {1: 0}), arcs)
    lattice = lattice_of(fst, [np.zeros((4, PDFS))], Weights(), lattice_beam)
    assert [word for _, (word,) in listed(lattice, Weights())] == words


@pytest.mark.parametrize("seed", range(10))
def test_sweeps_and_blocks_change_nothing(seed, monkeypatch):
    fst, table, weights = random_problem(seed, states=15, frames=80)
    expected, sweeps, sweep = (
        listed(lattice_of(fst, [table], weights, 1), weights, 5),
        [],
        beam.sweep,
    )
    monkeypatch.setattr(beam, "INITIAL_TOKENS", 20)
    monkeypatch.setattr(beam, "sweep", lambda *given: sweeps.append(1) or sweep(*given))
    lattice = lattice_of(fst, np.split(table, [0, 1, 17, 17, 60]), weights, 1)
    assert_same(listed(lattice, weights, 5), expected)
    assert len(sweeps) > 2


@pytest.mark.parametrize("seed", range(5))
def test_too_little_room_leaves_the_best_path(seed, monkeypatch):
    monkeypatch.setattr(determinise, "FEWEST_SUBSETS", 1)
    monkeypatch.setattr(determinise, "SUBSETS_PER_FRAME", 0)
    fst, table, weights = random_problem(seed, states=15, frames=80)
    best = Search(fst, PDF_OF).run([Scores.known(table)], NO_PRUNING, weights)
    found = lattice_of(fst, [table], weights).best_path(weights)
    assert found.cost(weights) == pytest.approx(best.cost(weights), abs=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_other_scores_give_the_lattice_that_a_search_with_them_gives(seed):
    fst, table, weights = random_problem(seed)
    blocks = Scores.known(table[:2]), Scores.known(table[2:])
    rescored = state_lattice_of(fst, [table[::-1]], weights).rescored(blocks, PDF_OF)
    found = listed(word_lattice(rescored, weights, WIDE), weights)
    assert_same(found, ranked_sentences(fst, table, weights))


@pytest.mark.parametrize("seed", range(10))
def test_other_weights_and_posteriors_are_those_of_the_sentences(seed):
    fst, table, weights = random_problem(seed)
    lattice = lattice_of(fst, [table], weights)
    paths, grid = list(lattice.best_paths(weights)), [Weights(0.5, 2), weights, Weights(30, -2)]
    sentences, choices = lattice.best_words(grid)
    for cell, choice in zip(grid, choices, strict=True):
        best = min(paths, key=lambda path: path.cost(cell)).words.tolist()
        assert lattice.best_path(cell).words.tolist() == sentences[choice].tolist() == best

    chances = np.array([exp(lattice.total_cost(weights) - path.cost(weights)) for path in paths])
    counts = chances @ [np.bincount(path.words, minlength=3) for path in paths]
    assert chances.sum() == pytest.approx(1)
    found = np.bincount(lattice.arcs["word"], lattice.posteriors(weights), minlength=3)
    assert found[1:] == pytest.approx(counts[1:])


@pytest.mark.parametrize(("frames", "words"), [(0, []), (1, [1]), (3, [])])
def test_a_search_that_cannot_end_gives_its_best_beginning(frames, words):
    fst = Fst.from_tuples(0, final_costs(3, {2: 0}), [(0, 1, 1, 0.0, 1), (1, 1, 0, 0.0, 2)])
    path = lattice_of(fst, [np.zeros((frames, PDFS))], Weights()).best_path(Weights())
    assert (path.complete, path.words.tolist()) == (False, words)


@pytest.mark.parametrize(("min_active", "word"), [(0, 1), (2, 2)])
def test_min_active_keeps_a_path_that_starts_badly(min_active, word):
    arcs = [(0, 1, 1, 0.0, 1), (1, 1, 0, 20.0, 3), (0, 1, 2, 5.0, 2), (2, 1, 0, 0.0, 3)]
    search = Search(Fst.from_tuples(0, final_costs(4, {3: 0}), arcs), PDF_OF, min_active=min_active)
    path = search.run([Scores.known(np.zeros((2, PDFS)))], BeamOptions(beam=3), Weights(12))
    assert path.words == [word]


def test_arcs_in_any_order_make_a_lattice_without_dead_ends():
    rows = [(1, 3, 2, 1), (4, 0, 9, 0), (4, 1, 1, 1), (3, 2, 0, 0), (4, 3, 3, 5)]
    arcs = np.array([(*row[:3], 0, 0, 0, row[3], 0) for row in rows], WORD_ARC)
    lattice = Lattice.from_arcs(arcs, np.empty(0, np.int32), end=2)
    assert (listed(lattice, Weights()), len(lattice.arcs)) == ([(2, (1, 2)), (5, (3,))], 4)


def test_a_set_is_stored_in_one_file(tmp_path):
    lattices = [lattice_of(fst, [table], w) for fst, table, w in map(random_problem, range(3))]
    storage.save(tmp_path / "a.npz", Lattices.join(lattices))
    for stored, lattice in zip(storage.load(tmp_path / "a.npz", Lattices), lattices, strict=True):
        assert (stored.arcs.tolist(), stored.complete) == (lattice.arcs.tolist(), True)
        assert stored.ids.tolist() == lattice.ids.tolist()
