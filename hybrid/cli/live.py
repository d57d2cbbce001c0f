"""Dialing from a microphone or a pipe."""

import io
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from functools import partial
from math import inf
from pathlib import Path

from hybrid.audio import read_blocks
from hybrid.console import say, show_status
from hybrid.dialing.decision import Call
from hybrid.dialing.dialer import Dialer
from hybrid.errors import HybridError
from hybrid.features.live import Chunk
from hybrid.microphone import microphone
from hybrid.streaming import PATIENCE, Stream
from hybrid.transcript import text_of


def _showing_words(stream: Stream[Call], chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Passes `chunks` on. While it waits for each, a terminal shows the words so far."""
    for chunk in chunks:
        show_status("")
        yield chunk
        show_status(text_of(stream.partial))
    show_status("")


def from_microphone(dialer: Dialer, patience: float | None) -> Call:
    with microphone() as (chunks, rate):
        say("listening")
        stream = dialer.stream(rate, patience or PATIENCE)
        return next(stream.results(_showing_words(stream, chunks)))


def from_pipe(dialer: Dialer, arguments: Namespace) -> Iterator[Call]:
    """Each request as it ends. The silence after the last is no news."""
    pipe = io.FileIO(sys.stdin.fileno(), closefd=False)
    chunks: Iterable[Chunk] = iter(partial(pipe.read, 1 << 16), b"")
    if not (rate := arguments.rate):
        try:
            chunks, rate = read_blocks(Path("standard input"), arguments.channel, pipe)
        except HybridError as error:
            raise HybridError(f"{error}. Bare 16-bit samples need their --rate") from None
    stream = dialer.stream(rate, arguments.patience or inf)
    call = None
    for chunk in _showing_words(stream, chunks):
        for call in stream.feed(chunk):
            yield call
    if (last := stream.finish()).status != "no-input" or not call:
        yield last
