import os
import unicodedata

import pytest

from hybrid.corpus.files import DEEPEST_FOLDER
from hybrid.corpus.layouts import read_corpus
from hybrid.problems import Problems
from hybrid.settings import CorpusOptions
from tests.corpus.corpora import brief, clean, ids, lay_out, read, says

TEXTS = {
    "ana/1.txt": "\ufeffhola\r\n\r\nseñor\r\n",
    "josé luis/1.LAB": "dos",
    "ana/b.2.wav.txt": "tres",
}
AUDIO = unicodedata.normalize("NFD", "josé luis/1.WAV") + "|ana/1.flac|ana/1.mp3|ana/b.2.wav"


def test_speakers_are_folders_and_clutter_is_ignored(tmp_path):
    clutter = (
        "README.txt lexicon.txt lm.txt ana/._1.txt __MACOSX/ana/1.txt exp/corpus.json exp/a.txt"
    )
    lay_out(
        tmp_path, TEXTS | dict.fromkeys(clutter.split(), "x"), AUDIO + "|exp/a.wav|.trash/a.wav"
    )
    assert [(u.id, u.speaker, u.text) for u in clean(tmp_path)["train"]] == [
        ("ana-1", "ana", "hola señor"),
        ("b.2", "ana", "tres"),
        ("josé_luis-1", "josé_luis", "dos"),
    ]


@pytest.mark.parametrize(
    ("audio", "text"),
    [
        ("wav48/{}/{}.wav", "txt/{}/{}.txt"),
        ("wav48_silence_trimmed/{}/{}_mic1.flac", "txt/{}/{}.txt"),
        ("corpus/{}/audios/{}.m4a", "corpus/{}/Transcripciones/{}.txt"),
        ("originales/{}/{}.wav", "revisadas/{}/{}.txt"),
        ("mujeres/{}/sesión 1/{}.wav", "mujeres/{}/sesión 1/{}.txt"),
    ],
)
def test_other_trees(audio, text, tmp_path):
    keys = [(speaker, n) for speaker in ("ana", "eva") for n in (1, 2)]
    texts = {text.format(*key): "{} {}".format(*key) for key in keys}
    lay_out(tmp_path, texts, "|".join(audio.format(*key) for key in keys))
    assert [row[1:] for row in brief(clean(tmp_path)["train"], tmp_path)] == [
        (key[0], audio.format(*key), "{} {}".format(*key)) for key in keys
    ]


@pytest.mark.parametrize("train", ["Train/", ""])
def test_top_folders_may_be_sets(train, tmp_path):
    stems = [f"{train}ana/a", f"{train}eva/b", "dev/luis/c", "prueba/val/d"]
    lay_out(tmp_path, {f"{s}.txt": "uno" for s in stems}, "|".join(f"{s}.wav" for s in stems))
    speakers = {name: [u.speaker for u in part] for name, part in clean(tmp_path).items()}
    assert speakers == {"train": ["ana", "eva"], "dev": ["luis"], "test": ["val"]}


def test_a_lone_transcript_does_not_take_another_speakers_audio(tmp_path):
    texts = {"ana/1.txt": "uno", "ana/2.txt": "dos", "eva/3.txt": "tres", "eva/4.txt": " "}
    sets, problems = read(lay_out(tmp_path, texts, "ana/1.wav|eva/2.wav|eva/3.wav|eva/4.wav"))
    assert brief(sets["train"], tmp_path) == [
        ("1", "ana", "ana/1.wav", "uno"),
        ("2", "ana", "", "dos"),
        ("3", "eva", "eva/3.wav", "tres"),
    ]
    assert says(
        problems.warnings, "ana/2.txt:1: no audio", "eva/2.wav: left out", "4.txt:1: left out"
    )


