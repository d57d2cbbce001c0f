"""Live audio: results as it comes, and the rules that end an utterance.

The rules are applied at frames that depend on the sound alone, and to nothing later than the
network has seen there. So the sizes of the chunks change only when a result is handed over.
"""

from collections.abc import Callable, Iterable, Iterator
from math import ceil
from typing import Generic, Protocol, TypeVar

import numpy as np

from hybrid.activity import has_speech, speech_scores, speech_spans
from hybrid.arrays import Floats, Ints
from hybrid.errors import HybridError
from hybrid.features.live import Chunk, FbankStream, Pcm
from hybrid.features.spectral import FRAME_SECONDS
from hybrid.graph.topology import Topology
from hybrid.hmm.model import Hmm
from hybrid.model import Model
from hybrid.nnet.inputs import network_input
from hybrid.nnet.model import NetworkModel
from hybrid.search.beam import Search
from hybrid.search.scores import Scores
from hybrid.search.transducer import TransducerSearch
from hybrid.transcript import Word

PATIENCE = 5.0
"""In seconds: how long a stream waits for anybody to speak."""
SHORT_PAUSE, LONG_PAUSE = 25, 180
"""What ends an utterance that nothing can follow, and any other. The look-ahead adds to both.

These and the rest are in frames.
"""
LONGEST_PAUSE = 500
"""This ends it even if the detector hears somebody talk on."""
LOOK_AGAIN, LOOK_IN_SPEECH = 30, 8
"""Sooner in speech, as a path that takes the start of a pause for speech can lead for a while."""
LONGEST = 3000

Result = TypeVar("Result")
Outcome = TypeVar("Outcome", covariant=True)
Searcher = TypeVar("Searcher", bound=Search | TransducerSearch)


class Listener(Protocol[Outcome]):
    """The search of one utterance."""

    def advance(self, rows: Floats) -> None: ...

    def spoken(self) -> int:
        """The `end_of_speech` of the leading path."""

    def words(self) -> list[Word]:
        """Those of the leading path, with their times in the whole stream."""

    def closed_result(self) -> Outcome | None:
        """If nothing can follow what was heard. Otherwise the search goes on."""

    def result(self, has_speech: bool, is_whole: bool) -> Outcome:
        """An utterance is not whole if it was cut for its length, at either end."""


def end_of_speech(hmm: Hmm | Topology, alignment: Ints) -> int:
    """The frame after the last word, or zero if there is none."""
    spans = hmm.word_spans(alignment)
    return int(spans[-1, 1]) if len(spans) else 0


class GraphListener(Generic[Searcher]):
    """What listeners share that search a graph. They start `start` seconds into the stream."""

    def __init__(self, search: Searcher, hmm: Hmm | Topology, start: float) -> None:
        self.search, self.hmm, self.start = search, hmm, start

    def advance(self, rows: Floats) -> None:
        self.search.advance(Scores.known(rows))

    def spoken(self) -> int:
        return end_of_speech(self.hmm, self.search.leading_path().alignment)


def streaming_network(model: Model) -> NetworkModel:
    if model.loss == "classifier":
        raise HybridError(f"{model.folder}: a classifier takes whole utterances, not live audio")
    if isinstance(model.acoustic, NetworkModel) and model.acoustic.options.streams:
        return model.acoustic
    raise HybridError(
        f"{model.folder}: it needs whole utterances, so it cannot take live audio; "
        "train a convnext, a transformer, or a recurrent network with a chunk"
    )


def _frames_to_next_look(spoken: int, pause: int, patience_left: float) -> float:
    """Until the next rule could apply, if nothing more is said."""
    waits = (SHORT_PAUSE - pause, LONG_PAUSE - pause) if spoken else (patience_left,)
    usual = LOOK_IN_SPEECH if spoken and pause < SHORT_PAUSE else LOOK_AGAIN
    return min(wait for wait in (*waits, usual) if wait > 0)


