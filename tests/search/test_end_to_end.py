"""The searches of end-to-end models, against every sentence and every alignment in turn."""

from itertools import groupby, pairwise, product
from math import log

import numpy as np
import pytest

from hybrid.graph.hclg import build_hclg
from hybrid.graph.lexicon import Pronouncer
from hybrid.graph.topology import POSTERIOR_SCALE, UNIT_BONUS, Topology, id_of, unit_of
from hybrid.lang.kneser_ney import estimate
from hybrid.lang.lexicon import Lexicon
from hybrid.lang.units import BLANK, BOUNDARY, Units
from hybrid.search.beam import Search, Weights
from hybrid.search.greedy import GreedyCtc, GreedyTransducer
from hybrid.search.joint import MOST_UNITS, Joint
from hybrid.search.lattice import Lattice
from hybrid.search.scores import Scores
from hybrid.search.transducer import LengthSynchronous, TimeSynchronous
from hybrid.settings import BeamOptions

# A prefix, a doubled letter and homophones.
SPELLINGS = {"a": "a", "aa": "aa", "ab": "ab", "b": "b", "bee": "b"}
UNITS, A, B = Units.of_symbols("ab"), 3, 4
WEIGHTS, WIDE = Weights(8, 2.5), BeamOptions(1000)
SEARCHES = pytest.mark.parametrize("kind", [TimeSynchronous, LengthSynchronous])


def graph_of(loss, ngrams):
    lexicon = Lexicon({word: {tuple(said): 1.0} for word, said in SPELLINGS.items()})
    topology = Topology(UNITS, loss, 3)
    return topology, *build_hclg(topology, Pronouncer(lexicon, [], 0), ngrams)


def random_ngrams(rng, order=1):
    """A unigram has no back-off, which a graph can take where the model would not."""
    texts = [rng.choice(list(SPELLINGS), rng.integers(1, 4)).tolist() for _ in range(20)]
    return estimate([*texts, list(SPELLINGS)], order)


def spelt(sentence):
    return tuple(u for word in sentence for u in (BOUNDARY, *UNITS.of_word(SPELLINGS[word])))


def sentences(most):
    return [words for length in range(most + 1) for words in product(SPELLINGS, repeat=length)]


def language_cost(ngrams, sentence):
    return WEIGHTS.word_penalty * len(sentence) - ngrams.log_probabilities([sentence])[0]


def random_joint(rng):
    shapes = (2, 5, 6), (6, 6), (6, 5), (5,)
    return Joint(*(rng.normal(0, 0.7, shape).astype("f4") for shape in shapes))


def log_probability(joint, encodings, units):
    """The textbook's forward variable."""
    alphas = np.full((len(encodings) + 1, len(units) + 2), -np.inf)
    alphas[0, 0] = 0
    for t, u in product(range(len(encodings)), range(len(units) + 1)):
        row = alphas[t, u] + joint.log_posteriors(encodings[t], joint.after(units[:u]))
        alphas[t + 1, u] = row[BLANK]
        if u < len(units):
            alphas[t, u + 1] = np.logaddexp(alphas[t, u + 1], row[units[u]])
    return alphas[-1, len(units)]


def run(search, blocks, beam=WIDE):
    search.start(beam, WEIGHTS)
    for block in blocks:
        search.advance(Scores.known(block))
        search.leading_path()
    return search.best_paths()


@pytest.mark.parametrize("seed", range(8))
def test_the_ctc_graph_gives_the_best_of_all_alignments(seed):
    rng = np.random.default_rng(seed)
    table, ngrams = np.log(rng.dirichlet(np.full(5, 0.3), 6)), random_ngrams(rng)
    topology, graph, words = graph_of("ctc", ngrams)
    best = {}
    for path in product((BLANK, BOUNDARY, A, B), repeat=len(table)):
        units = tuple(unit for unit, _ in groupby(path) if unit != BLANK)
        cost = -POSTERIOR_SCALE / WEIGHTS.lm_weight * table[range(len(path)), path].sum()
        best[units] = min(best.get(units, np.inf), cost - UNIT_BONUS * np.count_nonzero(path))
    costs = {s: best.get(spelt(s), np.inf) + language_cost(ngrams, s) for s in sentences(3)}
    found = Search(graph, topology.pdf_of).run(
        [Scores.known(POSTERIOR_SCALE * table)], WIDE, WEIGHTS
    )
    assert found.cost(WEIGHTS) == pytest.approx(min(costs.values()), abs=0.01)
    assert costs[tuple(words[n] for n in found.words)] == pytest.approx(min(costs.values()))


