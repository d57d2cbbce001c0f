from contextlib import closing
from dataclasses import replace

import pytest

from hybrid.serve import office as offices
from hybrid.serve.limits import Limits
from hybrid.serve.logs import Log
from hybrid.serve.sources import Source
from tests.serve.clients import BOOK, NAME, TOKEN, running, wait_until
from tests.support import write

TWINS = f"Nombre,Celular\n{NAME},5511111111\n{NAME.replace('z', 's')},5522222222\n"


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("servidor ñ")


@pytest.fixture(scope="package")
def office(folder):
    """Files are looked at only when a test says so."""
    book, grammar = write(folder / "book.csv", BOOK), folder / "menu.jsgf"
    sources = {
        "": Source(contacts=book),
        "open": Source(contacts=book, options={"allow": ["89XXXXXXXX"]}),
        "twins": Source(contacts=write(folder / "twins.csv", TWINS)),
        "edited": Source(contacts=write(folder / "edited.csv", BOOK)),
        "menu": Source(dials=False, grammar=write(grammar, f"public <a> = {NAME.lower()} | no;")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(offices, "LOOK_SECONDS", 1e6)
        with closing(offices.Office(sources, Limits(), Log(), folder / "kept")) as office:
            office.reloader = office._compiler  # One process start is enough.
            yield office


@pytest.fixture(scope="package")
def server(office):
    with running(office) as served:
        yield served


@pytest.fixture(scope="package")
def locked(office):
    with running(office, token=TOKEN, hosts=("asr.test",), origins=("https://pbx.test",)) as served:
        yield served


@pytest.fixture
def limit(office, monkeypatch):
    wait_until(lambda: not office.active)
    return lambda **limits: monkeypatch.setattr(office, "limits", replace(Limits(), **limits))
