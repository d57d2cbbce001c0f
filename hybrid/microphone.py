"""The computer's default microphone."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from queue import Empty, SimpleQueue

from hybrid.errors import HybridError

LONGEST_WAIT = 5
"""In seconds, for a chunk. A microphone in a silent room still gives them."""


@contextmanager
def microphone() -> Iterator[tuple[Iterator[bytes], int]]:
    """Chunks of 16-bit audio, and their rate. They wait in memory, so a slow reader loses none."""
    try:
        import sounddevice
    except OSError:
        raise HybridError("a microphone needs PortAudio: install libportaudio2") from None
    chunks = SimpleQueue[bytes]()
    try:
        with sounddevice.RawInputStream(
            channels=1, dtype="int16", callback=lambda data, *_: chunks.put(bytes(data))
        ) as device:
            yield iter(partial(chunks.get, timeout=LONGEST_WAIT), None), round(device.samplerate)
    except Empty:
        raise HybridError("the microphone gives no audio; is it still plugged in?") from None
    except sounddevice.PortAudioError as error:
        raise HybridError(f"cannot listen; is there a microphone? ({error.args[0]})") from None
