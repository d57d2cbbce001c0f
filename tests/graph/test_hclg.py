import itertools
import math
from dataclasses import replace

import kaldifst
import numpy as np
import pytest

from hybrid.errors import HybridError
from hybrid.graph.grammar import acceptor_fst, ngram_fst
from hybrid.graph.hclg import build_hclg, grammar_hclg
from hybrid.graph.openfst import from_kaldifst, write_openfst
from hybrid.hmm.phones import MARKED_SILENCE
from hybrid.lang import kneser_ney
from hybrid.lang.acceptor import Acceptor, Tag
from hybrid.search.beam import Weights
from tests.ngram_tables import as_dict, from_dict
from tests.oracles import exact_viterbi, log10_probability, sentence_cost
from tests.support import LEXICON, PRONOUNCER, random_biphones, random_hmm

WORDS = sorted(LEXICON.words)


def random_ngrams(rng, order):
    sentences = [rng.choice(WORDS, rng.integers(1, 4)).tolist() for _ in range(8)]
    return kneser_ney.estimate(sentences, order, WORDS)


def lm_cost(ngrams, words):
    entries = as_dict(ngrams)
    tokens = ("<s>", *words, "</s>")
    terms = (log10_probability(entries, tokens[:i], tokens[i]) for i in range(1, len(tokens)))
    return -math.log(10) * sum(terms)


@pytest.mark.parametrize("seed", range(10))
def test_best_path_is_the_best_of_all_sentences(seed):
    rng = np.random.default_rng(seed)
    hmm, ngrams = random_hmm(rng, context=seed > 1), random_ngrams(rng, order=1 + seed % 2)
    table = 8 * rng.standard_normal((14, hmm.num_pdfs))
    hclg, words = build_hclg(hmm, PRONOUNCER, ngrams)

    cost, _, found = exact_viterbi(hclg, hmm.pdf_of, table, Weights(2))

    sentences = (s for length in range(5) for s in itertools.product(WORDS, repeat=length))
    costs = {s: lm_cost(ngrams, s) + sentence_cost(hmm, PRONOUNCER, s, table, 2) for s in sentences}
    assert cost == pytest.approx(min(costs.values()), abs=0.02)
    assert cost == pytest.approx(costs[tuple(words[word] for word in found)], abs=0.02)


@pytest.mark.parametrize("seed", range(8))
def test_biphone_graphs_agree_with_forced_alignment_of_every_sentence(seed):
    rng = np.random.default_rng(seed)
    hmm, ngrams = random_biphones(rng), random_ngrams(rng, order=1 + seed % 2)
    pauses = dict(zip(WORDS, rng.uniform(0.1, 0.9, len(WORDS)), strict=True))
    table = 8 * rng.standard_normal((4, hmm.num_pdfs))
    hclg, words = build_hclg(hmm, replace(PRONOUNCER, pauses=pauses), ngrams)

    def said_at_best(sentence):
        """Each way to say it, with each choice of pauses and of the steps that phones enter at."""
        for ways in itertools.product(*map(PRONOUNCER.variants, sentence)):
            for paused in itertools.product([0, 1], repeat=len(sentence) + 1):
                phones, cost = [MARKED_SILENCE] * paused[0], PRONOUNCER.pause_costs[paused[0]]
                for word, (said, odds), pause in zip(sentence, ways, paused[1:], strict=True):
                    phones += [*said, *[MARKED_SILENCE] * pause]
                    cost += odds - math.log(pauses[word] if pause else 1 - pauses[word])
                if 0 < len(phones) <= len(table):
                    triphones = np.column_stack([[0, *phones[:-1]], phones, phones])
                    pdfs = hmm.pdf_of[hmm.entering_ids(triphones)[0]]
                    for entries in itertools.combinations(range(1, len(table)), len(phones) - 1):
                        enters = np.isin(range(len(table)), (0, *entries))
                        emitted = pdfs[enters.cumsum() - 1] + ~enters
                        yield cost - table[range(len(table)), emitted].sum() / 2

    cost, _, found = exact_viterbi(hclg, hmm.pdf_of, table, Weights(2))
    sentences = (s for length in range(5) for s in itertools.product(WORDS, repeat=length))
    costs = {s: lm_cost(ngrams, s) + min(said_at_best(s), default=math.inf) for s in sentences}
    cost -= len(table) * hmm.transition_costs[1]
    assert cost == pytest.approx(min(costs.values()), abs=0.02)
    assert cost == pytest.approx(costs[tuple(words[word] for word in found)], abs=0.02)


