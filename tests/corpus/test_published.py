from tests.corpus.corpora import brief, clean, ids, lay_out, read, says

HEADER = "client_id\tpath\tsentence_id\tsentence\tup_votes\n"


def test_librispeech(tmp_path):
    root = lay_out(tmp_path / "LibriSpeech", {"SPEAKERS.TXT": ";ID |SEX"})
    for n, name in enumerate(
        ["train-clean-100", "train-other-500", "dev-clean", "dev-other", "test-clean"]
    ):
        lay_out(
            root / f"{name}/{n}/7",
            {f"{n}-7.trans.txt": f"{n}-7-0000 IT'S SO\n"},
            f"{n}-7-0000.flac",
        )
    assert ids(clean(tmp_path)) == {
        "train": ["0-7-0000", "1-7-0000"],
        "dev": ["2-7-0000"],
        "dev-other": ["3-7-0000"],
        "test-clean": ["4-7-0000"],
    }
    assert brief(clean(root / "dev-clean")["train"], root) == [
        ("2-7-0000", "2", "dev-clean/2/7/2-7-0000.flac", "IT'S SO")
    ]


def common_voice(folder, **lists):
    rows = {
        f"{name}.tsv": HEADER
        + "".join(f'{key[0]}\t{key}.mp3\t9f\t"Sí, {key}\t2\n' for key in keys.split())
        for name, keys in lists.items()
    }
    return lay_out(folder, rows, "clips/a1.mp3|clips/a2.wav|clips/b1.mp3|clips/b2.mp3|clips/c1.mp3")


def test_common_voice(tmp_path):
    es = common_voice(
        tmp_path / "cv/es", train="a1 a2", dev="b1", test="c1", validated="a1 b1 b2", other="x"
    )
    sets = clean(tmp_path)
    assert ids(sets) == {"train": ["a1", "a2"], "dev": ["b1"], "test": ["c1"]}
    assert brief(sets["train"], es) == [
        ("a1", "a", "clips/a1.mp3", '"Sí, a1'),
        ("a2", "a", "clips/a2.wav", '"Sí, a2'),
    ]
    assert ids(clean(es / "validated.tsv")) == {"train": ["a1", "b1", "b2"]}
    (es / "train.tsv").unlink()
    assert ids(clean(es))["train"] == ["a1"]
    common_voice(tmp_path / "cv/gl", train="a1")
    assert says(read(tmp_path)[1].errors, "name one of es, gl")


def test_openslr(tmp_path):
    files = {
        "line_index_female.tsv": 'arf_00295_00001\t"Hola\narf_00610_00002\t\tQué tal\n',
        "line_index_male.tsv": "arm_00295_00003\tAdiós\n",
    }
    audio = "es_ar_female/arf_00295_00001.wav|arf_00610_00002.wav|wavs/arm_00295_00003.wav"
    assert brief(clean(lay_out(tmp_path, files, audio))["train"], tmp_path) == [
        ("arf_00295_00001", "arf_00295", "es_ar_female/arf_00295_00001.wav", '"Hola'),
        ("arf_00610_00002", "arf_00610", "arf_00610_00002.wav", "Qué tal"),
        ("arm_00295_00003", "arm_00295", "wavs/arm_00295_00003.wav", "Adiós"),
    ]


def test_ljspeech(tmp_path):
    lay_out(tmp_path, {"metadata.csv": 'LJ001-0001|"In 1, a|"In one, a\n'}, "wavs/LJ001-0001.wav")
    assert brief(read(tmp_path)[0]["train"], tmp_path) == [
        ("LJ001-0001", "LJ001-0001", "wavs/LJ001-0001.wav", '"In one, a')
    ]


def test_openslr_may_hold_a_recording_twice(tmp_path):
    lists = dict.fromkeys(["line_index_male.tsv", "es_ar_line_index_weather.tsv"], "arm_1_1\tsol")
    sets, problems = read(lay_out(tmp_path, lists | {"a/arm_1_1.wav": "x", "b/arm_1_1.wav": "x"}))
    assert (ids(sets), problems.errors) == ({"train": ["arm_1_1"]}, [])


def test_a_plain_list(tmp_path):
    files = {"frases.txt": "a uno dos\nb.mp3 tres", "lexicon.txt": "a a"}
    for path in (lay_out(tmp_path, files, "ana/a.flac|eva/b.mp3"), tmp_path / "frases.txt"):
        assert brief(clean(path)["train"], tmp_path) == [
            ("a", "ana", "ana/a.flac", "uno dos"),
            ("b", "eva", "eva/b.mp3", "tres"),
        ]
