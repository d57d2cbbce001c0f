import itertools

import numpy as np
import pytest

from hybrid.graph.hmms import add_transition_costs, phone_bigram
from hybrid.hmm.phones import POSITIONS
from hybrid.search.beam import Weights
from tests.oracles import exact_viterbi, phone_sequence_cost
from tests.support import PRONOUNCER, random_hmm


@pytest.mark.parametrize("seed", range(8))
def test_the_best_path_is_the_best_of_all_phone_sequences(seed):
    rng, count = np.random.default_rng(seed), len(PRONOUNCER.phones)
    hmm, costs = random_hmm(rng, context=False), rng.uniform(0, 4, (count, count))
    costs[rng.random(costs.shape) < 0.2] = np.inf
    table = 8 * rng.standard_normal((11, hmm.num_pdfs))
    graph = add_transition_costs(phone_bigram(hmm, costs), hmm)

    cost, _, found = exact_viterbi(graph, hmm.pdf_of, table, Weights(2))

    every = {
        phones: phone_sequence_cost(hmm, [POSITIONS * phone for phone in phones], table, 2)
        + sum(costs[pair] for pair in itertools.pairwise([0, *phones, 0]))
        for length in (1, 2, 3)
        for phones in itertools.product(range(1, count), repeat=length)
    }
    assert tuple(found) == min(every, key=every.get)
    assert cost == pytest.approx(min(every.values()), abs=1e-3)
