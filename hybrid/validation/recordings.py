"""Listening to every recording."""

from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from hybrid import storage
from hybrid.arrays import Floats
from hybrid.corpus.clips import file_state, map_clips
from hybrid.corpus.utterance import Clip
from hybrid.errors import HybridError

DIGEST_STEP = 8
"""One sample in so many tells recordings apart as well as all do."""


class Sound(NamedTuple):
    seconds: float
    rate: int
    is_silent: bool
    digest: str
    """Of the samples, so that a copy is known under any name."""


def _listen(samples: Floats, rate: int) -> Sound:
    is_silent = not len(samples) or bool(samples.max() - samples.min() < 1e-4)
    digest = sha256(samples[::DIGEST_STEP].tobytes()).hexdigest()[:16]
    return Sound(len(samples) / rate, rate, is_silent, digest)


def listen_to(clips: Sequence[Clip], cache: Path) -> dict[Clip, Sound | HybridError]:
    """The `cache` spares reading a file again while its size and date stay the same."""
    keys = {clip: repr((clip, file_state(clip.file))) for clip in clips}
    stored: dict[str, Any] = {}
    with suppress(HybridError):
        stored = storage.load_json(cache)
    found: dict[Clip, Sound | HybridError] = {
        clip: Sound(*stored[key]) for clip, key in keys.items() if key in stored
    }
    if new := [clip for clip in keys if clip not in found]:
        found |= zip(new, map_clips("checking audio", _listen, new, afar=True), strict=True)
        cache.parent.mkdir(parents=True, exist_ok=True)
        storage.save_json(cache, {keys[c]: s for c, s in found.items() if isinstance(s, Sound)})
    return found
