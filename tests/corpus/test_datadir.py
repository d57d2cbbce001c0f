import os
import unicodedata
from pathlib import Path

import pytest

from hybrid.corpus.datadir import read_data_dir, read_table
from hybrid.corpus.layouts import read_corpus
from hybrid.corpus.utterance import Clip
from hybrid.errors import HybridError
from hybrid.problems import Problems
from hybrid.settings import CorpusOptions
from tests.corpus.corpora import brief, clean, ids, lay_out, read, says

FILES = {
    "wav.scp": "1_2 mis audios/a.wav\n13_1 b.wav\n1_4 c.wav\n",
    "text": "1_2 señor Muñoz\n13_1 dos\n1_4\n",
    "utt2spk": "1_2 josé\n13_1 ana\n1_4 josé\n",
}
AUDIO = "mis audios/a.wav|b.wav|c.wav"
EXPECTED = [
    ("13_1", "ana", "b.wav", "dos"),
    ("1_2", "josé", "mis audios/a.wav", "señor Muñoz"),
    ("1_4", "josé", "c.wav", ""),
]


def data_dir(folder, *keys, audio="{}.wav"):
    lines = {"wav.scp": "{0} " + audio.replace("{}", "{0}"), "text": "{} uno", "utt2spk": "{} ana"}
    return lay_out(folder, {n: "\n".join(map(line.format, keys)) for n, line in lines.items()})


@pytest.mark.parametrize(
    "retype",
    [
        str,
        lambda text: "\ufeff" + text.replace("\n", " \r\n\r\n"),
        lambda text: text.replace("2 ", "2\t ").replace("/", "\\").rstrip(),
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: "\r".join(reversed(text.split("\n"))),
    ],
)
def test_a_directory_as_people_save_it(retype, tmp_path):
    lay_out(tmp_path, {name: retype(text) for name, text in FILES.items()}, AUDIO)
    assert brief(clean(tmp_path)["train"], tmp_path) == EXPECTED
    assert brief(read_data_dir(tmp_path), tmp_path) == EXPECTED


def test_speakers_come_from_spk2utt_or_else_recordings(tmp_path):
    lay_out(tmp_path, {name: FILES[name] for name in ("wav.scp", "text")}, AUDIO)
    sets, problems = read(tmp_path)
    assert [u.speaker for u in sets["train"]] == ["13_1", "1_2", "1_4"]
    assert says(problems.warnings, "have no speaker (3)")
    lay_out(tmp_path, {"spk2utt": "josé 1_4 1_2\nana 13_1\n"})
    assert brief(clean(tmp_path)["train"], tmp_path) == EXPECTED


def test_segments_and_channels(tmp_path):
    segments = "1_2 r 0 1.5\n13_1 r 1.5 -1\n1_4 r 2 3 0\n"
    lay_out(tmp_path, FILES | {"wav.scp": "r b.wav", "segments": segments}, "b.wav")
    train = read_corpus(tmp_path, CorpusOptions(channel=2), Problems()).sets["train"]
    file = str(tmp_path / "b.wav")
    assert [u.clip for u in train] == [
        Clip(file, 1.5, None, 2),
        Clip(file, 0, 1.5, 2),
        Clip(file, 2, 3, 1),
    ]
    assert {u.recording for u in train} == {"r"}


def test_all_mistakes_are_located_at_once(tmp_path):
    files = {
        "wav.scp": "r b.wav\ns\n",
        "segments": "a r 0 1\nb r 2 1\nc r one 2\nd r nan 1\ne lost 0 1\n",
        "text": "a uno\na dos\nb tres\nf cuatro\n",
        "utt2spk": "a ana\n",
    }
    sets, problems = read(lay_out(tmp_path, files))
    places = "text:2", "wav.scp:2", "segments:2", "segments:3", "segments:4", "text:3"
    assert says(problems.errors, *places)
    assert any('text:4: "f" has no audio' in warning for warning in problems.warnings)
    assert sets["train"][-1].clip == Clip()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("text", "1_2,uno\n", "no line starts with an id"),
        ("wav.scp", "1_2 a.wav\n1_4 c.wav\0\n", "wav.scp:2: remove the control character"),
        ("wav.scp", "\n", "wav.scp: the file is empty"),
    ],
)
def test_a_useless_file_gives_one_message(name, text, message, tmp_path):
    assert says(read(lay_out(tmp_path, FILES | {name: text}))[1].errors, message)


