import numpy as np
import pytest

from hybrid.gmm.mixtures import DiagGmm
from hybrid.graph.fst import Fst, final_costs
from hybrid.search import beam
from hybrid.search.beam import Search, Weights
from hybrid.search.scores import Scores
from hybrid.settings import BeamOptions
from tests.oracles import exact_viterbi

PDFS = 6
PDF_OF = np.arange(-1, PDFS, dtype=np.int32)
NO_PRUNING = BeamOptions(beam=1e6, max_active=10**6)


def random_graph(rng, states=15):
    """Epsilon arcs may gain cost or lose it, and follow a shuffled order so as to form no cycle."""
    order = rng.permutation(states)
    arcs = []
    for source in range(states):
        for target in rng.integers(states, size=3):
            arcs.append((source, rng.integers(1, PDFS + 1), rng.integers(3), rng.random(), target))
        for target in rng.integers(states, size=2):
            if order[target] > order[source]:
                arcs.append((source, 0, rng.integers(3), rng.uniform(-0.3, 1), target))
    return Fst.from_tuples(0, final_costs(states, {s: rng.random() for s in order[-4:]}), arcs)


@pytest.mark.parametrize("seed", range(25))
def test_finds_the_exact_best_path_in_any_blocks_and_any_memory(seed, monkeypatch):
    monkeypatch.setattr(beam, "INITIAL_TOKENS", [20, 5000][seed % 2])
    rng = np.random.default_rng(seed)
    fst, table = random_graph(rng), rng.normal(size=(60, PDFS)) * 5
    weights = Weights(rng.uniform(1, 10), rng.uniform(-0.2, 1))
    blocks = [Scores.known(part) for part in np.split(table, np.sort(rng.integers(60, size=3)))]

    path = Search(fst, PDF_OF).run(blocks, NO_PRUNING, weights)

    cost, alignment, words = exact_viterbi(fst, PDF_OF, table, weights)
    assert path.complete
    assert path.log_likelihood == pytest.approx(table[range(60), PDF_OF[alignment]].sum(), abs=0.01)
    assert path.cost(weights) == pytest.approx(cost, abs=1e-3)
    assert (path.alignment.tolist(), path.words.tolist()) == (alignment, words)


@pytest.mark.parametrize(
    ("options", "word"),
    [(NO_PRUNING, 2), (BeamOptions(beam=3), 1), (BeamOptions(beam=100, max_active=1), 1)],
)
def test_pruning_drops_a_path_that_starts_badly(options, word):
    arcs = [(0, 1, 1, 0.0, 1), (1, 1, 0, 20.0, 3), (0, 1, 2, 5.0, 2), (2, 1, 0, 0.0, 3)]
    search = Search(Fst.from_tuples(0, final_costs(4, {3: 0}), arcs), PDF_OF)
    assert search.run([Scores.known(np.zeros((2, PDFS)))], options, Weights(12)).words == [word]


@pytest.mark.parametrize(("frames", "aligned"), [(1, 1), (3, 0)])
def test_a_path_that_cannot_end_is_incomplete(frames, aligned):
    fst = Fst.from_tuples(0, final_costs(3, {2: 0}), [(0, 1, 0, 0.0, 1), (1, 1, 0, 0.0, 2)])
    path = Search(fst, PDF_OF).run([Scores.known(np.zeros((frames, PDFS)))], NO_PRUNING, Weights())
    assert (path.complete, len(path.alignment)) == (False, aligned)


@pytest.mark.parametrize("at_once", [False, True])
def test_scores_on_demand_equal_the_textbook_densities(at_once):
    from scipy.special import logsumexp
    from scipy.stats import norm

    rng = np.random.default_rng(0)
    means, variances = rng.normal(size=(PDFS, 3, 4)), rng.uniform(0.5, 2, (PDFS, 3, 4))
    weights, frames = rng.dirichlet(np.ones(3), PDFS), rng.normal(size=(40, 4)).astype("f4")
    first = np.arange(PDFS + 1, dtype=np.int32) * 3
    gmm = DiagGmm(first, weights.ravel(), means.reshape(-1, 4), variances.reshape(-1, 4))
    densities = norm.logpdf(frames[:, None, None], means, np.sqrt(variances)).sum(axis=-1)
    table, fst = logsumexp(densities + np.log(weights), axis=-1), random_graph(rng)

    blocks = [Scores.known(b.whole_table()) if at_once else b for b in gmm.scores(frames)]
    path = Search(fst, PDF_OF).run(blocks, NO_PRUNING, Weights(1))

    assert path.cost(Weights(1)) == pytest.approx(
        exact_viterbi(fst, PDF_OF, table, Weights(1))[0], abs=1e-2
    )
