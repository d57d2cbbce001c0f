"""Networks that a config defines, and what is done with them."""

import json
import re
import shutil
import subprocess

import numpy as np
import onnx
import pytest

from hybrid import storage
from hybrid.adaptation import Adapter
from hybrid.errors import HybridError
from hybrid.model import Model
from hybrid.recipe.config import Source
from hybrid.recipe.consistency import GMMS
from hybrid.recipe.report import write_report
from hybrid.recipe.results import results_table
from hybrid.recipe.stages import open_run, recorded_sources
from hybrid.recognizer import Recognizer
from hybrid.settings import AdaptOptions
from tests.recipe.test_run import rows
from tests.support import ROOT, hybrid, refusal, spoken, write, write_pair, write_wav

CONFIG = """
systems = ["mono", "tri1", "tri2", "tri3", "dnn", "thin", "on-fmllr"]
adapt = { iterations = 1, share = 1, augment = false }

[thin]
like = "on-fmllr"
architecture = "highway"
features = "fbank"
pretraining = "dbn"
teacher = "dnn"

[on-fmllr]
architecture = "mlp"
features = "fmllr"
context = 4
layers = 1
width = 64
epochs = 3
learning_rate = 0.01
augment = false
"""
VOICE = sorted((ROOT / "data/audio/af_sarah0").iterdir())


