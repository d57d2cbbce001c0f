"""A network that MMI trains on fbank and fMLLR features, and one on fbank alone."""

import json
import shutil
from pathlib import Path

import pytest

from hybrid import Recognizer
from hybrid.alignment import align
from hybrid.errors import HybridError
from hybrid.features.utterances import Utterances
from hybrid.graph.lexicon import Pronouncer
from hybrid.model import Model
from hybrid.recipe import prepared
from hybrid.recipe.config import read_config
from hybrid.recipe.experiment import Experiment
from hybrid.recipe.results import read_hypotheses
from hybrid.report.wer import Errors
from tests.recipe.test_run import rows
from tests.support import hybrid, write

CONFIG = """
systems = ["mono", "tri1", "tri2", "tri3", "plain", "both", "all"]
lang = { learn_probabilities = true }
finetuned = { epochs = 1, augment = false }
all = { of = ["tri3", "plain", "both"] }
both = { like = "plain", architecture = "cnn", features = "both", denominator = "lm" }

[plain]
architecture = "tdnn"
loss = "mmi"
layers = 2
width = 64
epochs = 6
batch_size = 8
distorted_share = 0.5
learning_rate = 0.01
"""


@pytest.fixture(scope="module")
def exp(finished_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mmi")
    exp, config = shutil.copytree(finished_run[0], folder / "exp"), write(folder / "c.toml", CONFIG)
    hybrid("run", "--exp", exp, "--config", config, "--stage", "tri3", "--jobs", 1)
    return exp


def test_they_learn_and_combine_with_a_gmm(exp):
    found = rows(exp)
    for system, adapted in {"plain": False, "both": True, "all": True}.items():
        assert found[system, "test"]["wer"] < 45
        assert found[system, "test"]["adapted"] == adapted


def test_pauses_are_learnt(exp):
    pauses = json.loads((exp / "plain/graph/pauses.json").read_bytes())
    assert pauses["llama"] < pauses[""] < max(pauses.values()) < 1


@pytest.mark.parametrize("system", ["plain", "both"])
def test_files_get_the_words_of_the_recipe_at_the_times_of_a_gmm(exp, system):
    files = [utterance.clip.file for utterance in prepared.utterances(Experiment(exp), "test")[:6]]
    own, gmm = (list(map(Recognizer(exp / name).transcribe, files)) for name in (system, "tri3"))
    stored = read_hypotheses(exp / system / "decode_test/text")[:6]
    assert Errors.between(stored, [each.text.split() for each in own]).percent <= 30 * (
        system == "both"
    )
    # So small a GMM lets the last word run on into noise, but knows where it starts.
    starts = [(a.words[-1].start, b.words[-1].start) for a, b in zip(own, gmm, strict=True)]
    assert sorted(abs(a - b) for a, b in starts)[3] < 0.1


@pytest.mark.parametrize("system", ["plain", "both"])
def test_they_align(exp, system, small_corpus, tmp_path):
    utterance = prepared.utterances(Experiment(exp), "train")[0]
    write(tmp_path / "corpus/a.txt", utterance.text)
    shutil.copy(utterance.clip.file, tmp_path / "corpus/a.opus")
    for name in (system, "tri3"):
        hybrid("align", exp / name, tmp_path / "corpus", tmp_path / name, "--jobs", 1)
    own, gmm = (
        [
            line.split()
            for line in next((tmp_path / name).rglob("words.ctm")).read_text().splitlines()
        ]
        for name in (system, "tri3")
    )
    assert [row[4] for row in own] == utterance.text.split()
    assert [float(row[2]) for row in own] == pytest.approx([float(row[2]) for row in gmm], abs=0.2)


def test_aligned_words_end_within_the_frames(exp):
    model, utterance = Model(exp / "plain"), prepared.utterances(Experiment(exp), "train")[0]
    frames, words = model.extractor.read(Path(utterance.clip.file)), utterance.text.split()
    pronouncer = Pronouncer(model.lexicon.subset(words), model.phones, 0.5)
    (whole,) = align(model, pronouncer, Utterances.join([frames], [0]), [words])
    within_last_phone = round(100 * whole[-1].phones[-1].start) + 1
    cut = Utterances.join([frames[:within_last_phone]], [0])
    (timed,) = align(model, pronouncer, cut, [words])
    assert timed[-1].end == timed[-1].phones[-1].end <= within_last_phone / 100


def test_fine_tuning_keeps_the_loss(exp, small_corpus, tmp_path):
    options = "--config", exp.parent / "c.toml", "--exp", tmp_path / "exp", "--jobs", 1
    hybrid("run", "--init", exp / "plain", "--corpus", small_corpus, *options)
    found = rows(tmp_path / "exp")
    assert found["finetuned", "test"]["wer"] < found["original", "test"]["wer"] + 10
    assert Recognizer(tmp_path / "exp/finetuned").model.hmm.step_frames == 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('loss = "mmi"\nteacher = "dnn"', "needs labels for each frame"),
        ('denominator = "lm"', 'is only for loss = "mmi"'),
        ('features = "both"\nenergy = true', "suits no"),
    ],
)
def test_settings_that_clash_are_refused(settings, message, tmp_path):
    with pytest.raises(HybridError, match=message):
        read_config([write(tmp_path / "c.toml", f"[cnn]\n{settings}")])
