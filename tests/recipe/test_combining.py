import json
import shutil
import subprocess
from itertools import chain

import pytest

from hybrid import HybridError, Recognizer
from hybrid.combination import Blend
from hybrid.lang import kneser_ney
from hybrid.lang.arpa import read_arpa, write_arpa
from hybrid.model import Model
from hybrid.recipe import prepared
from hybrid.recipe.combining import USUAL, best_blend
from hybrid.recipe.config import read_config, read_source
from hybrid.recipe.experiment import Experiment
from hybrid.recipe.results import read_hypotheses
from hybrid.recipe.stages import open_run
from hybrid.report.wer import Errors
from hybrid.settings import CombinationOptions
from tests.support import ROOT, write

CONFIG = """
plain = { of = ["tri2", "tri1"] }
all = { of = ["tri3", "dnn", "cnn"] }
nets = { of = ["dnn", "cnn"] }
rescored = { of = "cnn", lm = "%s" }
"""


@pytest.fixture(scope="module")
def combined(finished_run, small_corpus, tmp_path_factory):
    """The experiment, what the run printed, and its n-gram in capitals."""
    home = tmp_path_factory.mktemp("combined")
    exp, lm = shutil.copytree(finished_run[0], home / "exp"), home / "loud.arpa"
    own = read_arpa(exp / "data/lm/lm.arpa")
    write_arpa(lm, own.renamed({word: word.upper() for word in own.words if word[0] != "<"}))
    config = write(home / "more.toml", CONFIG % lm)
    options = "--corpus", small_corpus, "--exp", exp, "--config", config, "--stage", "plain"
    done = subprocess.run(
        [ROOT / "run.sh", *options, "--jobs", "1"], capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    return exp, done.stdout, lm


def recordings(exp):
    return [utterance.clip.file for utterance in prepared.utterances(Experiment(exp), "test")]


def test_combinations_have_rows_in_the_results_the_table_and_the_report(combined):
    exp, printed, _ = combined
    rows = {r["system"]: r for r in json.loads((exp / "results.json").read_bytes())}
    kinds = {n: (rows[n]["family"], rows[n]["adapted"]) for n in ("plain", "all", "nets")}
    assert kinds == {"plain": ("gmm", False), "all": ("nnet", True), "nets": ("nnet", False)}
    assert rows["all"]["oracle_wer"] <= min(rows[n]["oracle_wer"] for n in ("tri3", "dnn", "cnn"))
    assert rows["all"]["parameters"] == sum(rows[n]["parameters"] for n in ("tri3", "dnn", "cnn"))
    heard = read_hypotheses(exp / rows["all"]["hypotheses"])
    said = prepared.transcripts(Experiment(exp), "test")
    assert Errors.between(said, heard).errors.sum() == rows["all"]["errors"]
    assert len((exp / "all/decode_test/ctm").read_bytes().splitlines()) == sum(map(len, heard))
    assert "\nrescored " in printed
    assert "tri3, dnn, cnn" in (exp / "report.html").read_text("utf-8")


@pytest.mark.parametrize("system", ["nets", "rescored"])
def test_a_copied_folder_hears_what_the_recipe_did(combined, tmp_path, system):
    exp = combined[0]
    recognizer = Recognizer(shutil.copytree(exp / system, tmp_path / "copy"))
    texts = read_hypotheses(exp / system / "decode_test/text")
    for audio, words in list(zip(recordings(exp), texts, strict=True))[::4]:
        transcript = recognizer.transcribe(audio)
        assert transcript.text.split() == words
        assert 0 < sum(each.probability for each in transcript.alternatives) < 1.001


def test_the_same_ngram_in_capitals_changes_nothing(combined):
    exp, _, lm = combined
    ways = [Recognizer(exp / "cnn", **given) for given in ({}, {"lm": lm}, {"rescore": lm})]
    for audio in recordings(exp)[:4]:
        own, *others = (way.transcribe(audio, nbest=1).alternatives[0] for way in ways)
        for other in others:
            assert other.text == own.text
            assert other.probability == pytest.approx(own.probability, abs=0.01)


def test_rescoring_agrees_with_decoding_by_the_new_model(combined, tmp_path):
    """A graph's back-off is exact up to bigrams."""
    exp = combined[0]
    text = prepared.transcripts(Experiment(exp), "train")
    old, new = tmp_path / "1.arpa", tmp_path / "2.arpa"
    for order, path in enumerate((old, new), 1):
        write_arpa(path, kneser_ney.estimate(text, order, set(chain(*text))))
    ways = Recognizer(exp / "cnn", lm=new), Recognizer(exp / "cnn", lm=old, rescore=new)
    same = [
        len({way.transcribe(audio).text for way in ways}) == 1 for audio in recordings(exp)[:10]
    ]
    assert sum(same) >= 8  # The first search may have lost the sentence.


def test_a_combination_keeps_to_a_grammar(combined, tmp_path):
    exp = combined[0]
    said = " ".join(prepared.transcripts(Experiment(exp), "test")[0])
    grammar = write(tmp_path / "g.jsgf", f"#JSGF V1.0;\ngrammar g;\npublic <s> = {said} | sí;\n")
    assert Recognizer(exp / "all", grammar).transcribe(recordings(exp)[0]).text == said


def test_what_cannot_be_done_is_said(combined, small_corpus, tmp_path):
    exp, _, lm = combined
    for attempt in (
        lambda: Model(exp / "all"),
        lambda: Recognizer(exp / "all").model,
        lambda: Recognizer(exp / "all", speaker=lm),
        lambda: open_run(small_corpus, [], tmp_path, init=str(exp / "nets")),
    ):
        with pytest.raises(HybridError, match=r"can only transcribe.*members/cnn"):
            attempt()
    foreign = write(
        tmp_path / "x.arpa", "\\data\\\nngram 1=3\n\\1-grams:\n-1 <s>\n-1 </s>\n-1 你\n\\end\\\n"
    )
    for given, message in (
        ({"rescore": [lm, lm]}, "one n-gram and one neural"),
        ({"rescore": tmp_path / "absent"}, "no such file"),
        ({"rescore": tmp_path}, "hybrid lm neural"),
        ({"rescore": foreign}, "none of the model's words"),
        ({"lm": foreign}, "pronounce none"),
        ({"lm": tmp_path}, "--rescore"),
        ({"lm": lm, "grammar": lm}, "no language model"),
    ):
        with pytest.raises(HybridError, match=message):
            Recognizer(exp / "cnn", **given)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[c]\nof = ["tri3", "cnnn"]', r':2: "c.of" .*did you mean "cnn"'),
        ('[c]\nof = ["cnn", "cnn"]', "twice"),
        ('[c]\nof = "cnn"', "needs a second system"),
        ('[c]\nof = ["cnn", "dnn"]\n[d]\nof = ["c", "tri3"]', ":4: .*list its members"),
        ('systems = ["cnn", "c"]\n[c]\nof = ["cnn", "dnn"]', "leaves out"),
        ('tri1.decode = false\n[c]\nof = ["cnn", "tri1"]', "no lattices"),
        ('[data]\nof = ["cnn", "dnn"]', "cannot name a combination"),
        ('[c]\nof = ["cnn", "dnn"]\nneural = "x"', 'did you mean "neural_lm"'),
    ],
)
def test_bad_sections_are_named(tmp_path, text, message):
    with pytest.raises(HybridError, match=message):
        read_config([write(tmp_path / "c.toml", text)])


def test_a_combination_runs_when_its_members_do(tmp_path):
    text = 'systems = ["tri1", "cnn"]\na.of = ["cnn", "tri1"]\nb.of = ["cnn", "dnn"]\na.lm = "x"'
    run = open_run(tmp_path, [read_source(write(tmp_path / "c.toml", text))], tmp_path / "exp")
    assert [stage.command for stage in run.stages()[-2:]] == ["train_nnet.sh cnn", "combine.sh a"]
    with pytest.raises(HybridError, match=r'c.toml:4: "a.lm" must be an ARPA file'):
        run.execute(run.stages()[0])


def test_tuning_leaves_the_usual_blend_only_for_a_clear_saving():
    options = CombinationOptions(("cnn",), lm="x")
    assert best_blend(options, lambda blend: 40 - (blend.scale == 1)) == USUAL
    found = best_blend(options, lambda blend: 40 - 5 * (blend.lm_factor > 1))
    assert found == Blend(USUAL.scale, lm_factor=1.2)
