import random
from contextlib import suppress

import numpy as np
import pytest

from hybrid.alignment import align
from hybrid.errors import HybridError
from hybrid.features.utterances import LazyFrames, Utterances
from hybrid.graph.lexicon import Pronouncer
from hybrid.imported import unmarked_word_spans
from hybrid.kaldi.archives import write_features
from hybrid.kaldi.importing import Source, import_model
from hybrid.kaldi.sets import heard_sets
from hybrid.model import Model
from hybrid.recognizer import Recognizer
from hybrid.search.beam import Weights
from hybrid.settings import CorpusOptions
from tests.kaldi.systems import MODEL, TREE, frames_of, write_system
from tests.support import hybrid, refusal, write, write_wav


@pytest.fixture
def system(tmp_path):
    return write_system(tmp_path / "mi receta")


@pytest.fixture
def imported(system, tmp_path):
    import_model(Source(system), tmp_path / "model")
    return tmp_path / "model"


def test_planted_words_are_found_with_their_times(imported):
    recognizer = Recognizer(imported)
    (paths,) = recognizer.decode(Utterances.join([frames_of("_ab_b_"), frames_of("")], [0, 1]))
    assert recognizer.spell(paths) == [["ab", "b"], []]
    spans = unmarked_word_spans(recognizer.model, paths[0].alignment, ["ab", "b"])
    assert spans.tolist() == [[10, 30], [40, 50]]


def test_it_aligns(imported):
    model, features = Model(imported), Utterances.join([frames_of("_ab_b_")], [0])
    (words,) = align(model, Pronouncer(model.lexicon, model.phones, 0.5), features, [["ab", "b"]])
    phones = [(phone.phone, phone.start, phone.end) for word in words for phone in word.phones]
    assert phones == [("a", 0.1, 0.2), ("b", 0.2, 0.3), ("b", 0.4, 0.5)]


def test_it_takes_a_grammar(imported, tmp_path):
    grammar = write(tmp_path / "g.jsgf", "#JSGF V1.0;\ngrammar g;\npublic <s> = b ab | ab b;\n")
    recognizer = Recognizer(imported, grammar)
    (paths,) = recognizer.decode(Utterances.join([frames_of("_b_ab_")], [0]))
    assert recognizer.spell(paths) == [["b", "ab"]]


