"""Corpora as people bring them, through the recipe."""

import json
import re

import numpy as np
import pytest

from hybrid.lang.numerals import cardinal
from hybrid.recipe import prepared
from hybrid.recipe.experiment import Experiment
from hybrid.recipe.features import load_features
from hybrid.report.wer import Errors
from tests.support import hybrid, refusal, spoken, write, write_pair, write_wav

QUICK = """systems = ["mono", "tri1"]
mono = { passes = 12, gaussians = 300, decode = false }
tri1 = { passes = 3, gaussians = 300 }
decode = { lm_weights = [12], word_penalties = [0] }
"""


def run(corpus, *flags):
    write((corpus if corpus.is_dir() else corpus.parent) / "recipe.toml", QUICK)
    return "run", "--corpus", corpus, "--exp", corpus.parent / "exp", *flags


def sheet(folder, texts):
    rows = ["Archivo;Hablante;Frase"]
    for number, ((speaker, _, samples), text) in enumerate(
        zip(spoken("train")[::4], texts, strict=True)
    ):
        write_wav(folder / f"audio/{number}.wav", samples.clip(-1, 1))
        rows.append(f"{number}.wav;{speaker};{text}")
    return write(folder / "frases.csv", "\ufeff" + "\r\n".join(rows))


@pytest.fixture(scope="module")
def texts():
    return [text for _, text, _ in spoken("train")[::4]]


def test_alignment_picks_how_numerals_were_read(texts, tmp_path):
    values = {cardinal(number): str(number) for number in range(1000)}
    numbers = re.compile(rf"\b({'|'.join(sorted(values, key=len, reverse=True))})\b")
    typed = [re.sub(r"(?<=\d) (?=\d)", "", numbers.sub(lambda m: values[m[0]], t)) for t in texts]
    assert sum(len(text) > 7 and text.isdigit() for text in typed) > 10

    hybrid(*run(sheet(tmp_path, typed), "--language", "es", "--stop-stage", "data"))

    for name in ("train", "test"):
        found = prepared.utterances(Experiment(tmp_path / "exp"), name)
        assert np.mean([u.text == texts[int(u.id)] for u in found]) > 0.9


def test_a_few_wrong_transcripts_are_listed_and_left_out(texts, tmp_path):
    wrong = {3: texts[50], 80: texts[7], 120: texts[120] + " uno" * 300}
    said = hybrid(*run(sheet(tmp_path, [wrong.get(n, t) for n, t in enumerate(texts)]))).stderr

    exp = Experiment(tmp_path / "exp")
    ids = prepared.utterance_ids(exp, "train")
    _, *rows = (line.split("\t") for line in (exp.root / "mono/misfits.tsv").open(encoding="utf-8"))
    assert {row[0] for row in rows} == set(map(str, wrong)) & set(ids) != set()
    assert [float(row[2]) for row in rows] == sorted((float(row[2]) for row in rows), reverse=True)
    assert f"frases.csv:{int(rows[0][0]) + 2}: {rows[0][0]}" in said
    bounds = load_features(exp, "features/mfcc_train").bounds
    aligned = np.load(exp.root / "tri1/training.npz")["alignment"][bounds[:-1]] > 0
    assert set(np.array(ids)[~aligned]) == {row[0] for row in rows}
    assert len(ids) + sum(len(prepared.utterance_ids(exp, n)) for n in ("dev", "test")) == len(
        texts
    )


@pytest.mark.parametrize("first", [0, 150])
def test_rows_that_have_slipped_stop_the_run(first, texts, tmp_path):
    corpus = sheet(tmp_path, [*texts[:first], *texts[first + 1 :], "uno"])
    assert "rows slipped" in refusal(*run(corpus))
    assert "rows slipped" in refusal(*run(corpus, "--stage", "tri1"))


def test_one_long_recording_is_cut_up_with_no_model_to_start_from(tmp_path):
    said = spoken("train")[:140]
    audio, text = np.concatenate([s for _, _, s in said]), "\n".join(t for _, t, _ in said)
    write_pair(tmp_path / "c/talk", audio, text)

    hybrid(*run(tmp_path / "c", "--stop-stage", "data"))

    exp = Experiment(tmp_path / "exp")
    pieces = [u for name in ("train", "dev", "test") for u in prepared.utterances(exp, name)]
    pieces.sort(key=lambda piece: piece.clip.start)
    assert max(piece.clip.end - piece.clip.start for piece in pieces) <= 30
    kept = Errors.between([text.split()], [" ".join(piece.text for piece in pieces).split()])
    assert kept.percent < 3
    ends = np.cumsum([len(samples) for _, _, samples in said]) / 8000
    for piece in pieces:
        first, last = np.searchsorted(ends, [piece.clip.start - 0.3, piece.clip.end + 0.3])
        assert piece.text in " ".join(text for _, text, _ in said[first : last + 1])


def test_several_test_sets_with_character_error_rates(tmp_path):
    parts = {
        "train": spoken("train")[::5],
        "test_a": spoken("dev")[:6],
        "test_b": spoken("test")[:6],
    }
    for name, part in parts.items():
        for number, (speaker, text, samples) in enumerate(part):
            write_pair(tmp_path / "c" / name / speaker / str(number), samples, text)
    hybrid(*run(tmp_path / "c", "--cer", "--private"))
    rows = json.loads((tmp_path / "exp/results.json").read_bytes())
    assert [row["set"] for row in rows] == ["dev", "test_a", "test_b"]
    assert rows[0]["cer"] < rows[0]["wer"] < 40
    assert b"audio/" not in (tmp_path / "exp/report-private.html").read_bytes()
