import unicodedata

import pytest

from hybrid.corpus.datadir import read_data_dir
from hybrid.corpus.sets import read_sets
from hybrid.errors import HybridError
from tests.support import write

FILES = {
    "wav.scp": "1_2 mis audios/a.wav\n13_1 b.wav\n1_4 c.wav\n",
    "text": "1_2 señor Muñoz\n13_1 dos\n1_4\n",
    "utt2spk": "1_2 josé\n13_1 ana\n1_4 josé\n",
}


def read(folder, files):
    for name, text in files.items():
        write(folder / name, text)
    return read_data_dir(folder, folder)


def test_a_clean_directory(tmp_path):
    assert [(u.id, u.speaker, u.audio, u.text) for u in read(tmp_path, FILES)] == [
        ("13_1", "ana", str(tmp_path / "b.wav"), "dos"),
        ("1_2", "josé", str(tmp_path / "mis audios/a.wav"), "señor Muñoz"),
        ("1_4", "josé", str(tmp_path / "c.wav"), ""),
    ]


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: "\ufeff" + text.replace("\n", " \r\n\r\n"),
        lambda text: text.replace("2 ", "2\t ").rstrip(),
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: "\r".join(reversed(text.split("\n"))),
    ],
)
def test_the_same_as_people_save_it(retype, tmp_path):
    assert read(tmp_path, {k: retype(v) for k, v in FILES.items()}) == read(tmp_path, FILES)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("text", "1_2 uno\n1_2 dos\n", 'text:2: "1_2" is already on line 1'),
        ("text", "1_2 uno\n\n1_4 <s> dos\n", 'text:3: "<s>" is reserved'),
        ("text", "1_2,uno\n", "no line starts with an id"),
        ("wav.scp", "1_2 sox a.wav -t wav - |\n", "wav.scp:1: commands are not run"),
        ("utt2spk", "1_2 ana\n1_4 ana\n", "no speaker is given for 13_1"),
        ("wav.scp", "1_2 a.wav\n1_4 c.wav\0\n", "wav.scp:2: remove the control character"),
        ("wav.scp", "\n", "wav.scp: the file is empty"),
        ("segments", "", "segments: not supported"),
    ],
)
def test_mistakes_are_located(name, text, message, tmp_path):
    with pytest.raises(HybridError, match=message):
        read(tmp_path, FILES | {name: text})


def test_another_encoding_is_located(tmp_path):
    (tmp_path / "text").write_bytes("13_1 dos\n1_2 señor\n".encode("latin-1"))
    with pytest.raises(HybridError, match="text:2: this is not UTF-8"):
        read(tmp_path, {"wav.scp": FILES["wav.scp"]})


def write_speakers(folder, count):
    ids = [(f"s{speaker}-{n}", f"s{speaker}") for speaker in range(count) for n in range(3)]
    write(folder / "wav.scp", "".join(f"{key} {key}.wav\n" for key, _ in ids))
    write(folder / "text", "".join(f"{key} uno\n" for key, _ in ids))
    write(folder / "utt2spk", "".join(f"{key} {speaker}\n" for key, speaker in ids))


def test_missing_sets_are_split_off_by_speaker(tmp_path):
    write_speakers(tmp_path / "train", 20)
    with (tmp_path / "train/text").open("a") as text:
        text.writelines(f"without-audio-{n} uno\n" for n in range(50))
    speakers = [{u.speaker for u in part} for part in read_sets(tmp_path, 0.1).values()]
    assert [len(names) for names in speakers] == [16, 2, 2]
    assert len(set.union(*speakers)) == 20


def test_speakers_shared_by_dev_and_test_are_named(tmp_path, capsys):
    for name in ("train", "dev", "test"):
        write_speakers(tmp_path / name, 1)
    read_sets(tmp_path, 0.1)
    assert "dev shares speakers with test, which flatters WER: s0" in capsys.readouterr().err


def test_one_speaker_cannot_be_split(tmp_path):
    write_speakers(tmp_path, 1)
    with pytest.raises(HybridError, match="too few speakers"):
        read_sets(tmp_path, 0.1)
