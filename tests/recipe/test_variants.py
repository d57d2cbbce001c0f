"""Sweeps, seeds and folds. They vary GMMs, which train in a second or two."""

import re
import shutil
from statistics import fmean

import pytest

from hybrid import storage
from hybrid.recipe import prepared
from hybrid.recipe.config import Source
from hybrid.recipe.experiment import Experiment
from hybrid.recipe.findings import sweeps
from hybrid.recipe.stages import DATA, open_run
from hybrid.recipe.variants import variants
from tests.support import hybrid, write

CONFIG = """
systems = ["mono", "tri1"]

[experiment]
seeds = [0, 1]
sweep.tri1.gaussians = [250, 500]
"""


@pytest.fixture(scope="module")
def swept(finished_run, tmp_path_factory):
    """The experiment folder, and the finished command."""
    folder = tmp_path_factory.mktemp("sweep")
    exp, config = shutil.copytree(finished_run[0], folder / "exp"), write(folder / "c.toml", CONFIG)
    return exp, hybrid("run", "--exp", exp, "--config", config, "--stage", "experiment")


def variant(exp, gaussians, seed):
    return exp / f"experiment/tri1.gaussians={gaussians},seed={seed}"


def trainings(said):
    return re.findall(r"^(mono|tri1): \d+ pdfs", said, re.MULTILINE)


def test_steps_that_are_the_same_are_made_once(swept):
    exp, done = swept
    assert trainings(done.stderr) == ["tri1", "mono", "tri1", "tri1"]
    assert (variant(exp, 500, 0) / "tri1/gmm.npz").samefile(exp / "tri1/gmm.npz")
    small, large = (variant(exp, gaussians, 1) for gaussians in (250, 500))
    assert (small / "mono/gmm.npz").samefile(large / "mono/gmm.npz")
    assert (small / "mono/gmm.npz").read_bytes() != (exp / "mono/gmm.npz").read_bytes()


def test_the_system_that_changes_is_printed_and_plotted(swept):
    exp, done = swept
    for gaussians in (250, 500):
        tables = (storage.load_json(variant(exp, gaussians, n) / "results.json") for n in (0, 1))
        rates = [r["wer"] for t in tables for r in t if (r["system"], r["set"]) == ("tri1", "test")]
        figures = f"{fmean(rates):.2f}  {min(rates):.2f} to {max(rates):.2f}"
        assert re.search(rf"\n  tri1 +{gaussians} +{figures}\n", done.stdout)
    assert "\n  mono" not in done.stdout
    assert 'aria-label="WER (%) against tri1.gaussians"' in (exp / "report.html").read_text("utf-8")


def test_a_stopped_experiment_shows_nothing_and_resumes(swept, tmp_path):
    exp = shutil.copytree(swept[0], tmp_path / "exp")
    for folder in (variant(exp, 500, 1), exp / "experiment/summary"):
        shutil.rmtree(folder)
    assert "tri1.gaussians" not in hybrid("results", "--exp", exp).stdout
    done = hybrid("run", "--exp", exp, "--stage", "experiment")
    assert trainings(done.stderr) == ["tri1"]
    assert done.stdout == swept[1].stdout


def test_the_figures_of_another_experiment_are_not_shown(swept, small_corpus):
    def shown(**experiment):
        table = {"systems": ["mono", "tri1"], "experiment": experiment}
        return list(sweeps(open_run(small_corpus, [Source("c", table)], swept[0])))

    assert shown(seeds=[0, 1], sweep={"tri1.gaussians": [250, 500]})
    assert not shown(seeds=[0, 1], sweep={"tri1.passes": [2, 3]})


def prepared_sets(run):
    run.execute(DATA)
    return {name: prepared.utterances(run.exp, name) for name in ("train", "dev", "test")}


def speakers(utterances):
    return {utterance.speaker for utterance in utterances}


@pytest.fixture
def whole(finished_run):
    return {n: prepared.utterances(Experiment(finished_run[0]), n) for n in ("train", "dev")}


def test_each_speaker_of_train_is_tested_in_one_fold_which_never_learns_from_them(
    whole, small_corpus, tmp_path
):
    corpus = shutil.copytree(small_corpus, tmp_path / "corpus")
    (corpus / "lm.txt").unlink()
    run = open_run(corpus, [Source("c", {"experiment": {"folds": 2}})], tmp_path / "exp")
    ids, tested = sorted(u.id for u in whole["train"]), []
    for fold in variants(run):
        sets = prepared_sets(fold.run)
        assert not speakers(sets["train"]) & speakers(sets["test"])
        assert sorted(u.id for u in sets["train"] + sets["test"]) == ids
        assert speakers(sets["dev"]) == speakers(whole["dev"])
        train, test = ({w for u in sets[n] for w in u.text.split()} for n in ("train", "test"))
        known = set((fold.run.exp.root / "data/lm/lm.arpa").read_text("utf-8").split())
        assert test - train
        assert not (test - train) & known
        tested += [u.id for u in sets["test"]]
    assert sorted(tested) == ids


def test_a_share_of_train_is_of_whole_speakers_and_within_a_larger_one(
    whole, small_corpus, finished_run, tmp_path
):
    exp, larger = shutil.copytree(finished_run[0], tmp_path / "exp"), whole["train"]
    for share in (0.5, 0.1):
        run = open_run(small_corpus, [Source("c", {"corpus": {"train_share": share}})], exp)
        sets = prepared_sets(run)
        left_out = [u for u in larger if u not in sets["train"]]
        assert len(sets["train"]) == pytest.approx(share * len(whole["train"]), abs=1)
        assert len(sets["train"]) + len(left_out) == len(larger)
        assert len(speakers(left_out) & speakers(sets["train"])) <= 1
        assert sets["dev"] == whole["dev"]
        assert not run.exp.current("mono")
        larger = sets["train"]
