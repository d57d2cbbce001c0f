"""Listening to every recording."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any

from hybrid import storage
from hybrid.arrays import Floats
from hybrid.corpus.clips import file_state, map_clips
from hybrid.corpus.utterance import Clip
from hybrid.errors import HybridError


@dataclass(frozen=True)
class Sound:
    seconds: float
    rate: int
    is_silent: bool
    digest: str
    """Of the samples, so that a copy is known under any name."""


def _listen(samples: Floats, rate: int) -> Sound:
    is_silent = not len(samples) or bool(samples.max() - samples.min() < 1e-4)
    return Sound(len(samples) / rate, rate, is_silent, blake2b(samples.data).hexdigest()[:16])


def listen_to(clips: Sequence[Clip], cache: Path | None) -> dict[Clip, Sound | HybridError]:
    """The `cache` spares reading a file again while its size and date stay the same."""
    keys = {clip: repr((astuple(clip), file_state(clip.file))) for clip in clips}
    stored: dict[str, Any] = {}
    with suppress(HybridError):
        stored = storage.load_json(cache) if cache else {}
    found: dict[Clip, Sound | HybridError] = {
        clip: Sound(*stored[key]) for clip, key in keys.items() if key in stored
    }
    if new := [clip for clip in keys if clip not in found]:
        found |= zip(new, map_clips("checking audio", _listen, new, afar=True), strict=True)
        if cache:
            cache.parent.mkdir(parents=True, exist_ok=True)
            heard = {keys[clip]: astuple(s) for clip, s in found.items() if isinstance(s, Sound)}
            storage.save_json(cache, heard)
    return found