@pytest.fixture(scope="module")
def trained(finished_run, tmp_path_factory):
    """The experiment folder, and what `run.sh` printed."""
    folder = tmp_path_factory.mktemp("networks")
    exp, config = shutil.copytree(finished_run[0], folder / "exp"), write(folder / "c.toml", CONFIG)
    command = [ROOT / "run.sh", "--exp", exp, "--config", config, "--stage", "thin", "--jobs", "1"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    config.unlink()
    return exp, done.stdout


@pytest.fixture(scope="module")
def speaker(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("speaker") / "mi voz"
    hybrid("adapt", trained[0] / "thin", *VOICE, "--out", path, "--jobs", 1)
    return path


def test_they_learn_and_are_reported_with_their_costs(trained):
    exp, printed = trained
    found = {system: row for (system, name), row in rows(exp).items() if name == "test"}
    assert list(found)[-3:] == ["dnn", "thin", "on-fmllr"]
    for system in ("thin", "on-fmllr"):
        row, size = found[system], (exp / system / "network.onnx").stat().st_size
        assert row["wer"] < 50
        assert row["adapted"] == (system == "on-fmllr")
        assert 4 * row["parameters"] < size < 4 * row["parameters"] + 100_000  # with no teacher
        assert re.search(rf"^{system} +{row['parameters'] / 1e6:.2f} M ", printed, re.MULTILINE)


def test_results_keep_the_systems_when_the_config_is_not_repeated(trained):
    assert hybrid("results", "--exp", trained[0]).stdout == trained[1]


def test_a_network_on_fmllr_features_works_from_a_copy_of_its_folder(trained, tmp_path):
    model = shutil.copytree(trained[0] / "on-fmllr", tmp_path / "model")
    _, text, samples = spoken("train")[0]
    audio = write_pair(tmp_path / "call", samples, text)
    assert hybrid("transcribe", model, audio, "--jobs", 1).stdout.strip() == text
    hybrid("align", model, audio, tmp_path / "out", "--jobs", 1)
    (row,) = json.loads((tmp_path / "out/alignments.json").read_bytes())
    assert [word["word"] for word in row["words"]] == text.split()


def test_the_report_aligns_its_examples_when_such_a_network_is_best(trained, tmp_path):
    exp = shutil.copytree(trained[0], tmp_path / "exp")
    config = write(tmp_path / "c.toml", CONFIG.replace('"dnn", "thin", ', ""))
    quiet = write(tmp_path / "d.toml", "".join(f"{gmm}.decode = false\n" for gmm in GMMS))
    hybrid("results", "--exp", exp, "--config", config, "--config", quiet)
    assert "Word error rate of on-fmllr" in (exp / "report.html").read_text("utf-8")


def test_adaptation_is_measured_from_the_unadapted_decode_on(
    trained, small_corpus, tmp_path, monkeypatch
):
    monkeypatch.setattr("hybrid.recipe.adapting.PARTS", 2)
    exp = shutil.copytree(trained[0], tmp_path / "exp")
    run = open_run(
        small_corpus, [*recorded_sources(exp), Source("c", {"thin": {"adapt": True}})], exp
    )
    run.execute(run.stage_named("thin"))

    errors, row = storage.load_arrays(exp / "thin/adapt_test/errors.npz"), rows(exp)["thin", "test"]
    assert row == rows(trained[0])["thin", "test"]
    for key in ("seen", "others"):
        assert errors[key].shape == (2, 27)
        assert errors[key][0].sum() == pytest.approx(row["errors"])
    assert re.search(rf"other utterances +0 +{row['wer']:.2f}\n", "\n".join(results_table(run)))
    assert 'aria-label="WER (%) against iteration"' in write_report(run).read_text("utf-8")


def test_adapting_changes_the_gates_and_nothing_else(trained, speaker, tmp_path):
    model = onnx.load(trained[0] / "thin/network.onnx")
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    gates = {name: w for name, w in storage.load_arrays(speaker).items() if name != "network"}
    assert set(gates) == {"network.encoder.gates.weight", "network.encoder.gates.bias"}
    for name, weights in gates.items():
        assert 0 < np.abs(weights - onnx.numpy_helper.to_array(stored[name])).max() < 0.5
        stored[name].CopyFrom(onnx.numpy_helper.from_array(weights, name))
    edited = shutil.copytree(trained[0] / "thin", tmp_path / "edited")
    onnx.save(model, edited / "network.onnx")

    frames = np.random.default_rng(0).standard_normal((50, 40), "f4")
    plain, adapted, expected = (
        next(Model(*given).acoustic.scores(frames)).table
        for given in ([trained[0] / "thin"], [trained[0] / "thin", speaker], [edited])
    )
    np.testing.assert_allclose(adapted, expected, atol=1e-4)
    assert np.abs(adapted - plain).max() > 0.01


def test_transcribe_takes_a_speakers_file_only_for_its_model(trained, speaker, tmp_path):
    thin = trained[0] / "thin"
    heard = hybrid("transcribe", thin, VOICE[3], "--speaker", speaker).stdout
    assert "cinco cero uno uno" in heard
    assert "not made for" in refusal(
        "transcribe", trained[0] / "dnn", VOICE[3], "--speaker", speaker
    )
    cut = tmp_path / "cut.npz"
    cut.write_bytes(speaker.read_bytes()[:1000])
    for model, file, message in (
        (trained[0] / "tri1", speaker, "only a highway network"),
        (thin, thin / "hmm.npz", "not made for"),
        *((thin, path, "`hybrid adapt` made") for path in (VOICE[0], cut, tmp_path / "absent")),
    ):
        with pytest.raises(HybridError, match=message):
            Recognizer(model, speaker=file)


def test_mistakes_in_adapting_get_one_clear_line(trained, speaker, tmp_path):
    thin, out, before = trained[0] / "thin", tmp_path / "out.npz", speaker.read_bytes()
    assert "exists already" in refusal("adapt", thin, *VOICE, "--out", speaker)
    assert speaker.read_bytes() == before
    with pytest.raises(HybridError, match="only a highway"):
        Adapter(Recognizer(trained[0] / "dnn"), AdaptOptions(), seed=0)
    adapter = Adapter(Recognizer(thin), AdaptOptions(), seed=0)
    silence = write_wav(tmp_path / "silence.wav", np.zeros(40000))
    brief = write_wav(tmp_path / "brief.wav", spoken("test")[0][2][:16000])
    for audio, message in ((silence, "no speech"), (brief, "under 3 s of words")):
        with pytest.raises(HybridError, match=message):
            adapter.learn([audio], None, out)
    assert not out.exists()
