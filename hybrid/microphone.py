"""The computer's default microphone."""

from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue

from hybrid.errors import HybridError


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
            yield iter(chunks.get, None), round(device.samplerate)
    except sounddevice.PortAudioError as error:
        raise HybridError(f"cannot listen; is there a microphone? ({error.args[0]})") from None
