import json
import re
import shutil

import numpy as np
import pytest

from hybrid import Recognizer
from hybrid import grammar as grammars
from hybrid.audio import read_audio, resample
from hybrid.errors import HybridError
from hybrid.lang.lexicon import Lexicon
from hybrid.model import Model
from tests.support import ROOT, hybrid, refusal, write, write_wav

DIGITS = "cero | uno | dos | tres | cuatro | cinco | seis | siete | ocho | nueve"
NAME = ROOT / "data/audio/af_river0/af_river0-10.opus"  # llamar a consuelo chávez
NUMBER = ROOT / "data/audio/af_sarah0/af_sarah0-08.opus"  # dos ocho nueve


@pytest.fixture(params=["es", "tri3", "cnn"])
def model(request):
    if request.param == "es":
        return "es"
    return request.getfixturevalue("finished_run")[0] / request.param


@pytest.fixture
def grammar(tmp_path):
    """Writes a grammar whose one rule is on line 4."""
    header = "#JSGF V1.0;\ngrammar g;\n\n"
    return lambda rule: write(tmp_path / "mi gramática.jsgf", f"{header}public <s> = {rule};\n")


@pytest.fixture
def foreign_model(finished_run, tmp_path):
    """A GMM whose phones go by other names, with words that only its lexicon can pronounce."""
    folder = shutil.copytree(finished_run[0] / "tri1", tmp_path / "model")
    manifest = json.loads((folder / "model.json").read_bytes())
    manifest["phones"][3:] = [phone.upper() for phone in manifest["phones"][3:]]
    write(folder / "model.json", json.dumps(manifest))
    lexicon = "two 1 D O S\neight 1 O CH O\nnine 1 N U E B E\npróximo 1 P R O K S I M O\n"
    write(folder / "graph/lexiconp.txt", lexicon)
    return folder


def test_the_sentence_said_is_picked(model, grammar):
    rule = f"llamar a (consuelo chávez | martha cruz | xóchitl zubizarreta) | ({DIGITS})+"
    recognizer = Recognizer(model, grammar=grammar(rule))
    assert recognizer.transcribe(NAME).text == "llamar a consuelo chávez"
    assert "ocho nueve" in recognizer.transcribe(NUMBER).text


def test_other_speech_stays_in_the_grammar(model, grammar):
    recognizer = Recognizer(model, grammar=grammar(f"marca ({DIGITS})+ gracias"))
    digit = DIGITS.replace(" ", "")
    for audio in (NAME, NUMBER):
        assert re.fullmatch(f"(marca( ({digit}))+ gracias)?", recognizer.transcribe(audio).text)


def test_accents_and_capitals_may_be_left_out(model, grammar):
    recognizer = Recognizer(
        model, grammar=grammar("Llamar a Consuelo (Chavez | proximo | próximo)")
    )
    assert recognizer.transcribe(NAME).text in {f"llamar a consuelo ch{a}vez" for a in "aá"}


@pytest.mark.parametrize(("first", "second"), [("chávez", "chabes"), ("chabes", "chávez")])
def test_weights_settle_homophones(model, grammar, first, second):
    path = grammar(f"llamar a consuelo (/1/ {second} | /50/ {first})")
    assert Recognizer(model, grammar=path).transcribe(NAME).text == f"llamar a consuelo {first}"


@pytest.mark.parametrize(("word", "hint"), [("55", "write numerals as words"), ("谢谢", "")])
def test_an_unpronounceable_word_is_named_with_its_line(model, grammar, word, hint):
    path = grammar(f"marca\n  (uno | {word})")
    with pytest.raises(HybridError, match=f'^{re.escape(str(path))}:5: .*"{word}".*{hint}'):
        Recognizer(model, grammar=path)


def test_another_language_has_only_its_lexicon(foreign_model, grammar):
    recognizer = Recognizer(foreign_model, grammar=grammar("(two | eight | Nine | próximo)+"))
    assert "eight nine" in recognizer.transcribe(NUMBER).text
    with pytest.raises(HybridError, match=r':4: .*"proximo".*did you mean "próximo"'):
        Recognizer(foreign_model, grammar=grammar("two | proximo"))
    with pytest.raises(HybridError, match=r':4: .*"dos"'):
        Recognizer(foreign_model, grammar=grammar("two | dos"))


