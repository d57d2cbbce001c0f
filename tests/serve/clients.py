"""A server on a thread of the tests, and clients that share no code with it."""

import asyncio
import json
import os
import re
import socket
import struct
import time
from base64 import b64encode
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from hashlib import sha1
from http.client import HTTPConnection, parse_headers
from threading import Thread

import numpy as np

from hybrid.audio import read_audio, resample
from hybrid.serve.access import Access
from hybrid.serve.office import Office
from hybrid.serve.server import Server
from tests.support import ROOT

TEXT, BINARY, CLOSE, PING, PONG = 1, 2, 8, 9, 10
EOF = '{"eof" : 1}'
TOKEN = "correct-horse-battery"
NAME, NUMBER = "Andrés Cruz Meza", "5512345678"
BOOK = f"Nombre,Celular\n{NAME},{NUMBER}\nXóchitl Zúñiga,5500000001\nBrayan Pech,5500000002\n"
BY_NAME, BY_EXTENSION, BY_NUMBER = "af_river0-14", "af_river0-03", "af_river0-17"
"""They say NAME, 9888 and 8904112911."""


def audio_file(key):
    return ROOT / f"data/audio/{key.split('-')[0]}/{key}.opus"


def silence(seconds, rate=8000):
    return bytes(2 * round(seconds * rate))


@cache
def speech(key, rate=8000):
    samples = resample(*read_audio(audio_file(key)), rate)
    return (32767 * np.clip(samples, -1, 1)).astype("<i2").tobytes()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Caller:
    """Shakes hands as Asterisk does, and like it takes only whole text frames: never a ping."""

    def __init__(self, port, path="/", **headers):
        self.socket = socket.create_connection(("127.0.0.1", port), 60)
        self.file, key = self.socket.makefile("rb"), b64encode(os.urandom(16)).decode()
        usual = {
            "Sec-WebSocket-Version": 13,
            "Upgrade": "websocket",
            "Connection": "Upgrade",
            "Host": f"127.0.0.1:{port}",
            "Sec-WebSocket-Key": key,
            "Sec-WebSocket-Protocol": "ws",
        }
        lines = [f"GET {path} HTTP/1.1", *(f"{k}: {v}" for k, v in (usual | headers).items())]
        self.socket.sendall("\r\n".join([*lines, "", ""]).encode())
        self.status = int(re.match(rb"HTTP/1\.1 (\d+)", self.file.readline())[1])
        given = parse_headers(self.file)
        if self.status != 101:
            self.error = json.loads(self.file.read(int(given["Content-Length"])))["error"]
            return
        proof = sha1(f"{key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode()).digest()
        assert given["Sec-WebSocket-Accept"] == b64encode(proof).decode()
        assert (given["Sec-WebSocket-Protocol"], given["Sec-WebSocket-Extensions"]) == ("ws", None)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.file.close()
        self.socket.close()

    def send(self, data, kind=None):
        data = json.dumps(data) if isinstance(data, dict) else data
        kind, data = (TEXT, data.encode()) if isinstance(data, str) else (kind or BINARY, data)
        if (n := len(data)) < 126:
            size = bytes([128 | n])
        else:
            size = struct.pack(">BH", 254, n) if n < 1 << 16 else struct.pack(">BQ", 255, n)
        self.socket.sendall(bytes([128 | kind]) + size + bytes(4) + data)

    def frame(self):
        first, size = self.file.read(2)
        assert first & 0xF0 == 128
        assert size < 127
        size = struct.unpack(">H", self.file.read(2))[0] if size == 126 else size
        return first & 15, self.file.read(size)

    def reply(self):
        kind, data = self.frame()
        assert kind == TEXT
        return json.loads(data)

    def ask(self, data):
        self.send(data)
        return self.reply()

    def closing_code(self):
        kind, data = self.frame()
        assert kind == CLOSE
        return int.from_bytes(data[:2])

    def say(self, pcm, size=3200):
        return [self.ask(pcm[at : at + size]) for at in range(0, len(pcm), size)]

    def recognised(self, pcm):
        """What Asterisk would put in SPEECH_TEXT(0)."""
        replies = (self.ask(pcm[at : at + 3200]) for at in range(0, len(pcm), 3200))
        return next(filter(None, (reply.get("text") for reply in replies)))

    def hang_up(self):
        self.send(EOF)
        self.send(struct.pack(">H", 1000), CLOSE)
        self.socket.shutdown(socket.SHUT_RDWR)


@dataclass
class Running:
    office: Office
    port: int
    loop: asyncio.AbstractEventLoop

    def call(self, path="/", **headers):
        return Caller(self.port, path, **headers)

    def fetch(self, path, body=None, **headers):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            text = response.read().decode()
        is_json = "json" in response.headers["Content-Type"]
        return response.status, json.loads(text) if is_json else text

    def run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result()

    def look(self, name, times=3):
        for _ in range(times):
            self.run(self.office.services[name].look(self.office.reloader))


@contextmanager
def running(office, **rules):
    loop = (runner := asyncio.Runner(loop_factory=asyncio.new_event_loop)).get_loop()

    def run():
        with runner:
            loop.run_forever()

    (thread := Thread(target=run)).start()
    served, listening = Running(office, 0, loop), Server(office, Access(**rules)).listening(0)
    try:
        served.port = served.run(listening.__aenter__())
        yield served
        served.run(listening.__aexit__(None, None, None))
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
