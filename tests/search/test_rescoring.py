from collections import defaultdict
from itertools import islice
from math import exp

import numpy as np
import pytest

from hybrid.combination import Blend, borrowed_spans
from hybrid.kaldi.lattices import lattice_lines
from hybrid.lang import kneser_ney
from hybrid.lang.language_model import LanguageModel, with_ends
from hybrid.lm import rescorer
from hybrid.lm.loading import load_ngrams, save_ngrams
from hybrid.lm.rescorer import Rescored, Rescorer
from hybrid.search.beam import Weights
from hybrid.search.consensus import ConfusionNetwork
from hybrid.search.lattice import WORD_ARC, Lattice
from hybrid.search.union import AS_IT_IS, united
from hybrid.textfile import write_lines
from tests.kaldi.systems import kaldi, needs_kaldi

WORDS = ["<eps>", *"abcde"]
WEIGHTS = Weights(4, 0.3)


def small_lattice(rng, states=5, width=2):
    """No two arcs from a state have the same word, so each sentence has one path."""
    rows = [(states, states + 1, 0)]
    for source in range(states):
        for k, word in enumerate(rng.permutation(5)[:width] + 1):
            rows.append((source, min(source + 1 + k * rng.integers(2), states), word))
    arcs = np.array([(*row, 0, 1, 0, rng.random(), -4 * rng.random()) for row in rows], WORD_ARC)
    return Lattice.from_arcs(arcs, np.ones(1, np.int32), states + 1)


def sentence_costs(lattice, weights=WEIGHTS):
    return {
        "".join(WORDS[n] for n in p.words): p.cost(weights) for p in lattice.best_paths(weights)
    }


def ngrams_of(rng, order, words="abcde"):
    text = [rng.choice(list(words), rng.integers(1, 7)).tolist() for _ in range(60)]
    return kneser_ney.estimate(text, order, set(words))


def rescorer_of(old, others, monkeypatch):
    monkeypatch.setattr(rescorer, "load_language_model", lambda model: model)
    return Rescorer(WORDS, old, others)


class Alphabetical(LanguageModel):
    """Stands in for a network."""

    def __init__(self):
        self.words = ["</s>", *"abcde"]

    def word_log_probabilities(self, sentences):
        return -1.0 - self.word_ids(with_ends(sentences))


@pytest.mark.parametrize("seed", range(12))
def test_each_sentence_changes_by_the_difference_of_the_models(seed, monkeypatch, tmp_path):
    rng = np.random.default_rng(seed)
    old, new, lattice = (
        ngrams_of(rng, 1 + seed % 3),
        ngrams_of(rng, 1 + seed % 4),
        small_lattice(rng, 4),
    )
    save_ngrams(tmp_path / "new.npz", new.renamed({word: word.upper() for word in "abcde"}))
    rescore = rescorer_of(old, [load_ngrams(tmp_path / "new.npz")], monkeypatch)
    expected = {
        said: cost + old.log_probabilities([said])[0] - new.log_probabilities([said])[0]
        for said, cost in sentence_costs(lattice).items()
    }
    found = sentence_costs(rescore([Rescored(lattice, WEIGHTS)])[0].lattice)
    assert found == pytest.approx({said: expected[said] for said in found}, abs=1e-4)
    assert {said for said in expected if expected[said] < min(expected.values()) + 4} <= set(found)


def test_a_dense_lattice_is_pruned_but_keeps_exact_scores(monkeypatch):
    rng = np.random.default_rng(0)
    old, new, lattice = ngrams_of(rng, 2), ngrams_of(rng, 5), small_lattice(rng, 40, width=5)
    lattice.arcs["graph_cost"] = 0
    (found,) = rescorer_of(old, [new], monkeypatch)([Rescored(lattice, WEIGHTS)])
    assert lattice.num_states < found.lattice.num_states <= 16 * lattice.num_states
    for path in islice(found.lattice.best_paths(WEIGHTS), 20):
        said = [[WORDS[n] for n in path.words]]
        change = old.log_probabilities(said) - new.log_probabilities(said)
        assert path.graph_cost == pytest.approx(change[0], abs=1e-3)


def test_a_word_that_the_new_model_lacks_keeps_its_score(monkeypatch):
    rng = np.random.default_rng(0)
    old, new, lattice = ngrams_of(rng, 1), ngrams_of(rng, 1, "abc"), small_lattice(rng, 3, width=3)
    (found,) = rescorer_of(old, [new], monkeypatch)([Rescored(lattice, WEIGHTS)])
    for said, cost in sentence_costs(found.lattice).items():
        known = [[word for word in said if word in "abc"]]
        change = old.log_probabilities(known) - new.log_probabilities(known)
        assert cost == pytest.approx(sentence_costs(lattice)[said] + change[0], abs=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_the_union_is_the_mean_of_the_rescored_posteriors(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    old, neural = ngrams_of(rng, 2), Alphabetical()
    members = [Rescored(small_lattice(rng), Weights(n + 2, n)) for n in range(1 + seed % 3)]
    expected, found = defaultdict(float), defaultdict(float)
    for member in members:
        odds = {
            said: exp(
                0.5
                * (
                    0.3 * (neural.log_probabilities([said]) - old.log_probabilities([said]))[0]
                    - cost
                )
            )
            for said, cost in sentence_costs(member.lattice, member.weights).items()
        }
        for said in odds:
            expected[said] += odds[said] / sum(odds.values()) / len(members)
    rescored = rescorer_of(old, [neural], monkeypatch)(members)
    union = united(list(map(Blend(scale=0.5, neural_share=0.3).posteriors, rescored)))
    for path in union.best_paths(AS_IT_IS):
        found["".join(WORDS[n] for n in path.words)] += exp(-path.graph_cost)
    assert found == pytest.approx(expected, abs=1e-5)


@needs_kaldi
def test_the_words_of_least_risk_in_a_union_are_kaldis(tmp_path):
    rng = np.random.default_rng(0)
    systems = [[small_lattice(rng, 8) for _ in range(30)] for _ in range(3)]
    for name, lattices in zip("abc", systems, strict=True):
        lines = (
            line for n, each in enumerate(lattices) for line in lattice_lines(f"u{n:02}", each)
        )
        write_lines(tmp_path / name, lines)
    theirs = kaldi(
        "lattice-combine --acoustic-scale=0.25 ark:a ark:b ark:c ark:- | "
        "lattice-mbr-decode ark:- ark,t:-",
        tmp_path,
    )
    same = 0
    for line, *lattices in zip(theirs.splitlines(), *systems, strict=True):
        union = united([Blend().posteriors(Rescored(each, Weights(4))) for each in lattices])
        ours = ConfusionNetwork.of_least_risk(union, AS_IT_IS).words
        same += ours.tolist() == list(map(int, line.split()[1:]))
    assert same >= 27  # Rounding decides between alignments of equal distance.


def test_borrowed_times_are_in_order_and_exact_where_the_words_agree():
    rng = np.random.default_rng(0)
    for _ in range(300):
        words, others = (rng.integers(1, 4, rng.integers(6)).tolist() for _ in range(2))
        spans = np.sort(rng.permutation(100)[: 2 * len(others)]).reshape(-1, 2)
        edges = [0, *borrowed_spans(words, others, spans, 100).ravel(), 100]
        assert edges == sorted(edges)
        assert np.array_equal(borrowed_spans(others, others, spans, 100), spans)
