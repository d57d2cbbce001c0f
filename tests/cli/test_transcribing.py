import json
import shutil
from dataclasses import astuple, replace

import numpy as np
import pytest

from hybrid import HybridError, Recognizer
from hybrid.cli import commands, transcribing
from hybrid.transcript import Alternative, HeardWord, Transcript, joined, srt_lines
from tests.support import write
from tests.test_grammar import DIGITS, NUMBER

SAID = ["dos", "ocho", "nueve"]


@pytest.fixture
def grammar(tmp_path):
    return write(tmp_path / "g.jsgf", f"#JSGF V1.0;\ngrammar g;\npublic <s> = ({DIGITS})+;\n")


@pytest.fixture
def transcribe(grammar, capsys):
    def run(*more):
        given = map(str, ["transcribe", "es", *more, "--grammar", grammar])
        transcribing.transcribe(commands.build_parser().parse_args(list(given)))
        return capsys.readouterr().out.splitlines()

    return run


def test_a_ctm_has_the_times_and_confidences_of_the_json(transcribe, tmp_path):
    audio = shutil.copy(NUMBER, tmp_path / "mi llamada.opus")
    rows = [line.split() for line in transcribe(audio, "--format", "ctm")]
    words = json.loads(*transcribe(audio, "--format", "json"))["words"]
    assert [(row[0], row[1], row[4]) for row in rows] == [("mi_llamada", "1", w) for w in SAID]
    for row, word in zip(rows, words, strict=True):
        wanted = word["start"], word["end"] - word["start"], word["confidence"]
        assert [float(row[k]) for k in (2, 3, 5)] == pytest.approx(wanted, abs=1e-3)
        assert 0.5 < word["confidence"] <= 1


def test_alternatives_are_ranked_and_share_the_probability(grammar):
    recognizer = Recognizer("es", grammar)
    recognizer.model.tuning = replace(recognizer.model.tuning, lattice_beam=30)
    texts, chances = zip(*map(astuple, recognizer.transcribe(NUMBER).alternatives), strict=True)
    assert (texts[0].split(), len(set(texts))) == (SAID, 5)
    assert np.diff(chances).max() <= 0
    assert 0.9 < sum(chances) < 1.0001


def test_lattices_come_with_their_words_and_overwrite_nothing(transcribe, tmp_path):
    twin = shutil.copy(NUMBER, tmp_path)
    lines = transcribe(NUMBER, twin, "--nbest", 2, "--lattices", out := tmp_path / "new/lat.txt")
    assert lines[0].split("\t")[::2] == [str(NUMBER), " ".join(SAID)]
    words = (out.parent / "words.txt").read_text("utf-8").split()[::2]
    first, second = (entry.splitlines() for entry in out.read_text("utf-8").strip().split("\n\n"))
    assert first[0] != second[0]
    assert {words[int(arc.split()[2])] for arc in first[1:-1]} >= set(SAID)

    with pytest.raises(HybridError, match="exists already"):
        transcribe(NUMBER, "--lattices", out)
    mine = write(tmp_path / "words.txt", "mine 1\n")
    with pytest.raises(HybridError, match="other words"):
        transcribe(NUMBER, "--lattices", tmp_path / "lat.txt")
    assert mine.read_text() == "mine 1\n"


@pytest.mark.parametrize("more", [(NUMBER, "--format", "srt"), ("--format", "ctm", "--nbest", 2)])
def test_what_a_format_cannot_hold_is_refused(transcribe, more):
    with pytest.raises(HybridError, match="one"):
        transcribe(NUMBER, *more)


def test_subtitles_break_at_pauses_and_when_long():
    def said(*starts):
        return [HeardWord("veinticuatro", start, start + 0.5, 1, []) for start in starts]

    lines = list(srt_lines(Transcript([said(1, 2, 3, 4), said(3659.5)], [], {})))
    assert lines[:4] == ["1", "00:00:01,000 --> 00:00:03,500", " ".join(["veinticuatro"] * 3), ""]
    assert lines[8:10] == ["3", "01:00:59,500 --> 01:01:00,000"]


def test_the_alternatives_of_pieces_multiply():
    first = [Alternative("a", 0.75), Alternative("", 0.25)]
    second = [Alternative("", 0.5), Alternative("a", 0.5)]
    assert joined(first, second, 2) == [Alternative("a", 0.5), Alternative("a a", 0.375)]
