"""The file of calls that `hybrid evaluate` reads."""

import unicodedata

import pytest

from hybrid.dialing.addressbook import read_contacts
from hybrid.dialing.evaluation import read_intents
from hybrid.errors import HybridError
from tests.support import write


@pytest.fixture
def calls(tmp_path):
    for name in ("a.wav", "niño.wav"):
        write(tmp_path / name, "")
    return lambda text: [
        (intent.audio.name, intent.number)
        for intent in read_intents(write(tmp_path / "c.csv", text))
    ]


def test_titles_and_decomposed_accents_make_no_difference(calls):
    text = "Prueba 2,2026\n04/01/2026\naudio,número\nniño.wav,55 1234 5678\n"
    assert calls(unicodedata.normalize("NFD", text)) == [("niño.wav", "5512345678")]


@pytest.mark.parametrize("first", ["a,5512345678", "a.wav 55 1234 5678", ",5512345678", "a,201"])
def test_a_faulty_first_row_is_not_taken_for_a_heading(calls, first):
    with pytest.raises(HybridError, match=r"c\.csv:2: there is no audio file"):
        calls(f"audio,número\n{first}\na.wav,5587654321\n")


@pytest.mark.parametrize("later", ["", '"dos, tres"'])
def test_a_stray_quote_in_the_notes_swallows_no_rows(calls, tmp_path, later):
    with pytest.raises(HybridError, match=r"c\.csv:2: a cell never ends"):
        calls(f'audio,número,notas\na.wav,5512345678,"ruido\na.wav,5587654321,{later}\n')
    text = f'Nombre,Teléfono,Notas\nAna,5512345678,"vecina\nJosé,5587654321,{later}\n'
    with pytest.raises(HybridError, match=r"a\.csv:2: a cell never ends"):
        read_contacts(write(tmp_path / "a.csv", text))


def test_notes_may_run_over_lines(calls):
    text = 'audio,número,notas\na.wav,911,"uno\n""2"", tres"\na.wav,201,"sin cerrar\n\n'
    assert calls(text) == [("a.wav", "911"), ("a.wav", "201")]
