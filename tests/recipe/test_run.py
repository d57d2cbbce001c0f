import json
import re
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from filelock import FileLock

from hybrid import storage
from hybrid.recipe.config import read_source
from hybrid.recipe.stages import open_run
from tests.support import ROOT, hybrid, refusal, write


def rows(exp):
    return {
        (row["system"], row["set"]): row for row in json.loads((exp / "results.json").read_bytes())
    }


def redone(*arguments):
    return re.findall(r"^(\S+): .*\([\d.]+ s\)$", hybrid("run", *arguments).stderr, re.MULTILINE)


def edit(path, change):
    write(path, change(path.read_text("utf-8")))


@pytest.fixture
def exp(finished_run, tmp_path):
    return shutil.copytree(finished_run[0], tmp_path / "exp")


def test_every_system_learns_and_is_reported(finished_run, small_corpus):
    exp, printed = finished_run
    systems = ["mono", "tri1", "tri2", "tri3_si", "tri3", "dnn", "cnn"]
    assert list(rows(exp)) == [(system, name) for name in ("dev", "test") for system in systems]
    for (system, _), row in rows(exp).items():
        costs = "parameters", "multiply_adds", "megabytes", "train_seconds", "train_megabytes"
        assert all(row[cost] > 0 for cost in (*costs, "times_real_time"))
        assert row["wer"] < 50
        assert row["adapted"] == (system == "tri3")
        assert row["family"] == ("nnet" if system in systems[-2:] else "gmm")
        assert re.search(rf"^{system} .* {row['wer']:.2f} ", printed, re.MULTILINE)
    for system, name in (("mono", "dev"), ("tri3_si", "test"), ("tri3", "test"), ("cnn", "test")):
        row = rows(exp)[system, name]
        scored = hybrid("score", small_corpus / name / "text", exp / row["hypotheses"]).stdout
        assert f"WER {row['wer']:.2f}% ({row['errors']} of {row['words']})" in scored
    assert "relative gain" in printed
    assert "synthetic" in printed


def test_each_stage_has_its_script(tmp_path):
    config = read_source(write(tmp_path / "c.toml", 'both = { of = ["dnn", "cnn"] }'))
    stages = open_run(ROOT / "data", [config], tmp_path).every_stage.values()
    assert {path.name for path in (ROOT / "steps").iterdir()} == {stage.script for stage in stages}
    for stage in stages:
        name = "" if stage.command.endswith(f" {stage.name}") else f"{stage.name} "
        assert f'hybrid stage {name}"$@"' in (ROOT / "steps" / stage.script).read_text()


def test_a_rerun_redoes_only_what_changed(exp, small_corpus, tmp_path):
    common = "--corpus", small_corpus, "--exp", exp
    assert redone("--corpus", small_corpus / "train/..", "--exp", exp) == []

    only_mono = write(tmp_path / "c.toml", 'systems = ["mono"]')
    assert redone(*common, "--config", only_mono) == []
    assert {system for system, _ in rows(exp)} == {"mono"}

    config = write(tmp_path / "c.toml", "decode.beam = 9")
    steps = redone(*common, "--config", config, "--stage", "tri1", "--stop-stage", "tri1")
    assert steps == ["tri1/tuning", "tri1/decode_dev", "tri1/decode_test"]

    write(config, "tri2.gaussians = 400")
    assert (
        redone("--exp", exp, "--config", config, "--stage", "tri2", "--stop-stage", "tri2")[0]
        == "tri2"
    )
    assert {system for system, _ in rows(exp)} == {"mono", "tri1", "tri2"}
    assert "tri3 is out of date" in refusal("run", "--exp", exp, "--stage", "cnn")


def test_a_killed_run_resumes_to_the_same_model_on_any_number_of_jobs(exp, finished_run):
    shutil.rmtree(exp / "tri3")
    arguments = ["stage", "tri3", "--exp", str(exp)]
    with subprocess.Popen([sys.executable, "-m", "hybrid", *arguments]) as process:
        while process.poll() is None and not (exp / "tri3.partial/checkpoint.npz").exists():
            time.sleep(0.001)
        process.kill()

    assert "resuming after pass" in hybrid(*arguments, "--jobs", 3).stderr

    for name in ("gmm.npz", "adapted_gmm.npz", "training.npz"):
        found, expected = (storage.load_arrays(e / "tri3" / name) for e in (exp, finished_run[0]))
        assert all(np.array_equal(found[key], expected[key]) for key in expected)


