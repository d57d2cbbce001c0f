"""End-to-end systems with no GMM, on a language of tones that tiny networks learn in seconds."""

import json
import shutil
from contextlib import closing
from functools import partial
from itertools import pairwise

import numpy as np
import pytest

from hybrid import HybridError, Recognizer
from hybrid.adaptation import Adapter
from hybrid.lang.arpa import write_arpa
from hybrid.lang.kneser_ney import estimate
from hybrid.model import Model
from hybrid.recipe.config import Source, build_config, read_config
from hybrid.recipe.report import write_report
from hybrid.recipe.stages import open_run
from hybrid.serve.child import Child
from hybrid.settings import AdaptOptions
from tests.recipe.test_run import rows
from tests.support import ROOT, hybrid, write, write_pair, write_wav

HERTZ = {"a": 400, "e": 900, "l": 1500, "s": 2200, "t": 3000}
WORDS = "sal", "tela", "este", "lata", "seta", "ele"
TINY = {"architecture": "convnext", "width": 48, "layers": 1, "mel_bins": 16, "augment": False}
TINY |= {"batch_size": 3, "learning_rate": 0.02, "epochs": 6, "subsampling": 4}
NETWORKS = {
    "ctc": TINY | {"loss": "ctc", "units": "subwords", "subwords": 1},
    "transducer": TINY | {"loss": "transducer", "history": 1},
    "classifier": TINY | {"loss": "classifier", "architecture": "cnn", "epochs": 3},
}
BOTH = pytest.mark.parametrize("system", ["ctc", "transducer"])


def sound(text, seed=0):
    """Each letter and each space lasts 0.12 s, with two spaces at each end."""
    times = np.arange(960) / 8000
    tones = [np.sin(2 * np.pi * HERTZ.get(letter, 0) * times) for letter in f"  {text}  "]
    samples = 0.3 * np.concatenate(tones)
    return samples + np.random.default_rng(seed).normal(0, 0.003, len(samples))


def trained(folder, systems, most_words):
    rng = np.random.default_rng(0)
    for name, count in {"train": 60, "dev": 6, "test": 6}.items():
        for n in range(count):
            text = " ".join(rng.choice(WORDS, rng.integers(1, most_words + 1)))
            write_pair(folder / f"corpus/{name}/{name}{n % 3}/{n}", sound(text, rng), text)
    config = Source("config", {"systems": systems, "report": {"cer": True, "per": True}} | NETWORKS)
    run = open_run(folder / "corpus", [config], folder / "exp")
    for stage in run.stages():
        run.execute(stage)
    return run


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("tones"), list(NETWORKS), most_words=4)


@pytest.fixture
def hear(run, tmp_path):
    def transcript(system, text, **options):
        recognizer = Recognizer(run.exp.root / system, detector="energy", **options)
        return recognizer.transcribe(write_wav(tmp_path / "a.wav", sound(text)))

    return transcript


def grammar_of(folder, rule):
    return write(folder / "g.jsgf", f"#JSGF V1.0;\ngrammar g;\npublic <g> = {rule};")


def test_they_learn_with_no_gmm_and_are_reported(run):
    found = rows(run.exp.root)
    assert {system for system, _ in found} == {"ctc", "transducer"}
    assert all(row["wer"] < 15 and row["family"] == "nnet" for row in found.values())
    assert not (run.exp.root / "mono").exists()
    assert "transducer" in write_report(run).read_text("utf-8")


@pytest.mark.parametrize(
    ("system", "search"),
    [*((s, k) for s in ("ctc", "transducer") for k in ("beam", "greedy")),
     ("transducer", "length-synchronous")],
)  # fmt: skip
def test_every_search_hears_a_file_and_any_chunks_alike(run, hear, system, search, monkeypatch):
    monkeypatch.setattr("hybrid.streaming.has_speech", lambda *_: True)  # tones are no speech
    whole = hear(system, text := "tela sal este", search=search)
    assert whole.text == text
    assert np.allclose([word.start for word in whole.words], [0.24, 0.84, 1.32], atol=0.3)
    assert all(0.05 < word.confidence <= 1 for word in whole.words)
    recognizer = Recognizer(run.exp.root / system, search=search)
    samples = (32767 * sound(text)).round().astype(np.int16)
    for size in (37, 1600, len(samples)):
        stream = recognizer.stream()
        for start, stop in pairwise(range(0, len(samples) + size, size)):
            assert not stream.feed(samples[start:stop])
        assert [word.word for word in stream.partial][:2] == ["tela", "sal"]
        live = stream.finish().words
        assert [(w.word, w.start, w.end) for w in live] == [
            (w.word, w.start, w.end) for w in whole.words
        ]


