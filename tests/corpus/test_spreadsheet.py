import csv
import datetime
import random
import shutil
import zipfile
from pathlib import Path

import openpyxl
import pytest

from hybrid.corpus import table
from tests.corpus.corpora import brief, clean, ids, lay_out, read, says

AUDIO = "audios/ana/001.wav|audios/josé/001.wav|audios/josé/Adiós 2.MP3"
EXPECTED = [
    ("ana-001", "ana", "audios/ana/001.wav", 'hola, "señor"; sí'),
    ("Adiós_2", "josé", "audios/josé/Adiós 2.MP3", "5512345678"),
    ("josé-001", "josé", "audios/josé/001.wav", "dos"),
]
QUOTED = '"hola, ""señor""; sí"'


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize(
    "text",
    [
        f"file,text,speaker\naudios/ana/001.wav,{QUOTED},ana\naudios/josé/001.wav,dos,josé\n"
        "audios/josé/Adiós 2.MP3,5512345678,josé",
        "\ufeffsep=;\r\nGrabaciones, 2024;;\r\n;;\r\nHablante;Nombre del archivo;TRANSCRIPCIÓN\r\n"
        f"josé;001;dos\r\nana;1;{QUOTED}\r\njosé;adiós 2;5512345678\r\n;;\r\n",
        "Ruta\tspeaker_id\tFrase\tNotas\nC:\\Mis cosas\\Adiós 2.mp3\tjosé\t5512345678\n"
        f"ana\\001.wav\tana\t{QUOTED}\truido\n.\\audios\\josé\\001.flac\tjosé\t dos \n",
    ],
)
def test_csv_as_people_save_it(text, tmp_path):
    lay_out(tmp_path, {"lista.csv": text, "hablantes.csv": "hablante;edad\nana;3"}, AUDIO)
    for path in (tmp_path, tmp_path / "lista.csv"):
        assert brief(clean(path)["train"], tmp_path) == EXPECTED


def test_a_workbook_with_numbers_merged_cells_and_notes(tmp_path):
    rows = [["Corpus"], [], [None, "Audio", "Texto", "Locutor"], [None, 1, EXPECTED[0][3], "ana"]]
    rows += [[None, 1, "dos", "josé"], [None, "Adiós 2", 5512345678]]
    book = workbook(
        lay_out(tmp_path, {"~$a.xlsx": "x"}, AUDIO) / "a.xlsx", Notas=[["hola"]], Datos=rows
    )
    book["Datos"].merge_cells("D5:D6")
    book.save(tmp_path / "a.xlsx")
    train = clean(tmp_path)["train"]
    assert brief(train, tmp_path) == EXPECTED
    assert train[0].where == f"{tmp_path}/a.xlsx[Datos]:4"


def test_cells_that_the_spreadsheet_changed_are_named(tmp_path):
    cells = [
        datetime.date(2024, 2, 1),
        12345678901234567890,
        True,
        "#NAME?",
        "5,51235E+09",
        "01-feb",
    ]
    workbook(
        tmp_path / "a.xlsx", a=[["audio", "text"], *([f"{n}.wav", c] for n, c in enumerate(cells))]
    )
    assert says(
        read(tmp_path)[1].errors, *(f":{n}: the spreadsheet has turned" for n in range(2, 8))
    )


def test_columns_can_be_named(tmp_path):
    lay_out(tmp_path, {"a.csv": "Toma;Texto;Qué dijo;Quién\na;no;sí;ana"}, "a.wav")
    assert says(read(tmp_path)[1].errors, "a.csv:1: none of")
    train = clean(tmp_path, audio="toma", text="Que dijo", speaker="Quién")["train"]
    assert brief(train, tmp_path) == [("a", "ana", "a.wav", "sí")]
    assert says(read(tmp_path, audio="Tomo")[1].errors, 'no column is headed "Tomo"')


