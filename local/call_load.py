"""Measures `hybrid serve` under load, with 1,000 contacts. Run it on a quiet machine."""

import argparse
import asyncio
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import aiohttp
import dialing_texts as texts
import numpy as np
import psutil
from channels import RATE
from dialer_trials import contact, recordings

from hybrid import Dialer
from hybrid.audio import pcm_of
from hybrid.dialing.decision import Call
from hybrid.features.live import Pcm
from hybrid.textfile import MEGABYTE, write_lines

DATA = Path(__file__).parent.parent / "data"
CONTACTS = 1000
CHUNK_SECONDS, TAIL_SECONDS, NOISE = 0.2, 3.0, 3e-4
CHUNK_BYTES = round(2 * RATE * CHUNK_SECONDS)
NAME = re.compile(
    rf"\b(?:{'|'.join(texts.GIVEN_NAMES)})(?: (?:{'|'.join(texts.SURNAMES)})\b){{1,2}}"
)
EOF = '{"eof" : 1}'


@dataclass(frozen=True)
class Request:
    chunks: list[bytes]
    """The speech, and then faint noise."""
    from_file: Call
    ends_with_full_name: bool


@dataclass
class Tally:
    latencies: list[float] = field(default_factory=list)
    """From when each chunk was due, so that a late reply also counts against those after it."""
    name_delays: list[float] = field(default_factory=list)
    agreements: list[bool] = field(default_factory=list)


def write_book(sheet: Path, said: list[str]) -> None:
    """Every name that is said, and others made of the same given names and surnames."""
    names, rng = {name for text in said for name in NAME.findall(text)}, Random(0)
    while len(names) < CONTACTS:
        names.add(" ".join([rng.choice(texts.GIVEN_NAMES), *rng.sample(texts.SURNAMES, 2)]))
    people = (contact(name.title()) for name in sorted(names))
    write_lines(sheet, (f"{person.name},{person.phones[0].number}" for person in people))


def prepare(sheet: Path, most: int | None) -> list[Request]:
    trials = [trial for name in ("test", "dev") for trial in recordings(DATA / name)][:most]
    write_book(sheet, [trial.text for trial in trials])
    dialer, rng, requests = Dialer(sheet), np.random.default_rng(0), []
    for trial in trials:
        samples = np.pad(trial.samples, (0, round(TAIL_SECONDS * RATE)))
        pcm = pcm_of(samples + rng.normal(0, NOISE, len(samples)))
        chunks = [pcm[at : at + CHUNK_BYTES] for at in range(0, len(pcm), CHUNK_BYTES)]
        is_full = any(
            n.count(" ") == 2 and trial.text.endswith(n) for n in NAME.findall(trial.text)
        )
        requests.append(Request(chunks, dialer.dial(Pcm().samples(pcm), RATE), is_full))
    return requests


@contextmanager
def server(sheet: Path, *flags: str) -> Iterator[tuple[str, psutil.Process]]:
    command = [sys.executable, "-m", "hybrid", "serve", "--contacts", str(sheet), *flags]
    environment = os.environ | {"HYBRID_TOKEN": ""}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        assert process.stderr
        try:
            while not (url := re.search(r"http://\S+", line := process.stderr.readline())):
                print(line or sys.exit("the server did not start"), end="", file=sys.stderr)
            Thread(target=sys.stderr.writelines, args=[process.stderr], daemon=True).start()
            yield url[0], psutil.Process(process.pid)
        finally:
            process.terminate()
            process.wait()


def family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children()]


def megabytes(process: psutil.Process) -> float:
    return sum(member.memory_info().rss for member in family(process)) / MEGABYTE


def agrees(final: dict[str, Any], call: Call) -> bool:
    expected = call.status, call.number, call.text
    return (final["status"], final["number"], final["heard"]) == expected


async def live_call(
    client: aiohttp.ClientSession, url: str, request: Request, tally: Tally
) -> None:
    """As Asterisk makes one: it hangs up at the first final."""
    async with client.ws_connect(url) as socket:
        began = time.monotonic()
        for number, chunk in enumerate(request.chunks, 1):
            due = began + number * CHUNK_SECONDS
            await asyncio.sleep(due - time.monotonic())
            await socket.send_bytes(chunk)
            reply = await socket.receive_str()
            tally.latencies.append((now := time.monotonic()) - due)
            if not reply.startswith('{"partial"'):
                await socket.send_str(EOF)
                break
        else:
            await socket.send_str(EOF)
            reply, now = await socket.receive_str(), time.monotonic()
    tally.agreements.append(agrees(json.loads(reply), request.from_file))
    if request.ends_with_full_name and request.from_file.words:
        tally.name_delays.append(now - began - request.from_file.words[-1].end)


