import numpy as np
import pytest

from hybrid.features.utterances import Utterances
from hybrid.graph.hmms import add_transition_costs
from hybrid.graph.transcripts import transcript_graphs
from hybrid.hmm.phones import GARBAGE, POSITIONS
from hybrid.search.align import Aligner
from hybrid.search.beam import Weights
from hybrid.search.scores import Scores
from tests.oracles import exact_viterbi, sentence_cost
from tests.support import PRONOUNCER, random_hmm

TRANSCRIPTS = [["aba", "a"], [], ["cab", "unheard-of", "ab"], ["a", "a", "aba"]]


class FramesAreScores:
    def scores(self, frames):
        yield Scores.known(frames)


def align(hmm, transcripts, tables):
    features = Utterances.join(tables, [0] * len(tables))
    aligner = Aligner(transcripts, features.shards(), PRONOUNCER, hmm)
    return np.split(aligner.align(hmm, FramesAreScores(), features), features.bounds[1:-1])


@pytest.mark.parametrize("seed", range(5))
def test_alignment_is_the_best_way_to_say_the_transcript(seed):
    rng = np.random.default_rng(seed)
    hmm = random_hmm(rng)
    tables = [3 * rng.standard_normal((30, hmm.num_pdfs), "f4") for _ in TRANSCRIPTS]
    graphs = transcript_graphs(TRANSCRIPTS, PRONOUNCER, hmm)
    fst = add_transition_costs(graphs.fst, hmm)

    alignments = align(hmm, TRANSCRIPTS, tables)

    for words, table, start, found in zip(
        TRANSCRIPTS, tables, graphs.starts, alignments, strict=True
    ):
        cost, alignment, _ = exact_viterbi(fst, hmm.pdf_of, table, Weights(), start)
        assert found.tolist() == alignment
        assert cost == pytest.approx(sentence_cost(hmm, PRONOUNCER, words, table, 10), abs=1e-3)
    assert GARBAGE in hmm.marked_phone_of[alignments[2]] // POSITIONS


def test_audio_too_short_for_its_transcript_is_left_out():
    hmm = random_hmm(np.random.default_rng(0))
    tables = [np.zeros((frames, hmm.num_pdfs), "f4") for frames in (5, 0, 6)]
    short, empty, fitting = align(hmm, [["ab"]] * 3, tables)
    assert (short.any(), len(empty), fitting.all()) == (False, 0, True)


def test_alignments_convert_to_another_tree():
    rng = np.random.default_rng(0)
    mono, tied = random_hmm(rng, context=False), random_hmm(rng)
    tables = [3 * rng.standard_normal((n, tied.num_pdfs), "f4") for n in (30, 30, 4, 30)]
    alignment, bounds = (
        np.concatenate(align(tied, TRANSCRIPTS, tables)),
        np.array([0, 30, 60, 64, 94]),
    )
    there = mono.converted(alignment, bounds, tied)
    assert np.array_equal(mono.marked_phone_of[there], tied.marked_phone_of[alignment])
    assert np.array_equal(tied.converted(there, bounds, mono), alignment)
