"""Who gets in, what is refused, and what the log tells."""

import asyncio
import re
import signal
import socket
import struct
import subprocess
import sys
import time
from functools import partial
from threading import Event

import pytest

from hybrid import Dialer, HybridError
from hybrid.cli import serving
from hybrid.cli.commands import build_parser
from hybrid.serve.access import Access
from hybrid.serve.limits import Limits
from hybrid.serve.remote import Host, RemoteStream
from hybrid.serve.session import Session
from hybrid.serve.workers import Pace, Worker
from tests.serve.clients import (
    BY_NAME,
    EOF,
    NAME,
    NUMBER,
    TOKEN,
    Caller,
    audio_file,
    silence,
    speech,
    wait_until,
)
from tests.support import write

BEARER = {"Authorization": f"Bearer {TOKEN}"}


def dials(server):
    with server.call("/?text=number") as caller:
        return caller.recognised(speech(BY_NAME) + silence(3)) == NUMBER


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "", "192.0.2.1", "asr.test"])
def test_only_loopback_goes_without_a_token(address):
    with pytest.raises(HybridError, match="needs a token"):
        Access(address)
    assert TOKEN not in repr(Access(address, TOKEN))


def test_the_token_is_read_as_editors_save_it(tmp_path):
    def token(text):
        file = write(tmp_path / "token", text)
        return serving.access(build_parser().parse_args(["serve", "--token-file", str(file)])).token

    assert token(f"\ufeff{TOKEN} \r\n") == TOKEN
    for weak in ("", "\n", "1234", f"{TOKEN}\n{TOKEN}"):
        with pytest.raises(HybridError, match="16 or more"):
            token(weak)


def test_all_but_health_and_the_page_needs_the_token(locked):
    for path, body in (("/books", None), ("/metrics", None), ("/dial", b"x"), ("/dial/no", b"x")):
        for wrong in ("", "?token=", "?token=%C3%B1", f"?token={TOKEN}x"):
            assert locked.fetch(path + wrong, body)[0] == 401
    assert [locked.fetch(path)[0] for path in ("/", "/page/page.js", "/health")] == [200] * 3
    assert "/menu" in locked.fetch("/books", **BEARER)[1]["paths"]
    for path, status in (("/", 401), ("/nothing", 401), (f"/?token={TOKEN}", 101)):
        with locked.call(path) as caller:
            assert caller.status == status


@pytest.mark.parametrize(
    ("headers", "is_let_in"),
    [
        ({"Host": "localhost:2700", "Origin": "http://localhost:2700"}, True),
        ({"Host": "[::1]:2700"}, True),
        ({"Host": "ASR.test", "Origin": "https://pbx.test"}, True),
        ({"Host": "other.test:2700", "Origin": "http://other.test:2700"}, False),
        ({"Host": "127.0.0.1.other.test"}, False),
        ({"Host": "localhost:2700", "Origin": "http://localhost:8000"}, False),
        ({"Origin": "https://pbx.test.other.test"}, False),
        ({"Origin": "null"}, False),
    ],
)
def test_other_sites_reach_no_route(locked, headers, is_let_in):
    with locked.call(**headers, **BEARER) as caller:
        assert caller.status == (101 if is_let_in else 403)
    for path in ("/", "/books", "/health", "/metrics", "/page/page.js", "/dial"):
        status, _ = locked.fetch(path, b"" if path == "/dial" else None, **headers, **BEARER)
        assert (status != 403) == is_let_in


@pytest.mark.parametrize(
    ("path", "why"),
    [
        ("/book", "nothing is served"),
        ("/page/..%2Fserver.py", "Not Found"),
        ("/?txt=number", 'did you mean "text"'),
        ("/?text=digits", "words or number"),
        ("/?patience=nan", "from 1 to 60"),
        ("/menu?text=number", "only words"),
    ],
)
def test_a_wrong_url_is_explained(server, path, why):
    with server.call(path) as caller:
        assert why in caller.error


@pytest.mark.parametrize(
    ("messages", "why"),
    [
        (["hola"], "must be JSON"),
        (["[" * 50_000], "must be JSON"),
        ([{"config": 3}], "JSON object"),
        ([{"config": {"model": "es"}}], "cannot name a model"),
        ([{"config": {"sample_rate": 1e999}}], "sample_rate must be"),
        ([{"config": {"max_alternatives": []}}], "max_alternatives must be"),
        ([{"config": {"phrase_list": "sí"}}], "list of strings"),
        ([{"config": {"phrase_list": ["sí"] * 1001}}], "1000 phrases"),
        ([b"", {"config": {"sample_rate": 16000}}], "before any audio"),
        ([bytes(60_001)], "60000 bytes"),
        ([silence(3), silence(3), silence(3)], "may last 8 s"),
    ],
)
def test_a_bad_message_ends_its_call_with_the_reason(server, limit, messages, why):
    limit(message_bytes=60_000, seconds=8)
    with server.call() as caller:
        *_, reply = map(caller.ask, messages)
        assert why in reply["error"]
        assert (reply["text"], caller.closing_code()) == ("[error]", 1008)


def test_a_flood_of_configs_is_cut_off(server):
    with server.call() as caller:
        for _ in range(101):
            caller.send({"config": {}})
        assert "100 times" in caller.reply()["error"]


def test_a_full_server_says_so_and_a_silent_client_gives_up_its_place(server, limit):
    limit(calls=1)
    with server.call(), server.call() as second:
        assert (second.status, second.error) == (503, "the server is at its limit of 1 call(s)")
        assert server.fetch("/dial", b"x")[0] == 503
        assert server.fetch("/health") == (200, {"status": "ok"})
    wait_until(lambda: not server.office.active)
    limit(idle_seconds=0.05)
    with server.call() as caller:
        assert "stood still" in caller.reply()["error"]
    assert server.fetch("/dial", b"x", **{"Content-Length": "2"})[0] == 408
    limit(upload_bytes=10)
    assert [server.fetch("/dial", body)[0] for body in (bytes(11), iter([bytes(11)]))] == [413] * 2