def test_faulty_transcripts_are_all_named(tmp_path):
    texts = {
        "a.txt": "uno",
        "a.lab": "dos",
        "b.lab": "0 120000 sil\n120000 340000 a",
        "d.txt": "ya",
    }
    lay_out(tmp_path, texts, "a.wav|b.wav|c.wav|d.wav")
    (tmp_path / "c.txt").write_bytes("señor".encode("latin-1"))
    errors = read(tmp_path)[1].errors
    assert says(
        errors,
        "differs from a.lab",
        "b.lab:1: the lines start with times",
        "c.txt:1: this is not UTF-8",
    )


def test_audacity_labels_are_segments(tmp_path):
    labels = "0,500000\t1,250000\tuno\n\\\t100,0\t900,0\n2,000000\t3,000000\tdos\n"
    train = clean(lay_out(tmp_path, {"ana/a.txt": labels}, "ana/a.wav"))["train"]
    assert [(u.clip.start, u.clip.end, u.text) for u in train] == [
        (0.5, 1.25, "uno"),
        (2, 3, "dos"),
    ]


def test_links_are_followed_once(tmp_path):
    corpus = lay_out(tmp_path / "corpus", {"ana/a.txt": "uno"}, "ana/a.wav")
    (corpus / "eva").symlink_to(lay_out(tmp_path / "disk", {"b.txt": "dos"}, "b.wav"))
    for name, target in {
        "ana/up": tmp_path,
        "eva/again": corpus / "eva",
        "self": corpus / "self",
    }.items():
        (corpus / name).symlink_to(target)
    assert ids(read(corpus)[0]) == {"train": ["a", "b"]}


def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(lay_out(tmp_path, {}, "a.wav") / "a.txt")
    assert says(read(tmp_path)[1].errors, "a.txt: nothing came through")


@pytest.mark.parametrize(
    ("audio", "message"),
    [
        ("a.wav|b.wav", "found audio but no transcripts; looked for a Kaldi wav.scp"),
        ("a/" * (DEEPEST_FOLDER + 1) + "a.wav", "folders nest over"),
        ("", "found no corpus"),
    ],
)
def test_no_corpus(audio, message, tmp_path):
    assert says(read(lay_out(tmp_path, {}, audio))[1].errors, message)


@pytest.mark.parametrize("name", ["Val", "dev", "Val García"])
def test_a_speaker_may_be_named_like_a_set(name, tmp_path):
    stems = ["ana/a", "eva/b", f"{name}/c"]
    lay_out(tmp_path, {f"{s}.txt": "uno" for s in stems}, "|".join(f"{s}.wav" for s in stems))
    assert {u.speaker for u in clean(tmp_path)["train"]} == {"ana", "eva", name.replace(" ", "_")}


def test_timit_has_speakers_under_regions_and_samples_before_words(tmp_path):
    texts = {"TRAIN/DR1/FA/S1.TXT": "0 46797 Go on.", "TEST/DR2/MB/S2.TXT": "0 31000 Stop."}
    sets = clean(lay_out(tmp_path, texts, "|".join(t.replace("TXT", "WAV") for t in texts)))
    found = [(name, u.speaker, u.text) for name, part in sets.items() for u in part]
    assert found == [("train", "FA", "Go on."), ("test", "MB", "Stop.")]


def test_one_transcript_that_looks_like_timit_keeps_its_numerals(tmp_path):
    texts = {"ana/a.txt": "0 46797 por favor", "ana/b.txt": "uno"}
    train = clean(lay_out(tmp_path, texts, "ana/a.wav|ana/b.wav"))["train"]
    assert [u.text for u in train] == list(texts.values())


def test_an_experiment_just_begun_does_not_hide_the_corpus_beside_it(tmp_path):
    files = {"c/wav.scp": "a a.wav", "c/text": "a uno", "c/utt2spk": "a ana", "exp/.lock": ""}
    lay_out(tmp_path, files | {"exp/results.json": "[]"}, "c/a.wav")
    assert read_corpus(tmp_path, CorpusOptions(), Problems()).folder == tmp_path / "c"