class Stream(Generic[Result]):
    """One caller's audio. It may hold any number of utterances, and serves one thread at a time.

    >>> for call in dialer.stream(16000).results(chunks):
    ...     print(call.number)
    """

    def __init__(
        self, model: Model, listen: Callable[[float], Listener[Result]], rate: int, patience: float
    ) -> None:
        """`listen` makes the listener of an utterance that starts at a given second."""
        if not patience > 0:
            raise HybridError(f"patience is a number of seconds above zero, not {patience}")
        self._acoustic, self._options = streaming_network(model), model.extractor.options
        self._listen, self._rate, self._patience = listen, rate, patience / FRAME_SECONDS
        self._fed = 0
        self._restart()

    def _restart(self) -> None:
        self._pcm, self._fbank = Pcm(), FbankStream(self._options, self._rate)
        self._network, self._origin = self._acoustic.stream(), self.seconds
        self._samples: list[Floats] = []
        """From the start of the utterance."""
        self._rows = self._start = self._waiting_since = 0
        self._begin()

    @property
    def seconds(self) -> float:
        """Of the audio fed so far."""
        return self._fed / self._rate

    @property
    def _now(self) -> int:
        """The frames searched since the restart."""
        return self._rows * self._acoustic.options.step_frames

    def _sample(self, frame: int) -> int:
        """Its place among the utterance's samples."""
        hop = self._rate * FRAME_SECONDS
        return round(frame * hop) - round(self._start * hop)

    def _begin(self, after_cut: bool = False) -> None:
        """An utterance, at this frame."""
        self._samples = [self._audio()[self._sample(self._now) :].copy()]
        self._start = self._now
        self._next_look: float = self._now + LOOK_AGAIN
        self._after_cut, self._refused = after_cut, 0
        self._listener = self._listen(self._origin + self._start * FRAME_SECONDS)

    def _audio(self) -> Floats:
        self._samples = [np.concatenate([np.empty(0, np.float32), *self._samples])]
        return self._samples[0]

    def _quiet(self) -> int | None:
        """The frames since the detector last heard speech, if it did in this utterance."""
        seen = self._audio()[: self._sample(self._now + self._acoustic.timing.lags[-1])]
        spans = speech_spans(scores := speech_scores(seen, self._rate))
        return len(scores) - int(spans[-1, 1]) if len(spans) else None

    def _end(self, result: Result, is_cut: bool = False) -> Result:
        self._waiting_since = self._now
        self._begin(is_cut)
        return result

    def _endpoint(self) -> Result | None:
        listener, length = self._listener, self._now - self._start
        if length >= LONGEST:
            return self._end(listener.result(self._quiet() is not None, False), is_cut=True)
        spoken = listener.spoken()
        pause, left = length - spoken, self._waiting_since + self._patience - self._now
        self._next_look = self._now + _frames_to_next_look(spoken, pause, left)
        if spoken and pause >= SHORT_PAUSE and spoken != self._refused and not self._after_cut:
            if (result := listener.closed_result()) is None:
                self._refused = spoken
            elif self._quiet():
                return self._end(result)
        is_overdue = pause >= LONG_PAUSE if spoken else (left <= 0 or length >= LONGEST_PAUSE)
        if not is_overdue:
            return None
        if (quiet := self._quiet()) is None:
            if left <= 0:
                return self._end(listener.result(False, True))
            self._begin()  # Nobody has spoken, so the search starts afresh.
        elif quiet >= LONG_PAUSE // 2 or (spoken and pause >= LONGEST_PAUSE):
            return self._end(listener.result(True, not self._after_cut))
        return None

    def feed(self, chunk: Chunk) -> list[Result]:
        """The results of the utterances that end in `chunk`.

        That is bytes of 16-bit little-endian audio, or an array: 16-bit, or floats within ±1.
        """
        samples, finals = self._pcm.samples(chunk), []
        for start in range(0, len(samples), most := round(5 * self._rate)):
            finals += self._feed(samples[start : start + most])
        return finals

    def _feed(self, samples: Floats) -> list[Result]:
        self._samples.append(samples)
        self._fed += len(samples)
        frames = network_input(self._fbank.feed(samples), self._acoustic.options)
        rows, finals = self._network.feed(frames), []
        while len(rows):
            steps = ceil((self._next_look - self._now) / self._acoustic.options.step_frames)
            self._listener.advance(taken := rows[:steps])
            rows, self._rows = rows[steps:], self._rows + len(taken)
            if len(taken) == steps and (final := self._endpoint()) is not None:
                finals.append(final)
        return finals

    def results(self, chunks: Iterable[Chunk]) -> Iterator[Result]:
        """Feeds `chunks` as they are needed, and finishes when there are no more."""
        for chunk in chunks:
            yield from self.feed(chunk)
        yield self.finish()

    @property
    def partial(self) -> list[Word]:
        """The likeliest words of the utterance under way. They may yet change."""
        return self._listener.words()

    def finish(self) -> Result:
        """The result of what is left. More audio may follow, as if of a new recording."""
        frames = self._fbank.feed(np.empty(0, np.float32), is_last=True)
        if len(rows := self._network.finish(network_input(frames, self._acoustic.options))):
            self._listener.advance(rows)
        result = self._listener.result(has_speech(self._audio(), self._rate), not self._after_cut)
        self._restart()
        return result
