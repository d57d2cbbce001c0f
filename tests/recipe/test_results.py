import json
import re
import shutil
from base64 import b64decode
from dataclasses import asdict, replace
from html import unescape

import numpy as np
import pytest

from hybrid import storage
from hybrid.recipe import prepared
from hybrid.recipe.config import Source
from hybrid.recipe.decoding import decode_system
from hybrid.recipe.report import write_report
from hybrid.recipe.report_study import gather
from hybrid.recipe.results import results_table, scored_sets, write_results
from hybrid.recipe.stages import open_run
from tests.support import write, write_wav


@pytest.fixture
def run(finished_run, small_corpus, tmp_path):
    return open_run(small_corpus, [], shutil.copytree(finished_run[0], tmp_path / "exp"))


def asking(run, **options):
    return replace(run, sources=[*run.sources, Source("flags", {"report": options})])


def rows(run):
    write_results(run)
    return storage.load_json(run.exp.root / "results.json")


def decode_with_mono(run, **sets):
    """Makes `sets` the test sets, and leaves none called "test"."""
    for name, utterances in sets.items():
        text = json.dumps([asdict(utterance) for utterance in utterances])
        folder = run.exp.step(f"data/{name}", lambda draft: None)
        write(folder / prepared.UTTERANCES, text)
        storage.save_json(folder / prepared.PLACES, [u.where for u in utterances])
    shutil.rmtree(run.exp.root / "data/test")
    storage.save_json(run.exp.root / prepared.SETS, list(sets))
    decode_system(run, "mono")


def edit_distance(said, heard):
    row = list(range(len(heard) + 1))
    for a in said:
        above, row = row, [row[0] + 1]
        for j, b in enumerate(heard):
            row.append(min(above[j] + (a != b), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def test_characters_and_phones_are_scored_on_request(run):
    assert not {"cer", "per"} & rows(run)[0].keys()
    for system in ("tri1", "tri2", "dnn"):
        shutil.rmtree(run.exp.root / system / "decode_dev")
        shutil.rmtree(run.exp.root / system / "decode_test")
    run = asking(run, cer=True, per=True)
    printed = results_table(run)
    assert "test CER  test PER" in printed[0]
    for row in rows(run):
        said = ["".join(words) for words in prepared.transcripts(run.exp, row["set"])]
        lines = (run.exp.root / row["hypotheses"]).read_text("utf-8").splitlines()
        errors = sum(map(edit_distance, said, ("".join(line.split()[1:]) for line in lines)))
        # sclite's weights can cost it an error more than the fewest.
        assert row["cer"] == pytest.approx(100 * errors / len("".join(said)), rel=0.05, abs=0.01)
        assert row["cer"] < row["per"] < 60  # Spanish is spelt as it sounds, and the words help
        if row["set"] == "test":
            line = next(line for line in printed if line.startswith(f"{row['system']} "))
            assert line.split()[-2:] == [f"{row['cer']:.2f}", f"{row['per']:.2f}"]
    counted = run.exp.steps_done
    write_results(run)
    assert run.exp.steps_done == counted


def test_several_test_sets_keep_their_names_and_add_up(run):
    (whole,) = [row for row in rows(run) if (row["system"], row["set"]) == ("mono", "test")]
    test = prepared.utterances(run.exp, "test")
    first = [utterance for utterance in test if utterance.speaker == test[0].speaker]
    decode_with_mono(run, one=first, rest=test[len(first) :])

    parts = [row for row in rows(run) if row["set"] != "dev"]
    assert [row["set"] for row in parts] == ["one", "rest"]
    assert sum(row["errors"] for row in parts) == whole["errors"]
    printed, page = results_table(run), write_report(run).read_text("utf-8")
    for row in parts:
        assert f"{row['wer']:.2f}" in printed[printed.index(f'Test set "{row["set"]}"') + 3]
        assert f"<strong>{row['wer']:.2f}%</strong>" in page


def test_the_worst_utterances_are_aligned_with_their_sound(run):
    (trial,) = gather(run, scored_sets(run)).trials
    assert trial.excerpts
    for index, excerpt in trial.excerpts.items():
        said, heard = excerpt.tiers["said"], excerpt.tiers.get("heard", [])
        assert [span.word for span in said] == trial.utterances[index].text.split()
        assert [span.word for span in heard] == trial.best.hypotheses[index]
        assert said[-1].end == excerpt.tiers["phones"][-1].end < len(excerpt.samples) / excerpt.rate


def test_long_missing_and_misfit_audio_is_shown_as_such(run, tmp_path):
    first = prepared.utterances(run.exp, "test")[0]
    noise = write_wav(tmp_path / "long.wav", np.random.default_rng(0).normal(0, 1e-3, 50 * 8000))
    clips = {
        "long": replace(first.clip, file=str(noise), start=10, end=None),
        "brief": replace(first.clip, file=str(noise), start=1, end=1.2),
        "missing": replace(first.clip, file=""),
    }
    text = "uno 谢谢 " * 100
    decode_with_mono(run, odd=[replace(first, id=k, clip=c, text=text) for k, c in clips.items()])
    page = write_report(run).read_text("utf-8")
    assert page.count("<audio") == 2
    for note in ("first 30 s of 40", "could not be aligned", "Its audio cannot be read"):
        assert page.count(note) == 1

    noise.unlink()
    assert "<audio" not in write_report(run).read_text("utf-8")


def test_a_private_report_holds_no_word_name_or_path_of_the_corpus(run):
    write(run.exp.root / "data/summary.txt", "unknown words: zzyzx\n")
    write(run.exp.root / "mono/misfits.tsv", "id\twhere\tmisfit\ttext\nu\ttext:3\t9.5\tqwerty\n")
    utterances = [
        u for name in ("train", "dev", "test") for u in prepared.utterances(run.exp, name)
    ]
    words = {word for u in utterances for word in u.text.split() if len(word) > 4}
    names = {name for u in utterances for name in (u.id, u.speaker)}
    others = {"zzyzx", "qwerty", run.corpus.name, "data:audio", "data:image/jpeg"}
    paths = {str(run.corpus.parent), str(run.exp.root)}

    def found(run):
        page = write_report(run).read_text("utf-8")
        files = (b64decode(data).decode() for data in re.findall('download=[^>]*,([^"]+)', page))
        whole = unescape(re.sub(r'base64,[^"]+', "", " ".join([page, *files])))
        return (words | names) & {*re.findall(r"[\w-]+", whole)} | {
            text for text in others | paths if text in whole
        }

    full = found(run)
    assert all(full & kind for kind in (words, names))
    assert full >= others
    assert found(asking(run, private=True)) == set()


def test_the_report_is_written_only_when_it_would_change(run):
    written = write_report(run).stat()
    assert write_report(run).stat().st_ino == written.st_ino
    assert ">cnn<" in write_report(run).read_text("utf-8")

    shutil.rmtree(run.exp.root / "cnn")
    assert ">cnn<" not in write_report(run).read_text("utf-8")
    shutil.rmtree(run.exp.root / "mono")
    assert write_report(run) is None
    assert not (run.exp.root / "report.html").exists()


def test_a_page_of_the_users_own_is_left_alone(run, capsys):
    mine = write(run.exp.root / "report.html", "<p>mine")
    assert write_report(run) is None
    assert mine.read_text() == "<p>mine"
    assert "not made by hybrid" in capsys.readouterr().err
