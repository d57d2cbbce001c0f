"""The files that the server reads again, and those that it writes."""

import csv
import errno
import os
import wave
from datetime import UTC, datetime
from functools import partial

import pytest

from hybrid import HybridError
from hybrid.dialing.decision import Call
from hybrid.dialing.evaluation import read_intents
from hybrid.serve import recording
from hybrid.serve.endings import read_ending
from hybrid.serve.logs import Log
from hybrid.serve.services import Service
from hybrid.serve.sources import Source
from tests.serve.clients import BOOK, BY_NAME, EOF, NAME, NUMBER, audio_file, speech, wait_until
from tests.support import write

CARDS = "".join(
    f"BEGIN:VCARD\r\nVERSION:3.0\r\nFN:{name}\r\nTEL:551234567{n}\r\nEND:VCARD\r\n"
    for n, name in enumerate(["Ana Paz", "Luis Mora", "Eva Luna"])
)


def number_at(server, name):
    return server.fetch(f"/dial/{name}", audio_file(BY_NAME).read_bytes())[1]["number"]


def test_a_book_is_reloaded_once_it_is_whole_and_calls_keep_theirs(server, folder, capfd):
    book, stale = folder / "edited.csv", 'hybrid_stale{path="/edited"} '
    whole = BOOK + f"Eva Luna,5500000003\n{NAME} (Casa),5587654321\n"
    with server.call("/edited") as earlier:
        for text in ("", whole[:-4], BOOK[: BOOK.index("Xóchitl")], f"Nombre,Celular\n{NAME},1a\n"):
            write(book, text.replace(NUMBER, "5599999999"))
            server.look("edited")
            assert number_at(server, "edited") == NUMBER
        assert f"{stale}1" in server.fetch("/metrics")[1]
        write(book, whole.replace(NUMBER, "5599999999"))
        server.look("edited", times=2)
        assert number_at(server, "edited") == NUMBER
        server.look("edited", times=1)
        assert number_at(server, "edited") == "5599999999"
        assert f"{stale}0" in server.fetch("/metrics")[1]
        earlier.ask(speech(BY_NAME))
        assert earlier.ask(EOF)["number"] == NUMBER

    write(book, BOOK)
    server.look("edited")
    assert number_at(server, "edited") == "5599999999"
    server.office.services["edited"].vouch()
    server.look("edited", times=1)
    assert number_at(server, "edited") == NUMBER
    log = capfd.readouterr().err
    assert (log.count("keeps its last good version"), log.count("reloaded /edited")) == (5, 2)
    assert "Cruz" not in log


def test_a_grammar_is_reloaded_and_a_broken_one_is_not(server, folder):
    grammar, service = folder / "menu.jsgf", server.office.services["menu"]
    first, text = service.listener, grammar.read_text("utf-8")
    write(grammar, text[:-5])
    server.look("menu")
    assert service.listener is first
    write(grammar, text.replace("no;", "no | operadora;"))
    server.look("menu")
    assert "operadora" in service.listener.words
    assert service.listener.model is server.office.services[""].listener.model


@pytest.mark.parametrize("text", [BOOK, BOOK.replace("\n", "\r\n"), CARDS])
def test_a_file_cut_anywhere_but_just_before_its_last_contact_is_doubted(tmp_path, text):
    old, _ = read_ending(path := write(tmp_path / "book", text), None, False)
    without_last = text[: max(text.rfind("BEGIN"), text.rfind("Brayan"))].rstrip()
    for length in range(len(text.rstrip())):
        doubt = read_ending(write(path, text[:length]), old, False)[1]
        assert (doubt is None) == (text[:length].rstrip() == without_last), length


def test_a_new_last_row_needs_no_line_end_but_all_its_digits(tmp_path):
    old, _ = read_ending(path := write(tmp_path / "book", BOOK), None, False)
    row = "Eva Luna,55 0000 0003"
    for length in range(1, len(row) + 1):
        doubt = read_ending(write(path, BOOK + row[:length]), old, False)[1]
        assert (doubt is None) == (length == len(row)), length


def test_usual_edits_are_not_doubted(tmp_path):
    old, _ = read_ending(path := write(tmp_path / "book", BOOK), None, False)
    head, first, second, last = BOOK.splitlines(keepends=True)
    edits = [head, first, last], [head, last, second, first], [BOOK, "Eva,911\n"], [BOOK.rstrip()]
    for lines in (*edits, [head, first, second, "Brayan Pech,911\n"]):
        assert read_ending(write(path, "".join(lines)), old, False)[1] is None
    write(tmp_path / "draft", head + first).replace(path)
    assert read_ending(path, old, False)[1] is None


def test_what_is_wrong_with_a_book_is_told_without_its_names(office, tmp_path, capfd):
    book = write(tmp_path / "a.csv", f"Nombre,Celular\n{NAME},55x\n")
    with pytest.raises(HybridError, match=r"no contact has both.* \(--log-private shows the rest"):
        Service("", Source(contacts=book), Log())
    with pytest.raises(HybridError, match=NAME):
        Service("", Source(contacts=book), Log(private=True))
    Service("", Source(contacts=write(book, f"{BOOK}谢谢,5500000009\n")), Log())
    log = capfd.readouterr().err
    assert "cannot be asked for" in log
    assert "谢" not in log


def test_a_builder_that_fails_tells_only_how(office):
    with pytest.raises(HybridError, match="failed with ValueError") as caught:
        office.reloader.submit(partial(int, NAME)).result()
    assert NAME not in str(caught.value)


def test_a_recorded_call_can_be_evaluated_and_is_private(server, folder):
    with server.call("/twins") as caller:
        caller.say(speech(BY_NAME), 3201)
        caller.ask(EOF)
    with server.call() as caller:
        caller.say(speech(BY_NAME), 3201)
        caller.ask(EOF)
    server.office.recorder._thread.submit(int).result()
    intent = read_intents(folder / "kept/calls.csv")[-1]
    with wave.open(str(intent.audio)) as sound:
        assert (intent.number, sound.readframes(10**6)) == (NUMBER, speech(BY_NAME))
    assert ",ambiguous," in (folder / "kept/twins/calls.csv").read_text("utf-8")
    assert not any(path.stat().st_mode & 0o77 for path in (folder / "kept").glob("**/*"))


def test_recorded_cells_stay_text_and_numbers_read_back(tmp_path):
    numbers = ["+525512345678", "0155123456", "5512345678,00", "12", "000", "1" * 18, None]
    for number in numbers:
        call = Call("match", "hola", '=SUM(1;"2")\n@x', number)
        recording._save(tmp_path, call, bytes(16), 8000, datetime.now(UTC))
    sheet = tmp_path / "calls.csv"
    assert [intent.number or None for intent in read_intents(sheet)] == numbers
    heading, *rows = csv.reader(sheet.read_text("utf-8-sig").splitlines(keepends=True))
    assert "guess" in heading[1]
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row)


def test_a_full_disk_harms_no_call_and_leaves_no_stray_file(server, folder, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    server.office.recorder._thread.submit(int).result()
    before = set(folder.glob("kept/**/*.wav"))
    monkeypatch.setattr(recording, "_append", full)
    assert number_at(server, "twins") is None
    wait_until(lambda: "lost_recordings_total 1" in server.fetch("/metrics")[1])
    assert set(folder.glob("kept/**/*.wav")) == before