async def live_calls(url: str, requests: list[Request], lines: int, seconds: float) -> Tally:
    """Each line starts at a random moment, and makes one call after another."""
    tally, rng, end = Tally(), Random(lines), time.monotonic() + seconds

    async def line() -> None:
        await asyncio.sleep(rng.uniform(0, min(3, seconds / 2)))
        while time.monotonic() < end:
            await live_call(client, url, rng.choice(requests), tally)

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as client:
        await asyncio.gather(*(line() for _ in range(lines)))
    return tally


async def hasty_calls(url: str, requests: list[Request], count: int, lines: int = 8) -> None:
    """Each is one message, without most of the noise. Every tenth hangs up without an eof."""
    numbers, tail = iter(range(count)), round((TAIL_SECONDS - 1) / CHUNK_SECONDS)

    async def line() -> None:
        for number in numbers:
            async with client.ws_connect(url) as socket:
                await socket.send_bytes(b"".join(requests[number % len(requests)].chunks[:-tail]))
                await socket.receive_str()
                if number % 10:
                    await socket.send_str(EOF)
                    assert "status" in await socket.receive_json()

    async with aiohttp.ClientSession() as client:
        await asyncio.gather(*(line() for _ in range(lines)))


def live_row(
    url: str, process: psutil.Process, requests: list[Request], lines: int, seconds: float
) -> str:
    def clocks() -> list[float]:
        return [
            time.monotonic(),
            sum(sum(p.cpu_times()[:2]) for p in family(process)),
            time.process_time(),
        ]

    before = clocks()
    tally = asyncio.run(live_calls(url, requests, lines, seconds))
    wall, serving, calling = np.subtract(clocks(), before)
    latencies = 1000 * np.array(tally.latencies)
    median, high, top = np.percentile(latencies, [50, 99, 100])
    same = f"{sum(tally.agreements)}/{len(tally.agreements)}"
    delay = f"{1000 * np.median(tally.name_delays or [np.nan]):.0f} ({len(tally.name_delays)})"
    return (
        f"{lines:5}{median:8.1f}{high:8.1f}{top:8.1f}{np.mean(latencies <= 100):11.2%}{same:>13}"
        f"{delay:>18}{serving / wall:8.2f}{calling / wall:9.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--calls", type=int, nargs="*", default=[100, 125, 150], help="at once; a row for each")
    add("--seconds", type=float, default=30, help="of each row")
    add("--total", type=int, default=10_000, help="calls over which memory is watched")
    add("--recordings", type=int, help="use only so many of the corpus's dev and test calls")
    add("--jobs", help="the server's workers (default: all cores)")
    arguments = parser.parse_args()
    flags = ["--port", "0", "--max-calls", "10000"]
    flags += ["--jobs", arguments.jobs] if arguments.jobs else []
    with TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        requests = prepare(sheet := Path(folder) / "contacts.csv", arguments.recordings)
        matched = sum(request.from_file.status == "match" for request in requests)
        print(f"{len(requests)} recordings, of which {matched} match as files. Times are in ms.")
        with server(sheet, *flags) as (url, process):
            print(f"{'':5}{'reply: 50%':>8}{'99%':>6}{'worst':>8}{'in 100 ms':>11}", end="")
            print(f"{'as the file':>13}{'after a name (n)':>18}{'cores':>8}{'and ours':>9}")
            for lines in arguments.calls:
                print(live_row(url, process, requests, lines, arguments.seconds), flush=True)
        with server(sheet, *flags) as (url, process):
            for tenth in range(1, 11 if arguments.total else 0):
                asyncio.run(hasty_calls(url, requests, count := max(1, arguments.total // 10)))
                held = f"{megabytes(process):.1f} MB, {process.num_fds()} files"
                print(f"After {tenth * count:6} calls: {held}", flush=True)


if __name__ == "__main__":
    main()
