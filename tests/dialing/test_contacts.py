import csv
import io
import json
import random
from argparse import Namespace

import pytest

from hybrid.cli.contacts import contacts as show
from hybrid.dialing.addressbook import read_contacts
from hybrid.dialing.cells import read_phones
from hybrid.dialing.contacts import Contact, Phone
from hybrid.errors import HybridError
from tests.support import SHARED, needs_shared

A, B, C = "5512345678", "5587654321", "3311112222"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "agenda").write_bytes(text.encode())
        return read_contacts(tmp_path / "agenda")

    return read


def numbers(book):
    return {c.name: [f"{p.dial_string} {p.label}".strip() for p in c.phones] for c in book.contacts}


def card(*lines):
    return "".join(f"{line}\r\n" for line in ("BEGIN:VCARD", *lines, "END:VCARD"))


def test_the_number_for_each_kind():
    home, cell, work = Phone(A, "home"), Phone(B, "cell"), Phone(C, "work")
    starred, plain = Phone(A, "work", preferred=True), Phone(A, "other")
    assert Contact("Ana", (home, cell)).phones_for(None) == (cell,)
    assert Contact("Ana", (home, work)).phones_for(None) == (home,)
    assert Contact("Ana", (cell, work, starred)).phones_for(None) == (starred,)
    assert Contact("Ana", (cell, work, starred)).phones_for("work") == (starred,)
    assert len(Contact("Ana", (cell, Phone(C, "cell"))).phones_for("cell")) == 2
    assert Contact("Ana", (plain,)).phones_for("home") == (plain,)
    assert Contact("Ana", (plain, cell)).phones_for("home") == ()
    assert Contact("Ana", (cell,)).phones_for("home") == ()


@pytest.mark.parametrize(
    ("cell", "dialled"),
    [
        *((cell, [A]) for cell in (f"{A}.0", f"{A},00", f"'{A}", f'="{A}"', "5,512,345,678.00")),
        *((cell, [A]) for cell in ("(55) 1234-5678", "55.12.34.56.78", f"Cel. {A}", f"{A} (casa)")),
        *((f"{A}{ext}", [f"{A},12"]) for ext in (" ext. 12", " x12", ",,12", ", Extensión 12")),
        *((f"55 1234 5678{s}55 8765 4321", [A, B]) for s in (" / ", ", ", ",", ";", " o ", "\n")),
        ("\u202a+52\xa055\u20111234\u20115678\u202c", [f"+52{A}"]),
        ("tel:+52-55-1234-5678;ext=7", [f"+52{A},7"]),
        ("+44 (0)20 7946 0000", ["+442079460000"]),
        ("0052 1 55 1234 5678", [f"00521{A}"]),
        (f"{A} / fax {B}", [A]),
        ("089", ["089"]),
        ("Ext. 204", ["204"]),
        ("N/A", []),
    ],
)
def test_numbers_as_typed(cell, dialled):
    phones, problems = read_phones("", cell)
    assert ([phone.dial_string for phone in phones], problems) == (dialled, [])


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        *((cell, "spreadsheet") for cell in ("5.51235E+09", "5,51235E+09", "-6915", "#####")),
        ("01 800 FLORES", "letters"),
        ("55 1234 567O", "letters"),
        ("55/1234 5678", "one number or several"),
        ("101,102,103", "not a telephone number"),
        *((cell, "too many") for cell in (f"{A} {B}", f"{A} 123", "55 1234 5678-79")),
        ("12/05/1990", "date"),
        ("0", "too few"),
        ("*611", "not a telephone number"),
    ],
)
def test_numbers_in_doubt_are_never_guessed(cell, reason):
    phones, (problem,) = read_phones("", cell)
    assert not phones
    assert reason in problem


@pytest.mark.parametrize("rest", ["79", "8765 4321"])
def test_the_end_of_a_second_number_is_not_dialled(rest):
    phones, problems = read_phones("", f"55 1234 5678 / {rest}")
    assert (phones, len(problems)) == ([Phone(A)], 1)


