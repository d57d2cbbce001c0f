"""The dialer and grammars, beside Whisper and pocketsphinx."""

import json
import time
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, cycle, takewhile
from pathlib import Path
from tempfile import mkdtemp
from typing import Any
from urllib.request import urlopen

import dialer_trials as trials
import numpy as np
import soundfile
from call_load import megabytes, server
from channels import RATE

from hybrid import Dialer, Recognizer
from hybrid.audio import read_audio, resample
from hybrid.corpus.datadir import read_data_dir
from hybrid.dialing.graph import NUMBERS
from hybrid.report.wer import Errors
from hybrid.textfile import write_lines

from .timing import Places, Timed, call, fastest, hybrid, row

MINUTES = 20
WHISPER_CALLS = 8


def _calls(places: Places) -> tuple[list[Path], list[str]]:
    """Test calls by number and by name in turn, as WAV files, and the names."""
    digits = trials.recordings(places.corpus("es_digits") / "test")
    names = trials.recordings(places.shared / "spanish/phrases_test")
    mixed = [trial.samples for pair in zip(cycle(digits), 2 * names) for trial in pair]
    ends = takewhile(lambda end: end < 60 * MINUTES * RATE, accumulate(map(len, mixed)))
    (folder := places.work / "calls").mkdir(exist_ok=True)
    files = [folder / f"{number}.wav" for number, _ in enumerate([0, *ends])]
    for file, samples in zip(files, mixed, strict=False):
        soundfile.write(file, samples, RATE)
    return files, sorted({trial.text for trial in names})


def _book(places: Places, names: list[str], count: int) -> Path:
    people = [
        *map(trials.contact, names),
        *trials.strangers(places.shared, count - len(names), "test"),
    ]
    write_lines(
        path := places.work / f"{count}.csv", (f"{p.name},{p.phones[0].number}" for p in people)
    )
    return path


def _speed(timed: Timed[object], seconds: float = 60 * MINUTES) -> str:
    return f"{seconds / timed.seconds:.0f}× real time"


def _streamed(dialer: Dialer, files: list[Path]) -> None:
    for file in files:
        samples, _ = read_audio(file)
        list(dialer.stream().results(np.split(samples, range(RATE // 5, len(samples), RATE // 5))))


def _posted(book: Path, files: list[Path]) -> Timed[object]:
    with server(book, "--port", "0") as (url, process):
        started = time.perf_counter()
        results = [json.load(urlopen(f"{url}/dial", file.read_bytes())) for file in files]
        return Timed(time.perf_counter() - started, megabytes(process), results)


def dialer(places: Places) -> Iterator[str]:
    (files, names), fresh = _calls(places), lambda: Path(mkdtemp(dir=places.work))
    for count in (10_000, 1000):
        book, size = _book(places, names, count), f"1 call, {count:,} contacts"
        one = partial(hybrid, "dial", files[1], "--contacts", book)
        yield row("Dialing", size, "hybrid dial", fastest(one, 4))
        yield row("… with new contacts", size, "hybrid dial", one(XDG_CACHE_HOME=fresh()))
    first = one(XDG_CACHE_HOME=fresh(), NUMBA_CACHE_DIR=fresh())
    yield row("… and just installed", size, "hybrid dial", first)
    size, ready = f"{len(files)} calls, {MINUTES} min", Dialer(book)
    ways: dict[str, Timed[Any]] = {
        "hybrid dial": fastest(lambda: hybrid("dial", *files, "--contacts", book)),
        "Python": call(lambda: [ready.dial(file) for file in files], 1),
        "Python, streamed": call(lambda: _streamed(ready, files), 1),
        "POST /dial, in turn": _posted(book, files),
    }
    yield from (row("Dialing", size, way, timed, note=_speed(timed)) for way, timed in ways.items())
    speech = np.concatenate([np.pad(trials.read(file), RATE // 2) for file in files[::2]])
    for minutes in (6, 60):
        soundfile.write(
            long := places.work / "long.wav", np.resize(speech, 60 * minutes * RATE), RATE
        )
        timed = hybrid("transcribe", "es", long, "--grammar", NUMBERS)
        yield row("A long recording", f"{minutes} min", "hybrid transcribe", timed)


def whisper(places: Places) -> Iterator[str]:
    """Both must load their models. Whisper gives only text, and has no contacts."""
    from whisper_labels import transcribe

    files, names = _calls(places)
    chosen, book = files[:WHISPER_CALLS], _book(places, names, 1000)
    ours = fastest(lambda: hybrid("dial", *chosen, "--contacts", book))
    peer = call(lambda: transcribe(chosen))  # The first time, it may have to download.
    yield row("Dialing", f"{len(chosen)} calls", "hybrid dial", ours, peer.seconds, "Whisper-small")


def pocketsphinx(places: Places) -> Iterator[str]:
    """Our model is the an4 race's, and pocketsphinx has its own general one for English."""
    from pocketsphinx import Decoder

    test, model = read_data_dir(places.corpus("an4") / "test"), places.work / "an4/tri3"
    said, files = [u.text.lower().split() for u in test], [Path(u.clip.file) for u in test]
    peer = Decoder(lm=None, bestpath=False, loglevel="FATAL")  # Its lattice pass takes minutes.
    known = {word.lower() for word in Recognizer(model).words}
    words = " | ".join(sorted(filter(peer.lookup_word, known)))
    write_lines(
        grammar := places.work / "a.jsgf",
        ["#JSGF V1.0;", "grammar a;", f"public <a> = ({words})+;"],
    )
    peer.add_jsgf_file("a", str(grammar))
    peer.activate_search("a")

    def hear(file: Path) -> list[str]:
        peer.start_utt()
        pcm = (32767 * resample(*read_audio(file), 16000)).astype("<i2")
        peer.process_raw(pcm.tobytes(), full_utt=True)
        peer.end_utt()
        return list(peer.hyp().hypstr.split()) if peer.hyp() else []

    recognizer, theirs = Recognizer(model, grammar), call(lambda: list(map(hear, files)), 1)
    ours = call(lambda: [recognizer.transcribe(file).text.lower().split() for file in files], 1)
    rates = (Errors.between(said, timed.result).percent for timed in (ours, theirs))
    note = "WER {:.2f}; pocketsphinx's {:.2f}".format(*rates)
    yield row("A grammar of any words", "an4, 6 min", "Python", ours, theirs.seconds, note)