@BOTH
def test_a_grammar_may_have_new_words_and_ends_a_stream(run, hear, system, tmp_path, monkeypatch):
    grammar = grammar_of(tmp_path, "sal (Estela | Selá | tela)")
    assert hear(system, "sal estela", grammar=grammar).text == "sal estela"
    assert hear(system, "sal sela", grammar=grammar).text == "sal selá"
    monkeypatch.setattr("hybrid.streaming.Stream._quiet", lambda _: 1)
    stream = Recognizer(run.exp.root / system, grammar).stream()
    assert [final.text for final in stream.feed(sound("sal estela" + 6 * " "))] == ["sal estela"]
    with pytest.raises(HybridError, match='cannot pronounce "zoo"'):
        hear(system, "sal", grammar=grammar_of(tmp_path, "zoo"))


def test_a_grammar_keeps_its_weights_in_the_servers_workers(run, tmp_path):
    recognizer = Recognizer(run.exp.root / "ctc", grammar_of(tmp_path, "sal"))
    assert recognizer.tuning != recognizer.model.tuning
    with closing(Child()) as child:
        assert child.run(partial(getattr, recognizer, "tuning")) == recognizer.tuning


@BOTH
def test_another_ngram_brings_its_own_words(hear, system, tmp_path):
    write_arpa(arpa := tmp_path / "lm.arpa", estimate([["estela", "sal"], ["sal"]], 2))
    assert hear(system, "estela sal", lm=arpa).text == "estela sal"
    assert hear(system, "tela sal", rescore=arpa).text == "tela sal"


def test_a_neural_model_is_fused_into_the_search(hear, tmp_path):
    from hybrid.lm.network import LanguageTrainer
    from hybrid.lm.text import Text

    words = ["<unk>", "<s>", "</s>", *WORDS]
    trainer = LanguageTrainer(Text(words, np.array([3, 4, 2] * 2000)), width=8, epochs=1)
    list(trainer.train())
    trainer.save(tmp_path)
    lattices = (hear("transducer", "sal tela", lm=lm).lattices[0] for lm in (None, tmp_path))
    own, fused = (lattice.arcs["graph_cost"][lattice.first_in[-2]] for lattice in lattices)
    assert fused < own - 1


def test_a_copy_of_the_folder_needs_no_torch(run, tmp_path):
    model = shutil.copytree(run.exp.root / "transducer", tmp_path / "model")
    write(tmp_path / "torch.py", "raise SystemExit('torch was imported')")
    audio, flags = write_wav(tmp_path / "a.wav", sound("seta ele")), ["--detector", "energy"]
    flags += ["--format", "json", "--search", "length-synchronous", "--hypotheses", 2]
    done = hybrid("transcribe", model, audio, *flags, cwd=tmp_path)
    assert json.loads(done.stdout)["text"] == "seta ele"


def test_a_classifier_picks_one_word(tmp_path):
    exp = trained(tmp_path, ["classifier"], most_words=1).exp.root
    assert rows(exp)["classifier", "test"]["wer"] == 0
    audio, grammar = (
        write_wav(tmp_path / "a.wav", sound("seta")),
        grammar_of(tmp_path, "ele | seta"),
    )
    recognizer = Recognizer(exp / "classifier", grammar, "energy")
    (word,) = recognizer.transcribe(audio).words
    assert (word.word, word.start) == ("seta", 0)
    assert word.end == pytest.approx(0.96, abs=0.05)
    with pytest.raises(HybridError, match="whole utterances"):
        recognizer.stream()


def test_what_does_not_suit_them_is_refused(run, tmp_path):
    ctc, transducer = run.exp.root / "ctc", run.exp.root / "transducer"
    for message, attempt in {
        "no HMM": lambda: Model(ctc).hmm,
        "can only transcribe": lambda: Adapter(Recognizer(transducer), AdaptOptions(), 0),
        "cannot be fine-tuned": lambda: open_run(run.corpus, [], tmp_path, str(ctc)),
        "only for a transducer": lambda: Recognizer(ctc, search="length-synchronous"),
        "only for CTC": lambda: Recognizer("es", search="greedy"),
        "takes no --grammar": lambda: Recognizer(ctc, grammar_of(tmp_path, "sal"), search="greedy"),
    }.items():
        with pytest.raises(HybridError, match=message):
            attempt()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"cnn": {"units": "phones"}}, 'only for loss = "ctc" or "transducer"'),
        ({"cnn": {"loss": "ctc", "features": "fmllr"}}, 'only for loss = "cross_entropy"'),
        ({"cnn": {"loss": "ctc", "subwords": 9}}, 'needs units = "subwords"'),
        ({"cnn": {"loss": "ctc"}, "two": {"of": ["cnn", "tri3"]}}, "spell words differently"),
    ],
)
def test_settings_that_do_not_go_together(table, message):
    with pytest.raises(HybridError, match=message):
        build_config([Source("config", table)])


def test_the_shipped_config_has_all_three():
    config = read_config([ROOT / "conf/e2e.toml"])
    assert [config.networks[name].loss for name in config.systems[-3:]] == list(NETWORKS)