@pytest.mark.parametrize(("jobs", "calls"), [(1, 60), (2, 120), (64, 300)])
def test_the_server_takes_no_more_calls_than_its_cores_can_hear(monkeypatch, jobs, calls):
    monkeypatch.setattr("hybrid.serve.limits.jobs", lambda: jobs)
    assert Limits().calls == calls


def test_broken_and_vanishing_clients_harm_no_other(server, limit):
    with server.call() as steady:
        steady.say(speech(BY_NAME)[:8000])
        with server.call() as garbled, server.call() as gone, server.call() as stuck:
            garbled.socket.sendall(b"\xff" * 20)
            assert garbled.closing_code() == 1002
            gone.send(speech(BY_NAME))
            gone.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            stuck.socket.sendall(b"\x82\xfe\x10")
            assert dials(server)
        steady.say(speech(BY_NAME)[8000:])
        assert steady.ask(EOF)["number"] == NUMBER
    wait_until(lambda: not server.office.active)
    assert "\nhybrid_faults_total 0.0" in server.fetch("/metrics")[1]


def test_a_call_that_is_ahead_of_time_waits_for_a_live_one():
    async def order():
        worker, gate, done, hasty = Worker(), Event(), [], Pace()
        hasty.due(60)
        jobs = [
            worker.run(0, gate.wait),
            worker.run(hasty.due(0.2), lambda: done.append("hasty")),
            worker.run(Pace().due(0.2), lambda: done.append("live")),
        ]
        gate.set()
        await asyncio.gather(*jobs)
        worker.close()
        return done

    assert asyncio.run(order()) == ["live", "hasty"]


def test_the_log_and_the_metrics_repeat_nothing_from_clients(locked, capfd, monkeypatch):
    def fail(*_):
        raise ValueError(NAME)

    locked.fetch(f"/dial?token={TOKEN}", audio_file(BY_NAME).read_bytes())
    locked.fetch(f"/{NUMBER}?token={TOKEN}")
    with socket.create_connection(("127.0.0.1", locked.port)) as plain:
        plain.sendall(f"GET /?token={TOKEN} {NUMBER} HTTP/1.1\r\n\r\n".encode())
        assert b" 400 " in plain.recv(100)
    monkeypatch.setattr(Session, "answer", fail)
    with locked.call(**BEARER) as caller:
        assert caller.ask(b"") == {"error": "the server failed", "text": "[error]"}
    log, metrics = capfd.readouterr().err, locked.fetch("/metrics", **BEARER)[1]
    assert "ValueError at test_safety.py" in log
    assert 'hybrid_finals_total{path="/",status="match"}' in metrics
    assert not re.search(f"{TOKEN}|{NUMBER}|Cruz", log + metrics, re.IGNORECASE)
    monkeypatch.setattr(locked.office.log, "private", True)
    locked.fetch(f"/dial?token={TOKEN}", audio_file(BY_NAME).read_bytes())
    assert NUMBER in capfd.readouterr().err


def test_flags_choose_what_each_path_serves():
    def served(*flags):
        sources = serving.sources(build_parser().parse_args(["serve", *flags]))
        return {name: source.dials for name, source in sources.items()}

    assert served("--book", "a=a.csv", "--jsgf", "b=b.jsgf") == {"": True, "a": True, "b": False}
    assert served("--book", "a=a.csv", "--allow", "contacts") == {"a": True}
    assert served("--transcribe") == {"": False}
    for flags in (["a.csv"], ["health=a.csv"], ["a/b=a.csv"], ["a=a.csv", "--jsgf", "a=b.jsgf"]):
        with pytest.raises(HybridError, match="name"):
            served("--book", *flags)


def test_sigterm_frees_the_port_and_lets_a_call_finish(office, folder):
    flags = ["--port", "0", "--contacts", folder / "book.csv", "--jobs", "1"]
    command = [sys.executable, "-m", "hybrid", "serve", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            port = int(re.search(r"http://127\.0\.0\.1:(\d+)", process.stderr.readline())[1])
            with Caller(port) as caller:
                caller.say(speech(BY_NAME)[:8000])
                process.send_signal(signal.SIGTERM)
                assert process.stderr.readline() == "stopping after 1 call(s)\n"
                socket.create_server(("127.0.0.1", port)).close()
                time.sleep(0.3)
                caller.say(speech(BY_NAME)[8000:])
                assert caller.ask(EOF)["number"] == NUMBER
            assert (process.wait(60), process.stderr.read()) == (0, "")
        finally:
            process.kill()


def test_a_worker_that_dies_ends_only_its_calls_and_is_replaced(server):
    with server.call() as caller:
        assert caller.ask(b"") == {"partial": ""}
        for worker in server.office.workers:
            worker.host.child.process.kill()
        assert caller.ask(b"") == {"error": "the server failed", "text": "[error]"}
    with server.call() as caller:
        assert caller.recognised(speech(BY_NAME) + silence(3)).endswith(NAME.lower())


def test_a_worker_forgets_the_streams_and_the_books_that_are_done_with():
    host, dialer = Host(), Dialer()
    held = partial(host.run, eval, "len(__import__('sys').modules['hybrid.serve.remote']._kept)")
    streams = [RemoteStream(host, dialer, 8000, 5) for _ in range(3)]
    assert held() == 4
    del streams, dialer
    assert held() == 0
    host.child.close()
