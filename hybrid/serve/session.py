"""One client's audio, and the one reply that each of its messages gets."""

from collections import deque
from collections.abc import Callable
from functools import reduce

from hybrid.serve.finals import Final, merged, status_of
from hybrid.serve.options import Options
from hybrid.serve.remote import Host, RemoteStream
from hybrid.serve.replies import encoded, final_message, partial_message
from hybrid.serve.sources import Listener
from hybrid.transcript import Transcript

Conclude = Callable[[Final, bytes, int, bool], Final]
"""As `Office.conclude`, for one call."""


class Session:
    """Its methods take time, so the call's worker calls them."""

    def __init__(
        self, host: Host, listener: Listener, options: Options, conclude: Conclude
    ) -> None:
        self._stream = RemoteStream(host, listener, options.rate, options.patience)
        self._rate = options.rate
        self._conclude, self._audio = conclude, bytearray()
        self._unsent, self._has_ended_once = deque[Final](), False

    def _add(self, final: Final, is_remainder: bool = False) -> None:
        whole = len(self._audio) // 2 * 2
        pcm = bytes(self._audio[:whole])
        self._unsent.append(self._conclude(final, pcm, self._rate, is_remainder))
        del self._audio[:whole]
        self._has_ended_once = True

    def feed(self, pcm: bytes) -> None:
        self._audio += pcm
        for final in self._stream.feed(pcm):
            self._add(final)

    def _next_final(self) -> Final:
        """A long message can hold several. Speech goes before silence, and transcripts join."""
        spoken = [final for final in self._unsent if status_of(final) != "no-input"]
        if texts := [f for f in spoken if isinstance(f, Transcript) and status_of(f) == "match"]:
            spoken = [reduce(merged, texts)]
        self._unsent = deque(spoken or [self._unsent[0]])
        return self._unsent.popleft()

    def answer(self, pcm: bytes, options: Options) -> str:
        self.feed(pcm)
        if self._unsent:
            return encoded(final_message(self._next_final(), options))
        return encoded(partial_message(self._stream.partial))

    def finish(self, options: Options) -> str:
        """The answer to eof and reset. Finals for which no reply is left come as `more`."""
        is_sequel = self._has_ended_once and not self._unsent
        self._add(self._stream.finish(), self._has_ended_once)
        self._audio.clear()
        final = self._next_final()
        message = final_message(final, options, is_sequel and status_of(final) == "no-input")
        if self._unsent:
            message["more"] = [final_message(final, options) for final in self._unsent]
            self._unsent.clear()
        return encoded(message)
