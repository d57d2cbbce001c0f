from collections import defaultdict

import numpy as np

from hybrid import storage
from hybrid.decoder import Decoded
from hybrid.recipe.experiment import Experiment
from hybrid.recipe.features import load_features
from hybrid.recipe.results import read_hypotheses
from hybrid.recipe.tuning import best_cell
from hybrid.recognizer import Recognizer
from hybrid.search.lattice import Lattices


def test_a_far_cell_must_save_errors_to_be_chosen():
    distances = np.array([[0, 1, 2, 3, 4]])
    assert best_cell(np.array([[9, 9, 9, 8, 8]]), distances) == 0
    assert best_cell(np.array([[90, 90, 90, 80, 80]]), distances) == 4


def test_tuning_leaves_what_a_decode_of_dev_gives(finished_run):
    exp, _ = finished_run
    recognizer = Recognizer(exp / "tri3")
    passes = recognizer.decode(load_features(Experiment(exp), "features/mfcc_dev"))
    for file, paths in zip(["text_si", "text"], passes, strict=True):
        assert recognizer.spell(paths) == read_hypotheses(exp / "tri3/decode_dev" / file)


def test_the_lattices_and_the_ctm_hold_the_text(finished_run):
    exp, _ = finished_run
    recognizer, folder = Recognizer(exp / "tri1"), exp / "tri1/decode_test"
    lattices, tuning = storage.load(folder / "lattices.npz", Lattices), recognizer.model.tuning
    paths = Decoded.picked(list(lattices), tuning.first_pass, tuning.mbr).paths
    assert recognizer.spell(paths) == read_hypotheses(folder / "text")

    timed = defaultdict(list)
    for key, *_, word, confidence in map(
        str.split, (folder / "ctm").read_text("utf-8").splitlines()
    ):
        timed[key].append(word)
        assert 0 <= float(confidence) <= 1
    for key, *words in map(str.split, (folder / "text").read_text("utf-8").splitlines()):
        assert timed[key] == words
    assert all(row["oracle_wer"] <= row["wer"] for row in storage.load_json(exp / "results.json"))