@pytest.mark.parametrize(
    ("unit", "times"),
    [
        ("s", "1,5;83,25"),
        ("s", "0:01.5;00:01:23,250"),
        ("ms", "1500;83.250,0"),
        ("s", "1.5E+00;83,250"),
    ],
)
def test_times(unit, times, tmp_path):
    text = f"audio;hablante;texto;Inicio ({unit});Fin ({unit})\na.wav;ana;uno;{times}"
    (utterance,) = clean(lay_out(tmp_path, {"a.csv": text}, "a.wav"))["train"]
    assert (utterance.id, utterance.recording) == ("a-00001500-00083250", "a")
    assert (utterance.clip.start, utterance.clip.end) == (1.5, 83.25)


def test_sets_come_from_a_column_files_folders_or_sheets(tmp_path):
    rows = {"train": "a", "dev": "b", "test": "c"}
    header = "audio,speaker,text"
    forms = [
        {"all.csv": f"{header},split\na,a,uno,\nb,b,uno,Validación\nc,c,uno,TEST"},
        {f"{name}.csv": f"{header}\n{key},{key},uno" for name, key in rows.items()},
        {f"{name}/metadata.csv": f"{header}\n{key},{key},uno" for name, key in rows.items()},
        {},
    ]
    folders = [
        lay_out(tmp_path / str(n), form, "a.wav|b.wav|c.wav") for n, form in enumerate(forms)
    ]
    workbook(
        folders[-1] / "a.xlsx", **{n: [header.split(","), [k, k, "uno"]] for n, k in rows.items()}
    )
    for folder in folders:
        assert ids(clean(folder)) == {name: [key] for name, key in rows.items()}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("audio,texto,frase\na,b,c", ':1: the text could be in "texto" or "frase"'),
        ("audio,text,start\na,b,1", "usual heading for the end"),
        ("audio,text\n001,uno", ':2: "001" could be any of'),
        ("audio,text\na.wav,hola, amigo", ":2: the row has too many cells"),
        ('audio,text\na.wav,"hola\nana/001.wav,dos\n', ":2: a cell never ends"),
        ('audio,text\na.wav,"hola\nana/001.wav,dos"\n', ":2: the row runs into the next"),
        ("audio,text\na.wav,uno\na,dos", ":3: the same audio is already at"),
        ("id,audio,text\n1,a.wav,uno\n1,ana/001,dos", ':3: the id "1" is already at'),
        ("audio,text,speaker\na.wav,uno,", ":2: the speaker is missing"),
        ("audio;text;start ms;end ms\na;b;0;1.500", "may or may not be thousands"),
        ("audio,text,start,end\na,b,2,1", ":2: it ends at 1"),
        ("audio,text,start,end\na,b,,1", ':2: "" under "start" is no time'),
        ("audio,text,start,end\na,b,00:00:00,00:05:00\na,c,00:05:00,01:10:00", "hours and minutes"),
    ],
)
def test_doubt_gets_a_message(text, message, tmp_path):
    assert says(read(lay_out(tmp_path, {"a.csv": text}, AUDIO + "|a.wav"))[1].errors, message)


def test_a_missing_file_is_not_replaced_by_another_speakers(tmp_path):
    text = "audio,speaker,text\nana/2.wav,ana,uno\n3.wav,ana,dos\n,ana,tres\nana/1.wav,ana,\n"
    sets, problems = read(lay_out(tmp_path, {"a.csv": text}, "ana/1.wav|eva/2.wav|eva/3.wav"))
    assert [row[2] for row in brief(sets["train"], tmp_path)] == ["ana/2.wav", "3.wav", ""]
    assert says(
        problems.warnings, ":4: the row names no audio", "eva/2.wav", "eva/3.wav", ":5: left out"
    )


def test_two_lists_are_not_guessed_between(tmp_path):
    lay_out(tmp_path, dict.fromkeys(["a.csv", "a (copia).csv"], "a.wav,uno"), "a.wav")
    assert says(read(tmp_path)[1].errors, "several files list a corpus")
    assert ids(read(tmp_path / "a.csv")[0]) == {"train": ["a"]}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_refused_with_advice(encoding, tmp_path):
    (tmp_path / "a.csv").write_bytes("audio;texto\na.wav;señor".encode(encoding))
    assert says(read(tmp_path)[1].errors, '"CSV UTF-8"')


