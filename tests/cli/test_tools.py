import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from hybrid import HybridError, Recognizer
from hybrid.audio import read_audio, resample
from hybrid.report.wer import Errors
from tests.support import hybrid, refusal, write, write_wav


@pytest.fixture(scope="module")
def calls(small_corpus):
    """Audio files, and the words in them."""
    scp, text = (
        (small_corpus / "train" / n).read_text("utf-8").splitlines()[::30]
        for n in ("wav.scp", "text")
    )
    return [small_corpus / line.split()[1] for line in scp], [line.split()[1:] for line in text]


@pytest.mark.parametrize("system", ["mono", "tri3", "cnn"])
def test_a_copied_model_hears_stereo_recordings_at_another_rate(
    system, finished_run, calls, tmp_path
):
    model, files = shutil.copytree(finished_run[0] / system, tmp_path / "model"), []
    for audio in calls[0]:
        samples = resample(*read_audio(audio), 44100)
        files.append(
            write_wav(tmp_path / f"{audio.stem}.wav", np.column_stack([samples] * 2), 44100)
        )

    printed = hybrid("transcribe", model, *files, "--format", "json").stdout

    heard = [json.loads(line)["text"].split() for line in printed.splitlines()]
    assert Errors.between(calls[1], heard).percent < 20
    assert Recognizer(model).transcribe(files[1]).text.split() == heard[1]


@pytest.mark.parametrize("system", ["tri3", "cnn"])
def test_a_bad_file_spoils_no_other(system, finished_run, calls, tmp_path):
    brief = write_wav(tmp_path / "brief.wav", np.zeros(10))
    done = hybrid(
        "transcribe", finished_run[0] / system, "absent.wav", brief, calls[0][0], check=False
    )
    assert done.returncode == 1
    assert "error: absent.wav" in done.stderr
    assert [bool(line.split("\t")[1]) for line in done.stdout.splitlines()] == [False, True]


@pytest.mark.parametrize("system", ["mono", "tri3", "cnn"])
@pytest.mark.parametrize("level", [0, 0.05])
def test_silence_and_steady_noise_hold_no_words(system, level, finished_run, tmp_path):
    audio = write_wav(tmp_path / "a.wav", np.random.default_rng(0).normal(0, level, 40000))
    assert Recognizer(finished_run[0] / system).transcribe(audio).words == []


def test_recognition_needs_no_torch(finished_run, calls):
    code = "import hybrid, sys; hybrid.Recognizer(sys.argv[1]).transcribe(sys.argv[2])"
    code += "; print(*sys.modules)"
    modules = subprocess.check_output(
        [sys.executable, "-c", code, finished_run[0] / "cnn", calls[0][0]]
    )
    assert b"onnxruntime" in modules.split()
    assert b"torch" not in modules.split()


@pytest.mark.parametrize("file", ["model.json", "hmm.npz", "network.onnx", "graph/graph.npz"])
def test_a_damaged_model_is_named(file, finished_run, tmp_path):
    path = shutil.copytree(finished_run[0] / "cnn", tmp_path / "model") / file
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(HybridError, match=f"{path.name}: the file is damaged"):
        Recognizer(tmp_path / "model")


def test_a_later_format_is_refused(tmp_path):
    write(tmp_path / "model.json", '{"format": 99}')
    assert "later version" in refusal("transcribe", tmp_path, "a.wav")


def test_score_counts_a_missing_hypothesis_as_deletions(tmp_path):
    reference = write(tmp_path / "ref", "a uno dos\nb tres\nc Sí\n")
    printed = hybrid("score", reference, write(tmp_path / "hyp", "c sí\na uno doce\n")).stdout
    assert printed.startswith("WER 50.00% (2 of 4)\nSER 66.67% (2 of 3)\n")


def test_g2p():
    assert (
        hybrid("g2p", "Muñoz", "quince").stdout
        == "Muñoz m u ny o s\nMuñoz m u ny o\nquince k i n s e\n"
    )
    assert "numerals" in refusal("g2p", "55")