def test_a_doubled_letter_needs_a_blank():
    topology, graph, words = graph_of("ctc", random_ngrams(np.random.default_rng(0)))
    for units, word in (([BOUNDARY, A, A, A], "a"), ([BOUNDARY, A, BLANK, A], "aa")):
        scores = Scores.known(np.where(np.eye(5)[units], 0, -500))
        path = Search(graph, topology.pdf_of).run([scores], WIDE, WEIGHTS)
        assert [words[n] for n in path.words] == [word]


@SEARCHES
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("is_fused", [False, True])
def test_a_wide_beam_scores_sentences_over_all_their_alignments(kind, seed, is_fused):
    rng = np.random.default_rng(seed)
    joint, encodings, own = random_joint(rng), rng.normal(size=(3, 6)), random_ngrams(rng)
    (_, graph, words), ngrams = (
        graph_of("transducer", own),
        random_ngrams(rng, 3) if is_fused else own,
    )

    def gains(numbers):
        said = [[words[n] for n in numbers]]
        return ngrams.word_log_probabilities(said) - own.word_log_probabilities(said)

    def cost(sentence):
        acoustic = POSTERIOR_SCALE * log_probability(joint, encodings, units := spelt(sentence))
        return (
            language_cost(ngrams, sentence) - UNIT_BONUS * len(units) - acoustic / WEIGHTS.lm_weight
        )

    paths = run(kind(graph, joint, gains if is_fused else None, 150), [encodings])
    assert paths[0].cost(WEIGHTS) == pytest.approx(min(map(cost, sentences(2))), abs=0.01)
    for path in paths[:3]:
        assert path.cost(WEIGHTS) == pytest.approx(cost([words[n] for n in path.words]), abs=0.01)
    in_lattice = Lattice.of_paths(paths).best_paths(WEIGHTS)
    assert [p.alignment.tolist() for p in in_lattice] == [p.alignment.tolist() for p in paths]


@SEARCHES
@pytest.mark.parametrize("seed", range(4))
def test_blocks_of_any_size_give_the_same_paths(kind, seed):
    rng = np.random.default_rng(seed)
    joint, encodings = random_joint(rng), rng.normal(0, 3, (40, 6))
    topology, graph, words = graph_of("transducer", random_ngrams(rng, 2))
    blocks = np.split(encodings, np.sort(rng.integers(40, size=12)))
    whole, parts = (run(kind(graph, joint), each, BeamOptions()) for each in ([encodings], blocks))
    for one, other in zip(whole, parts, strict=True):
        assert (one.alignment.tolist(), one.cost(WEIGHTS)) == (
            other.alignment.tolist(),
            other.cost(WEIGHTS),
        )
        assert topology.frames_in(one.alignment) == 120
        units = tuple(unit for unit in unit_of(one.alignment) if unit != BLANK)
        assert not one.complete or units == spelt(words[n] for n in one.words)


@SEARCHES
def test_a_search_ends_without_steps_and_without_blanks(kind):
    joint = random_joint(rng := np.random.default_rng(0))
    joint.bias[BLANK] = -200
    graph, encodings = graph_of("transducer", random_ngrams(rng))[1], np.zeros((3, 6), "f4")
    assert not len(run(kind(graph, joint), [])[0].words)
    assert len(run(kind(graph, joint), [encodings])[0].alignment) <= 3 * (MOST_UNITS + 1)
    (greedy := GreedyTransducer(joint)).advance(Scores.known(encodings))
    assert len(greedy.alignment) == 3 * (MOST_UNITS + 1)


def test_greedy_ctc_tells_a_repeat_across_blocks():
    units, search = [BOUNDARY, A, A, BLANK, A, B], GreedyCtc()
    table = POSTERIOR_SCALE * np.log(np.where(np.eye(5)[units], 0.6, 0.1))
    for start, stop in pairwise((0, 2, 2, 6)):
        search.advance(Scores.known(table[start:stop]))
    assert search.alignment == (id_of(np.array(units)) + (np.arange(6) == 2)).tolist()
    assert search.log_posteriors == pytest.approx([log(0.6)] * 6)


def test_words_last_from_their_first_unit_to_their_last():
    ids = id_of(
        np.array([BLANK, BOUNDARY, BLANK, A, BLANK, B, BOUNDARY, A, BLANK, BOUNDARY, BLANK])
    )
    assert Topology(UNITS, "ctc", 3).word_spans(ids).tolist() == [[9, 18], [21, 24]]
    assert Topology(UNITS, "transducer", 3).word_spans(ids).tolist() == [[6, 9], [9, 12]]


def test_subwords_spell_any_word_of_their_letters(tmp_path):
    Units.of_subwords(["casa", "casas", "cañas", "saca"] * 5, most=3).save(tmp_path)
    units = Units.load(tmp_path)
    assert len(units.names) == 3 + len("casñ") + 3
    assert len(units.of_word("casa")) < 4
    for word in ("casa", "ñacs", "s"):
        assert "".join(units.names[unit] for unit in units.of_word(word)) == word