def test_a_flawed_corpus_trains_and_mending_it_redoes_little(small_corpus, tmp_path):
    corpus, exp = shutil.copytree(small_corpus, tmp_path / "corpus"), tmp_path / "exp"
    shutil.rmtree(corpus / "dev")
    edit(
        corpus / "train/text",
        lambda text: text.replace(" gracias", " 谢谢").replace("\n", " uno" * 200 + "\n", 1),
    )
    key, file = (corpus / "test/wav.scp").read_text().split()[:2]
    write(corpus / file, "not audio")
    arguments = "--corpus", corpus, "--exp", exp, "--stop-stage", "mono"

    said = hybrid("run", *arguments).stderr

    assert re.search(r'train/text:\d+: "谢谢" \(\d+ times\) cannot be pronounced', said)
    assert f"scored as deletions: {corpus / file}" in said
    assert "train/text:1: af_alloy0-00" in said
    assert f"{key}\n" in (exp / "mono/decode_test/text").read_text("utf-8")
    assert (
        rows(exp)["mono", "test"]["words"] == len((corpus / "test/text").read_bytes().split()) - 27
    )

    shutil.copy(small_corpus / file, corpus / file)
    assert redone(*arguments) == ["features/mfcc_test", "mono/decode_test"]
    edit(corpus / "lm.txt", lambda text: text + "llama a zacarías\n")
    assert redone(*arguments)[:2] == ["data/lm", "mono/graph"]


def test_one_file_is_enough_to_train_and_tags_are_not_scored(small_corpus, tmp_path):
    audio, corpus = small_corpus / "audio/af_alloy0/af_alloy0-00.opus", tmp_path / "corpus"
    for name in ("train", "dev", "test"):
        write(corpus / name / "wav.scp", f"u {audio}")
        write(corpus / name / "text", "u <noise> uno dos")
    write(corpus / "lexicon.txt", "uno u n o\ndos d o s\ntres t r e s\n<noise> NSN")
    hybrid("run", "--corpus", corpus, "--exp", tmp_path / "exp", "--stop-stage", "tri3")
    assert rows(tmp_path / "exp")["tri3", "test"]["words"] == 2
    assert "noise" not in (tmp_path / "exp/tri3/decode_test/text").read_text()


def test_another_corpus_never_overwrites_models(exp, finished_run):
    other = "--corpus", ROOT / "data", "--exp", exp
    assert "holds a run on" in refusal("run", *other, "--stage", "tri1")
    hybrid("run", *other, "--stop-stage", "data")
    assert rows(exp) == {}
    (kept,) = (exp / "previous").iterdir()
    assert hybrid("results", "--exp", kept).stdout == finished_run[1]


def test_folders_of_the_users_own_are_left_alone(small_corpus, tmp_path):
    notes = write(tmp_path / "data/train/notes.txt", "mine")
    assert "not made by hybrid" in refusal("run", "--corpus", small_corpus, "--exp", tmp_path)
    assert notes.read_text() == "mine"


def test_two_runs_cannot_share_a_folder(exp):
    with FileLock(exp / ".lock"):
        assert "another run" in refusal("stage", "mono", "--exp", exp)


def test_mistakes_get_one_clear_line(small_corpus, tmp_path):
    run = "run", "--exp", tmp_path / "exp", "--corpus"
    assert "no such folder" in refusal(*run, tmp_path / "absent")
    assert "absent.toml: No such file" in refusal(*run, small_corpus, "--config", "absent.toml")
    assert 'did you mean "mono"' in refusal(*run, small_corpus, "--stage", "moon")
    assert "run the earlier stages" in refusal(*run, small_corpus, "--stage", "tri1")
    config = write(tmp_path / "c.toml", 'systems = ["dnn"]\ndnn.align_from = "tri3"')
    assert "leaves out" in refusal(*run, small_corpus, "--config", config)
    assert "not a language code" in refusal(*run, small_corpus, "--language", "español")
    assert 'did you mean "text"' in refusal(*run, small_corpus, "--column", "texto=Frase")