@pytest.mark.parametrize("seed", range(10))
def test_a_grammar_graph_gives_the_best_sentence_with_its_tag(seed):
    rng = np.random.default_rng(seed)
    hmm, (opening, closing) = random_hmm(rng, context=seed > 1), rng.uniform(0, 3, (2, len(WORDS)))
    first = {word: (1, cost) for word, cost in zip(WORDS, opening, strict=True)}
    second = {word: (3, cost) for word, cost in zip(WORDS, closing, strict=True)}
    g, labels = acceptor_fst(Acceptor([first, {Tag("t"): (2, 0)}, second, {}], {3: 0.5}))
    table = 8 * rng.standard_normal((16, hmm.num_pdfs))

    hclg = grammar_hclg(hmm, PRONOUNCER, g, labels)
    cost, _, found = exact_viterbi(hclg, hmm.pdf_of, table, Weights(2))

    costs = {
        (a, Tag("t"), b): first[a][1]
        + second[b][1]
        + sentence_cost(hmm, PRONOUNCER, (a, b), table, 2)
        for a, b in itertools.product(WORDS, repeat=2)
    }
    assert cost - 0.5 == pytest.approx(min(costs.values()), abs=0.02)
    assert cost - 0.5 == pytest.approx(costs[tuple(labels[n] for n in found)], abs=0.02)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_g_backs_off_as_the_model_does(order):
    rng = np.random.default_rng(order)
    ngrams, ids = random_ngrams(rng, order), {word: n for n, word in enumerate(WORDS, 1)}
    g = ngram_fst(ngrams, ids, backoff_label=99)
    for sentence in itertools.product(WORDS, repeat=3):
        state, cost, labels = g.start, 0, [ids[word] for word in sentence]
        while labels or math.isinf(g.final[state]):
            arcs = {arc["input"]: arc for arc in g.arcs[g.sources == state]}
            arc = arcs[labels.pop(0) if labels and labels[0] in arcs else 99]
            state, cost = arc["target"], cost + arc["cost"]
        assert cost + g.final[state] == pytest.approx(lm_cost(ngrams, sentence), abs=1e-4)


def test_a_language_model_that_cannot_be_said_is_refused():
    ngrams = {("<s>",): (-99, -99), ("</s>",): (-1, 0), ("a",): (-1, 0), ("<s>", "absent"): (0, 0)}
    with pytest.raises(HybridError, match="no sentence"):
        build_hclg(random_hmm(np.random.default_rng(0)), PRONOUNCER, from_dict(ngrams))


def test_the_graph_is_deterministic_and_openfst_reads_it(tmp_path):
    rng = np.random.default_rng(0)
    hclg, _ = build_hclg(random_hmm(rng), PRONOUNCER, random_ngrams(rng, 3))
    emitting = np.column_stack([hclg.sources, hclg.arcs["input"]])[hclg.arcs["input"] > 0]
    assert len(np.unique(emitting, axis=0)) == len(emitting)

    write_openfst(hclg, tmp_path / "HCLG.fst")
    read = from_kaldifst(kaldifst.StdVectorFst.read(str(tmp_path / "HCLG.fst")))
    assert read.start == hclg.start
    for name in ("final", "first_arc", "arcs"):
        assert np.array_equal(getattr(read, name), getattr(hclg, name))