def test_vcards_of_every_version(read):
    book = read(
        card(
            "VERSION:2.1",
            "N;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:Mu=C3=B1oz;Mar=C3=\r\n=ADa;;;=\r\n",
            f"TEL;CELL:{A}",
            f"TEL;WORK;FAX:{B}",
            f"TEL;X-CUSTOM(CHARSET=UTF-8,ENCODING=QUOTED-PRINTABLE,=43=61=73=61):{C}",
        )
        + card(
            "VERSION:3.0",
            "FN:Pérez\\, Ju\r\n an",
            "PHOTO;ENCODING=b:AAAA\r\n TEL:999",
            f"item1.TEL:{A}",
            "item1.X-ABLabel:Oficina",
            f"item2.TEL:{B}",
            "item2.X-ABLabel:_$!<HomeFAX>!$_",
        )
        + card("VERSION:4.0", "ORG:Taxis", f'TEL;TYPE="work,voice";PREF=1:tel:+52{C};ext=3')
    )
    assert numbers(book) == {
        "María Muñoz": [f"{A} celular", f"{C} casa"],
        "Pérez, Juan": [f"{A} oficina"],
        "Taxis": [f"+52{C},3 oficina"],
    }
    assert book.contacts[2].phones[0].preferred
    assert not book.skipped


def test_a_bad_card_costs_only_itself(read):
    book = read(
        card("FN;ENCODING=QUOTED-PRINTABLE:=FF", f"TEL:{A}")
        + f"BEGIN:VCARD\nFN:Eva\nTEL:{B}\n"
        + card("FN:Ana", "no es una propiedad", f"TEL:{C}")
        + "BEGIN:VCARD\nFN:Luis\nTEL:5512"
    )
    assert numbers(book) == {"Ana": [C]}
    assert [(s.line, s.who) for s in book.skipped] == [(1, ""), (1, ""), (5, "Eva"), (13, "Luis")]


@needs_shared
def test_vcards_from_real_programs():
    for path in (SHARED / "formats/contacts").glob("*.vcf"):
        if path.stem not in ("gmail-list", "outlook-2003"):  # These hold no numbers.
            book = read_contacts(path)
            kept = {contact.line for contact in book.contacts}
            assert all(s.line in kept or "no number" in s.why for s in book.skipped), path


@pytest.mark.parametrize(
    "text",
    [
        "Name,Given Name,Family Name,Phone 1 - Type,Phone 1 - Value,Phone 2 - Type,Phone 2 - Value"
        f"\nAna Ruiz,Ana,Ruiz,Mobile ::: Work Fax,{A} ::: {C},Work,{B}",
        "First Name,Last Name,Labels,Phone 1 - Label,Phone 1 - Value,"
        f"Phone 2 - Label,Phone 2 - Value\nAna,Ruiz,* myContacts,Móvil,{A},Trabajo,{B}",
        "Title,First Name,Last Name,Mobile Phone,Business Fax,Business Phone,Assistant's Phone,"
        f"Pager\n,Ana,Ruiz,{A},{C},{B},{C},{C}",
        "Nombre;Apellidos;Teléfono móvil;Fax del trabajo;Teléfono del trabajo;Número de id. oficial"
        f"\nAna;Ruiz;{A};{C};{B};{C}",
        f"sep=;\nDirectorio 2024;;\n\nNOMBRE;WhatsApp;OFICINA\nAna Ruiz;{A};{B}\n;;\n",
    ],
)
def test_sheets_with_headers(read, text):
    assert numbers(read(text)) == {"Ana Ruiz": [f"{A} celular", f"{B} oficina"]}


def test_a_company_directory(read):
    book = read(
        "No.,Nombre(s),Apellido paterno,Apellido materno,Área,Apodo,Teléfono,Ext.,Celular\n"
        f"1,José,Pérez,Ruiz,Ventas,Pepe / Chepe,{A},12,{B}\n"
        f"2,Ana,Soto,,Ventas,,,13.0,{C}\n"
        "3,,,,Recursos Humanos,,,1.200,\n"
        "4,Eva,Luna,,Ventas,,5.51E+09,14,\n"
    )
    assert numbers(book) == {
        "José Pérez Ruiz": [f"{A},12 oficina", f"{B} celular"],
        "Ana Soto": ["13 oficina", f"{C} celular"],
        "Recursos Humanos": ["1200 oficina"],
    }
    assert (book.contacts[0].aliases, book.contacts[0].department) == (("Pepe", "Chepe"), "Ventas")
    assert {(skip.line, skip.who) for skip in book.skipped} == {(5, "Eva Luna")}