def test_a_table_lists_all_its_mistakes(tmp_path):
    with pytest.raises(HybridError, match=r'(?s)text:2: "a" is already on line 1.*text:4'):
        read_table(lay_out(tmp_path, {"text": "a 1\na 2\nb 1\nb 2\nb 1\n"}) / "text")


@pytest.mark.parametrize("given", ["s5", "s5/data", "s5/data/train"])
@pytest.mark.parametrize("home", ["s5", "s5/data", "s5/data/train", "elsewhere"])
def test_relative_paths(given, home, tmp_path, monkeypatch):
    data_dir(tmp_path / "s5/data/train", "a", audio="wav/{}.wav")
    monkeypatch.chdir(lay_out(tmp_path, {"elsewhere/note": ""}, f"{home}/wav/a.wav") / "elsewhere")
    assert clean(Path("..", given))["train"][0].clip.file == str(tmp_path / home / "wav/a.wav")


def test_what_a_recipe_leaves_in_data_is_read_once(tmp_path):
    data = tmp_path / "data"
    for name in (
        "train",
        "train_1k",
        "train/split2/1",
        "local",
        "dev",
        "dev_hires",
        "test_noisy",
        "test",
    ):
        data_dir(data / name, *(["a", "b"] if name == "train" else "a" if "train" in name else "d"))
    data_dir(data / "train_sp", "a", "sp0.9-a", "sp1.1-b", audio="sox {}.wav -t wav - speed 0.9 |")
    data_dir(data / "train_extra", "c", "b")
    sets, problems = read(tmp_path)
    assert ids(sets) == {"train": ["a", "b", "c"], "dev": ["d"], "test": ["d"], "test_noisy": ["d"]}
    assert not problems.errors
    assert says(
        problems.warnings, "dev_hires: left out", "train_1k: left out", "train_sp: left out"
    )


def test_commands_are_not_run_unasked(tmp_path):
    data_dir(tmp_path, "a", "b", audio=f"touch {tmp_path}/ran |")
    (error,) = read(tmp_path)[1].errors
    assert "wav.scp:1: this line is a command (2 in the file)" in error
    assert "--run-commands" in error
    assert not (tmp_path / "ran").exists()


def test_commands_run_from_the_recipe_folder_and_keep_unchanged_output(tmp_path):
    recipe = lay_out(tmp_path / "s5", {"wav/a.wav": "one"})
    data_dir(recipe / "data/train", "a", "lost", audio="cat wav/{}.wav | cat |")
    sets, problems = read(recipe / "data", tmp_path / "out")
    assert says(problems.warnings, "wav.scp:2: the command failed: cat: wav/lost.wav")
    assert sets["train"][1].clip == Clip()
    output = Path(sets["train"][0].clip.file)
    os.utime(output, (0, 0))
    read(recipe / "data", tmp_path / "out")
    assert (output.read_text(), output.stat().st_mtime) == ("one", 0)
    read(lay_out(recipe, {"wav/a.wav": "two"}), tmp_path / "out")
    assert output.read_text() == "two"
    assert list((tmp_path / "out").iterdir()) == [output]


def test_a_set_without_wav_scp_is_not_passed_over(tmp_path):
    data_dir(tmp_path / "train", "a")
    assert says(read(lay_out(tmp_path, {"test/text": "b dos"}))[1].errors, "test/wav.scp: ")
