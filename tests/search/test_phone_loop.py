import numpy as np
import pytest

from hybrid.graph.hmms import phone_loop
from hybrid.hmm.phones import MARKED_SILENCE, mark
from hybrid.search.beam import Search, Weights
from hybrid.search.loop import PhoneLoop
from hybrid.search.scores import Scores
from tests.oracles import tree_pdf
from tests.search.test_beam import NO_PRUNING
from tests.support import PRONOUNCER, random_hmm


def planted_alignment(rng, hmm):
    """The transition ids of random words and pauses, and the frames of each word."""
    ids, spans = [], []
    for length in rng.integers(4, size=12):
        phones = rng.integers(3, len(PRONOUNCER.phones), size=length).tolist()
        start = len(ids)
        for phone in mark(phones) if phones else [MARKED_SILENCE]:
            for state in range(3):
                pdf = tree_pdf(hmm, [MARKED_SILENCE, phone, MARKED_SILENCE], state)
                entering = 1 + 8 * pdf + 2 * (phone % 4)
                ids += [entering] + [entering + 1] * rng.integers(4)
        spans += [[start, len(ids)]] * bool(phones)
    return np.array(ids, np.int32), spans


@pytest.mark.parametrize("seed", range(6))
def test_word_spans_are_those_planted(seed):
    rng = np.random.default_rng(seed)
    hmm = random_hmm(rng, context=seed % 2)
    alignment, spans = planted_alignment(rng, hmm)
    assert hmm.word_spans(alignment).tolist() == spans
    assert hmm.word_spans(alignment[: spans[0][0]]).shape == (0, 2)
    cut = spans[1][0] + 1
    assert hmm.word_spans(alignment[:cut]).tolist() == [spans[0], [cut - 1, cut]]


@pytest.mark.parametrize("seed", range(6))
def test_the_phone_loop_is_viterbi_over_any_phones(seed):
    rng = np.random.default_rng(seed)
    hmm = random_hmm(rng, context=seed % 2)
    table = rng.normal(size=(40, hmm.num_pdfs)) * 5
    roots = hmm.tree.root_of_pdf
    before, after = roots[:, None], roots[None]
    follows = np.where(before % 3 == 2, after % 3 == 0, after == before + 1)
    allowed = follows | np.eye(hmm.num_pdfs, dtype=bool)
    best = np.where(roots % 3 == 0, table[0], -np.inf)
    for frame in table[1:]:
        best = np.where(allowed, best[:, None], -np.inf).max(axis=0) + frame

    path = Search(phone_loop(hmm), hmm.pdf_of).run([Scores.known(table)], NO_PRUNING, Weights(1))

    assert (path.complete, len(path.words), path.graph_cost) == (True, 0, 0)
    assert path.log_likelihood == pytest.approx(best.max(), abs=0.01)
    along = PhoneLoop.of(hmm).along_best_path(table.astype("f4"))
    assert along == pytest.approx(table[np.arange(40), hmm.pdf_of[path.alignment]], abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_the_loop_on_arrays_follows_pairs_of_pdfs_as_the_graph_does(seed):
    rng = np.random.default_rng(seed)
    hmm = random_hmm(rng, context=seed % 2).at_step(3)
    table = 5 * rng.standard_normal((1 + 20 * seed, hmm.num_pdfs), "f4")
    path = Search(phone_loop(hmm), hmm.pdf_of).run([Scores.known(table)], NO_PRUNING, Weights(1))
    expected = table[np.arange(len(table)), hmm.pdf_of[path.alignment]]
    assert PhoneLoop.of(hmm).along_best_path(table).tolist() == expected.tolist()
