from collections import Counter

import numpy as np
import pytest

from hybrid.graph.fst import Fst, final_costs
from hybrid.graph.habits import with_habits
from hybrid.graph.lexicon import Pronouncer
from hybrid.graph.walks import random_inputs
from hybrid.hmm.model import Hmm
from hybrid.hmm.phones import mark
from hybrid.lang.lexicon import Lexicon

LEXICON = Lexicon(
    {
        "the": {("d", "a"): 1, ("d", "i"): 1},
        "eye": {("a", "i"): 1},
        "I": {("a", "i"): 1},
        "aye": {("a", "i"): 1, ("i",): 0.25},
        "!sil": {("<sil>",): 1},
    }
)
PHONES = LEXICON.phones()
HMM = Hmm.monophones(len(PHONES))


def aligned(*words):
    marked = [phone for word in words for phone in mark([PHONES.index(p) for p in word.split()])]
    return HMM.by_frame(HMM.entering_ids(np.column_stack([marked] * 3))[0])


def test_probabilities_are_smoothed_counts():
    usual = (["the", "eye"], aligned("<sil>", "d i", "a i", "<sil>"))
    rare = (["!sil", "the", "stranger"], aligned("<sil>", "d a", "<sil>", "<spn>"))
    unaligned = (["the"], np.zeros(9, int))
    learnt = with_habits(Pronouncer(LEXICON, PHONES, 0.5), HMM, [usual] * 7 + [rare, unaligned])

    assert learnt.lexicon["the"] == {("d", "i"): 1, ("d", "a"): (1 + 1) / (7 + 1)}
    assert learnt.lexicon["aye"] == LEXICON["aye"]
    assert learnt.pauses == pytest.approx({"the": 2 / 10, "eye": 8 / 9, "": 0.5})
    assert learnt.costs_after("eye") == pytest.approx(-np.log([1 / 9, 8 / 9]))


def test_only_common_homophones_get_phones_of_their_own():
    apart = LEXICON.with_homophones_apart(Counter(I=90, the=70, aye=30, eye=3, stranger=99))
    assert apart.words == LEXICON.words | {"aye": {("a", "i#2"): 1, ("i",): 0.25}}


def test_random_paths_follow_the_costs():
    arcs = [
        (0, 1, 0, -np.log(0.2), 1),
        (0, 2, 0, -np.log(0.8), 1),
        (1, 3, 0, 0, 1),
        (1, 0, 0, 0, 2),
    ]
    graph = Fst.from_tuples(0, final_costs(3, {2: 0}), arcs)
    labels, bounds = random_inputs(graph, np.random.default_rng(0), paths=2000, arcs=5)
    assert bounds.tolist() == list(range(2001))
    assert np.bincount(labels) / 2000 == pytest.approx([0, 0.2, 0.8], abs=0.03)