def test_damaged_and_swollen_workbooks_are_refused(tmp_path, monkeypatch):
    workbook(path := tmp_path / "a.xlsx", a=[["audio", "text"]])
    path.write_bytes(path.read_bytes()[:-100])
    assert says(read(path)[1].errors, "cannot read the workbook")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * (2 << 20))
    monkeypatch.setattr(table, "MOST_MEGABYTES", 1)
    assert says(read(path)[1].errors, "it unpacks to over 1 MB")


def test_any_text_survives_any_dialect_and_order(tmp_path):
    rng, names = random.Random(0), [f"take{n}" for n in range(8)]
    lay_out(tmp_path, {}, "|".join(f"{name}.wav" for name in names))
    for _ in range(100):
        texts = {name: "a" + "".join(rng.choices('ñ ,;|\t"\n', k=6)) for name in names}
        order = rng.sample(range(3), 3)
        rows = [("audio", "text", "speaker"), *((n, texts[n], "ana") for n in rng.sample(names, 8))]
        with (tmp_path / "a.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter=rng.choice(",;|\t"), quoting=rng.randint(0, 1))
            writer.writerows([row[n] for n in order] for row in rows)
        found = {u.id: u.text.split() for u in clean(tmp_path)["train"]}
        assert found == {name: text.split() for name, text in texts.items()}


def test_folders_tell_what_the_rows_do_not(tmp_path):
    names = ["wavs/train/ana/a.wav", "wavs/train/eva/b.wav", "wavs/test/luis/c.wav"]
    lay_out(tmp_path, {"a.csv": "audio,text\na,uno\nb,dos\nc,tres"}, "|".join(names))
    speakers = {name: [u.speaker for u in part] for name, part in clean(tmp_path).items()}
    assert speakers == {"train": ["ana", "eva"], "test": ["luis"]}


def test_a_sheet_of_prompts_does_not_displace_transcripts(tmp_path):
    lay_out(tmp_path, {"frases.csv": "id,frase\n1,uno", "ana/1.txt": "eh uno"}, "ana/1.wav")
    assert clean(tmp_path)["train"][0].text == "eh uno"


def test_a_speaker_typed_in_two_ways_is_one(tmp_path):
    text = "audio,speaker,text\na,jose.,uno\nb,José,uno\nc,सीता,uno\nd,सात,uno"
    sets, problems = read(lay_out(tmp_path, {"a.csv": text}, "a.wav|b.wav|c.wav|d.wav"))
    assert [u.speaker for u in sets["train"]] == ["José", "José", "सात", "सीता"]
    assert says(problems.warnings, ':2: the speaker "jose." is taken to be "José"')


def test_a_missing_file_is_not_replaced_by_another_sets(tmp_path):
    lists = {"train/a.csv": "audio,text\n2,uno", "test/a.csv": "audio,text\n2,dos"}
    sets, _ = read(lay_out(tmp_path, lists, "train/2.wav|test/1.wav"))
    assert sets["test"][0].clip.file == str(tmp_path / "test/2")


@pytest.mark.parametrize("name", ["frases.xls", "frases.ods"])
def test_older_and_open_workbooks(name, tmp_path):
    shutil.copy(Path(__file__).with_name(name), lay_out(tmp_path, {}, AUDIO))
    assert brief(clean(tmp_path)["train"], tmp_path) == EXPECTED


def test_a_cell_with_an_escape_is_refused(tmp_path):
    lay_out(tmp_path, {"a.csv": "audio,text\na.wav,uno\nb.wav,\x1b[31mdos"}, "a.wav|b.wav")
    assert says(read(tmp_path)[1].errors, "a.csv:3: remove the control character")