@pytest.mark.parametrize("header", ["Número", "Teléfono de emergencia", "Número de empleado"])
def test_other_columns_of_digits_are_not_dialled(read, header):
    assert numbers(read(f"Nombre,{header},Teléfono\nAna,{B},{A}")) == {"Ana": [A]}


def test_shifted_rows_and_sums_are_skipped(read):
    book = read(f'Nombre,Tel\nEva,{C}\nTaxi,240,{A}\n"Ana,{A}\nLuis",{B}\nTotal,{A}')
    assert numbers(book) == {"Eva": [C]}
    assert [skip.line for skip in book.skipped] == [3, 4, 6]


def test_only_namesakes_with_the_same_numbers_merge(read):
    book = read(f"Ana Pérez,{A}\nANA PEREZ,55 1234 5678 / {B}\nAna Pérez,{C}\nEva,{A}\n")
    assert [(c.line, len(c.phones)) for c in book.contacts] == [(1, 2), (3, 1), (4, 1)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("N\0o\0", "UTF-8"),
        ("Nombre,Teléfono\nAna,5.5E+09", "agenda:2: Ana: .* spreadsheet"),
        (f"Nombre,Cuenta\nAna,{A}", "Teléfono"),
        (f"Nombre,Fax\nAna,{A}", "Teléfono"),
        ("Nombre,Lada,Teléfono\nAna,55,12345678", "Lada"),
        (f"Ana,{A},{B}", "add a header"),
        (card("FN:Ana"), "no number"),
    ],
)
def test_a_useless_file_names_the_cause(read, text, cause):
    with pytest.raises(HybridError, match=cause):
        read(text)


def test_a_plain_list_survives_any_layout(read):
    rng = random.Random(0)
    names = ["Ana", "PÉREZ, JUAN", 'José "Pepe" Ruiz', "Taxi 24", "Mamá ❤️", "Casa", "Oficina"]
    styles = ["{}{}{}", "({}) {}-{}", "{} {} {}", "'{}{}{}", "{}{}{}.0", "{}{}{},0"]
    for _ in range(200):
        wanted = {
            n: str(rng.randrange(10**9, 10**10)) for n in rng.sample(names, rng.randint(1, 5))
        }
        rows = [[n, rng.choice(styles).format(d[:2], d[2:6], d[6:])] for n, d in wanted.items()]
        rows = rng.choice([[], [["Nombre", "Teléfono"]], [["contacto", "NUMERO"]]]) + rows
        step, text = rng.choice([1, -1]), io.StringIO()
        csv.writer(text, delimiter=rng.choice(",;\t")).writerows(row[::step] for row in rows)
        book = read(text.getvalue())
        assert numbers(book) == {name: [digits] for name, digits in wanted.items()}, text.getvalue()
        assert not book.skipped


def test_the_command_shows_text_as_text(tmp_path, capsys):
    path = tmp_path / "agenda.csv"
    path.write_text(f"Elena,{A}\nHelena,{B}\n[red]Eva\x1b[2J,{C}\n❤️,{C}\nLuis,\x9b5\n", "utf-8")
    show(Namespace(file=path, pronunciations=None, json=False))
    shown = capsys.readouterr().out
    assert "[red]Eva" in shown
    assert "Elena (line 1), Helena (line 2)" in shown
    assert not {"\x1b", "\x9b"} & set(shown)
    show(Namespace(file=path, pronunciations=None, json=True))
    report = json.loads(capsys.readouterr().out)
    assert report["contacts"][0]["phones"] == [{"number": A, "kind": "other"}]
    assert [skip["line"] for skip in report["skipped"]] == [4, 5]