def test_weights_are_kaldis_best_on_dev_unless_given(system, tmp_path):
    for name, best in ("decode_a_test", "wer_9_0.0"), ("decode_dev", "wer_17_0.5"):
        write(system / name / "scoring_kaldi/best_wer", f"%WER 1.00 [ 1 / 100 ] {name}/{best}\n")
    import_model(Source(system), tmp_path / "best")
    import_model(Source(system, lm_weight=8), tmp_path / "given")
    assert Model(tmp_path / "best").tuning.first_pass == Weights(17, 0.5)
    assert Model(tmp_path / "given").tuning.first_pass == Weights(8, 0.5)


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("final.mdl", MODEL.split("<DIMENSION>")[0] + "<Nnet3> \n", "neural network"),
        ("final.mdl", MODEL.replace("<PdfClass>", "<ForwardPdfClass>"), "chain"),
        ("final.mdl", MODEL[:-40], "final.mdl: the file is damaged"),
        ("tree", TREE.replace("1 0 ToPdf", "5 2 ToPdf"), "5 phones wide"),
        ("tree", TREE.replace("CE 5", "CE 6"), "not the tree"),
        ("trans.1", "", "final.alimdl"),
        ("final.mat", "[\n" + ("1 " * 45 + "\n") * 2 + "]", "pitch"),
        ("graph/num_pdfs", "7", "another model"),
        ("graph/words.txt", "<eps> 0\nab 1\n", "lacks some of the words"),
        ("graph/phones.txt", "SIL 1\nb 2\na 3\n", "not the phones"),
        ("graph/HCLG.fst", "0 1 2 3\n", "binary OpenFst"),
        ("graph_big/HCLG.fst", "", "pick a --graph"),
        ("../../conf/mfcc.conf", "\n--snip-edges=false", "conf:2: --snip-edges=false is not supp"),
        ("../../conf/mfcc.conf", "--num-cep=2", 'did you mean "--num-ceps"'),
        ("../../conf/mfcc.conf", "--num-ceps=3", "takes 2 features a frame"),
    ],
)
def test_what_cannot_work_is_named(system, tmp_path, file, text, message):
    write(system / file, text)
    with pytest.raises(HybridError, match=message):
        import_model(Source(system), tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["mi receta"]


@pytest.mark.parametrize("file", ["final.mdl", "tree", "graph/HCLG.fst"])
def test_damage_gives_a_message_or_a_model(system, tmp_path, file):
    whole, rng, refused = (system / file).read_bytes(), random.Random(0), 60
    for trial in range(60):
        at = rng.randrange(len(whole))
        rest = rng.choice([b"", rng.choice([b"9", b"-", b"\xff", b" "]) + whole[at + 1 :]])
        (system / file).write_bytes(whole[:at] + rest)
        with suppress(HybridError):
            import_model(Source(system), tmp_path / str(trial))
            refused -= 1
    assert refused > 30


def test_no_folder_is_overwritten(system, tmp_path):
    mine = write(tmp_path / "out/notes.txt", "mine")
    assert "exists already" in refusal("import-kaldi", system, mine.parent)
    assert list(mine.parent.iterdir()) == [mine]


def test_decode_reads_features_and_scores_them(imported, tmp_path):
    data = write(tmp_path / "data/test/text", "u2 AB b.\nu1 b\nlost b\n").parent
    write(data / "utt2spk", "u1 s\nu2 s\nlost s\n")
    offsets = write_features(data / "f", [("u1", frames_of("_b_")), ("u2", frames_of("ab_b"))])
    write(data / "feats.scp", "".join(f"{k} data/test/f.ark:{n}\n" for k, n in offsets.items()))
    done = hybrid("decode", imported, data, tmp_path / "out", "--nbest", 1, "--lattices")
    assert (tmp_path / "out/nbest").read_text() == "lost-1\nu1-1 b\nu2-1 ab b\n"
    assert (tmp_path / "out/ctm").read_text().split()[4::6] == ["b", "ab", "b"]
    assert (tmp_path / "out/lattices.txt").read_text().count("\n\n") == 3
    assert (tmp_path / "out/text").read_text() == "lost\nu1 b\nu2 ab b\n"
    assert "WER 25.00% (1 of 4)" in done.stdout


@pytest.mark.parametrize("stored", [False, True])
def test_a_large_set_is_not_held_in_memory(imported, tmp_path, monkeypatch, stored):
    monkeypatch.setattr("hybrid.features.utterances.HELD_FRAMES", 10)
    extractor, noise = Model(imported).extractor, np.random.default_rng(0).normal(0, 0.1, 8000)
    expected = extractor.read(write_wav(tmp_path / "audio/a.wav", noise))
    data = write(tmp_path / "data/new/wav.scp", "a audio/a.wav\n").parent
    write(data / "feats.scp", f"a f.ark:{write_features(data / 'f', [('a', expected)])['a']}\n")
    sets = heard_sets(data, CorpusOptions(), extractor, stored, run_commands=False)
    part = next(sets)
    assert isinstance(part.features.frames, LazyFrames)
    assert np.array_equal(part.features[0], expected)


def test_an_empty_index_is_refused(imported, tmp_path):
    data = write(tmp_path / "data/feats.scp", "").parent
    with pytest.raises(HybridError, match="it is empty"):
        next(heard_sets(data, CorpusOptions(), Model(imported).extractor, True, False))


def test_decode_needs_no_transcripts(imported, tmp_path):
    write_wav(tmp_path / "audio/a.wav", np.random.default_rng(0).normal(0, 0.1, 8000))
    data = write(tmp_path / "data/new/wav.scp", "call audio/a.wav\n").parent
    write(data / "segments", "one call 0 0.5\ntwo call 0.5 1\n")
    assert not hybrid("decode", imported, data, tmp_path / "out").stdout
    lines = (tmp_path / "out/text").read_text().splitlines()
    assert [line.split()[0] for line in lines] == ["one", "two"]