def grammar_graph(model, path):
    return grammars.grammar_graph(model, grammars.read_grammar(model, path))


def listing(words):
    """The shipped model, with a lexicon of `words` and their phones."""
    model = Model("es")
    model.lexicon = Lexicon({word: {tuple(said.split()): 1.0} for word, said in words.items()})
    return model


def test_a_word_without_its_accents_is_said_as_the_lexicon_says(grammar):
    listed = listing({"pingüino": "p i n g u i n o"})
    assert len(grammar_graph(listed, grammar("pinguino"))[0].arcs) > len(
        grammar_graph(listing({}), grammar("pinguino"))[0].arcs
    )


def test_a_model_whose_homophones_are_split_still_speaks_spanish():
    model = Model("es")
    model.phones = [*model.phones, "a#2"]
    assert model.speaks_spanish


@pytest.mark.parametrize(("typed", "listed"), [("si", "sí"), ("ete", "été"), ("ó", "o")])
def test_a_short_word_with_other_accents_gets_a_suggestion(grammar, monkeypatch, typed, listed):
    monkeypatch.setattr(Model, "speaks_spanish", False)
    with pytest.raises(HybridError, match=f':4: .*"{typed}"; did you mean "{listed}"'):
        grammar_graph(listing({listed: "s i", "sin": "s i n"}), grammar(typed))


def test_homophones_in_loops_compile(grammar):
    path = grammar("(vaca | baca | a | ha)+ (hola | ola)* [a]")
    graph, words = grammar_graph(Model("es"), path)
    said = {words[label] for label in graph.arcs["output"] if label}
    assert said == {"vaca", "baca", "a", "ha", "hola", "ola"}


def test_a_graph_that_would_fill_the_memory_is_refused(grammar):
    path = grammar("<w> " * 1000 + "; <w> = " + "taxi" * 1000)
    with pytest.raises(HybridError, match="over 3,000,000 phones"):
        grammar_graph(Model("es"), path)


def test_a_grammar_may_allow_the_empty_sentence(model, grammar, tmp_path):
    recognizer = Recognizer(model, grammar=grammar("[dos ocho nueve]"))
    assert recognizer.transcribe(NUMBER).text == "dos ocho nueve"
    assert recognizer.transcribe(write_wav(tmp_path / "mute.wav", np.zeros(8000))).words == []


def test_json_gives_the_times_of_words_in_a_long_recording(model, grammar, tmp_path):
    clip, starts = resample(*read_audio(NUMBER), 8000), (2, 33, 64)
    samples = np.random.default_rng(0).normal(size=70 * 8000) * 0.001
    for start in starts:
        samples[start * 8000 :][: len(clip)] += clip
    loud = np.flatnonzero(abs(clip) > 0.2 * abs(clip).max())[[0, -1]] / 8000
    audio, path = write_wav(tmp_path / "long.wav", samples), grammar("dos ocho nueve")

    printed = hybrid("transcribe", model, audio, "--grammar", path, "--format", "json").stdout

    line = json.loads(printed)
    assert (
        line["text"].split() == [w["word"] for w in line["words"]] == ["dos", "ocho", "nueve"] * 3
    )
    times = np.array([(word["start"], word["end"]) for word in line["words"]])
    assert (times[:, 1] > times[:, 0]).all()
    assert (times[1:, 0] >= times[:-1, 1]).all()
    assert times.reshape(3, 6)[:, [0, -1]] == pytest.approx(np.add.outer(starts, loud), abs=0.3)


def test_mistakes_get_one_clear_line(grammar, tmp_path):
    command, path = ("transcribe", "es", NUMBER), grammar("marca 55")
    assert "--grammar" in refusal(*command)
    assert f"{path}:4: " in refusal(*command, "--grammar", path)
    assert "absent.jsgf" in refusal(*command, "--grammar", tmp_path / "absent.jsgf")
