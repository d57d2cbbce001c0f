import json
import re

import numpy as np
import pytest
from praatio import textgrid

from hybrid.aligning import corpus
from hybrid.cli.commands import build_parser
from hybrid.cli.corpus import align
from tests.support import hybrid, spoken, write, write_pair, write_wav


def words_in(folder):
    return [
        w for row in json.loads((folder / "alignments.json").read_bytes()) for w in row["words"]
    ]


@pytest.mark.parametrize("system", ["tri3", "cnn"])
def test_three_formats_agree_and_an_unknown_word_has_its_interval(system, finished_run, tmp_path):
    _, text, samples = spoken("train")[1]
    assert text == "comuníqueme con susana marín"
    delayed = np.concatenate([np.random.default_rng(0).normal(0, 1e-3, 8000), samples])
    audio = write_pair(tmp_path / "mi llamada", delayed, 'Comuníqueme con 苏珊 "Marín".')

    hybrid("align", finished_run[0] / system, audio, out := tmp_path / "out")

    words = words_in(out)
    assert [word["word"] for word in words] == ["comuníqueme", "con", "苏珊", "marín"]
    assert [phone["phone"] for phone in words[1]["phones"]] == ["k", "o", "n"]
    assert 0.9 < words[0]["start"] < words[-1]["end"] <= len(delayed) / 8000
    grid = textgrid.openTextgrid(str(out / "mi_llamada.TextGrid"), includeEmptyIntervals=False)
    assert grid.maxTimestamp == pytest.approx(len(delayed) / 8000)
    phones = [phone for word in words for phone in word["phones"]]
    for tier, items in (("words", words), ("phones", phones)):
        expected = [(item["start"], item["end"], item[tier[:-1]]) for item in items]
        assert list(map(tuple, grid.getTier(tier).entries)) == expected
        lines = [line.split() for line in (out / f"{tier}.ctm").read_text("utf-8").splitlines()]
        assert [(float(f[2]), round(float(f[2]) + float(f[3]), 3), f[4]) for f in lines] == expected


def test_a_long_recording_survives_missing_text_and_missing_speech(tmp_path):
    said, unwritten, unspoken = spoken("test")[:45], {0, 1, 20, 21, 22}, {33, 34, 35}
    truth, start = [], 0
    for number, (_, text, samples) in enumerate(said):
        if number not in unspoken:
            end = start + len(samples) / 8000
            truth += [(word, start, end) for word in text.split() if number not in unwritten]
            start = end
    audio = np.concatenate([s for n, (_, _, s) in enumerate(said) if n not in unspoken])
    text = "\n".join(text for n, (_, text, _) in enumerate(said) if n not in unwritten)

    file = write_pair(tmp_path / "talk", audio, text)
    done = hybrid("align", "es", file, tmp_path / "out", check=False)

    assert done.returncode == 1
    assert "was not found in the audio" in done.stderr
    words = words_in(tmp_path / "out")
    placed = sum(
        any(w["word"] == word and a - 0.1 < w["start"] < b for word, a, b in truth) for w in words
    )
    assert placed >= 0.97 * max(len(truth), len(words))


def test_segments_keep_their_times_and_speakers_their_tiers(tmp_path):
    (_, first, a), (_, second, b) = spoken("train")[0:3:2]
    write_wav(tmp_path / "c/call.wav", np.concatenate([a, b]).clip(-1, 1))
    middle = len(a) / 8000
    write(tmp_path / "c/wav.scp", "call call.wav")
    write(tmp_path / "c/segments", f"u1 call 0 {middle}\nu2 call {middle} -1")
    write(tmp_path / "c/text", "u1 707801\nu2 03 82")
    write(tmp_path / "c/utt2spk", "u1 ana\nu2 luis")

    hybrid("align", "es", tmp_path / "c", tmp_path / "out")

    grid = textgrid.openTextgrid(str(tmp_path / "out/call.TextGrid"), includeEmptyIntervals=False)
    ana, luis = (grid.getTier(f"{name} - words").entries for name in ("ana", "luis"))
    assert [" ".join(entry.label for entry in tier) for tier in (ana, luis)] == [first, second]
    assert ana[-1].end <= middle <= luis[0].start


def test_checking_only_suspects_names_the_same_wrong_transcripts(
    finished_run, tmp_path, monkeypatch, capsys
):
    said, wrong = spoken("train")[:60], {"7", "31"}
    for number, (speaker, text, samples) in enumerate(said):
        text = "llama a susana" if str(number) in wrong else text
        write_pair(tmp_path / "c" / speaker / str(number), samples, text)
    line = "align", finished_run[0] / "tri1", tmp_path / "c", tmp_path / "out"

    def named():
        with pytest.raises(SystemExit):
            align(build_parser().parse_args(map(str, line)))
        return set(re.findall(r"(\d+)\.\w+\S* .*(?:badly|not found)", capsys.readouterr().err))

    assert named() == wrong
    guesses, guess = [], corpus.suspicion
    monkeypatch.setattr(corpus, "suspicion", lambda *given: guesses.append(1) or guess(*given))
    monkeypatch.setattr(corpus, "ALL_CHECKED_FRAMES", 0)
    assert named() == wrong
    assert guesses
