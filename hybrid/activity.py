"""Speech activity detection, and the cutting of long recordings into utterances."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, Literal

import numpy as np

from hybrid.arrays import Floats, Ints
from hybrid.audio import resample
from hybrid.features.live import FbankStream
from hybrid.features.spectral import FRAME_SECONDS, fbank
from hybrid.model import SHIPPED
from hybrid.settings import FeatureOptions

if TYPE_CHECKING:
    from hybrid.nnet.model import NetworkModel

Detector = Literal["network", "energy"]

RATE = 8000
FEATURES = FeatureOptions(RATE, mel_bins=40)
ABOVE_FLOOR = 2.0
"""In nepers, about 9 dB: how far the energy detector wants speech above the noise."""
SHORTEST_SPEECH, SHORTEST_PAUSE, MARGIN = 10, 50, 20
"""In frames."""
GLANCE = 12_000
"""In samples: how much more `has_speech` hears each time that it has found none."""
LONGEST_UTTERANCE = 30
"""In seconds. A recording no longer than this is never cut."""


@cache
def _network() -> "NetworkModel":
    from hybrid.nnet.model import NetworkModel

    return NetworkModel(SHIPPED / "detector.onnx")


def _log_odds(table: Floats) -> Floats:
    return table[:, 1] - table[:, 0]


def speech_scores(samples: Floats, rate: int, detector: Detector = "network") -> Floats:
    """(frames,): above zero in speech."""
    frames = fbank(resample(samples, rate, RATE), FEATURES)
    if not len(frames):
        return frames[:, 0]
    if detector == "energy":
        level = np.log(np.exp(frames).sum(axis=1))
        return level - np.percentile(level, 2) - ABOVE_FLOOR
    return np.concatenate([_log_odds(block.table) for block in _network().scores(frames)])


def speech_spans(scores: Floats) -> Ints:
    """(spans, 2), in frames. Blips are dropped, short pauses are bridged, and margins are added."""
    runs = np.flatnonzero(np.diff(scores > 0, prepend=False, append=False)).reshape(-1, 2)
    starts, ends = runs[runs[:, 1] - runs[:, 0] >= SHORTEST_SPEECH].T
    bridged = np.flatnonzero(starts[1:] - ends[:-1] < SHORTEST_PAUSE)
    spans = np.column_stack(
        [np.delete(starts, bridged + 1) - MARGIN, np.delete(ends, bridged) + MARGIN]
    )
    return spans.clip(0, len(scores))


def has_speech(samples: Floats, rate: int) -> bool:
    """Whether `speech_scores` has any span. It listens no further than the first."""
    bands, network, scores = FbankStream(FEATURES, RATE), _network().stream(), np.empty(0)
    samples = resample(samples, rate, RATE)
    for end in range(GLANCE, len(samples) + GLANCE, GLANCE):
        take = network.feed if end < len(samples) else network.finish
        scores = np.append(scores, _log_odds(take(bands.feed(samples[end - GLANCE : end]))))
        if len(speech_spans(scores)):
            return True
    return False


def _finished(scores: Floats, is_last: bool) -> tuple[list[tuple[int, int]], int]:
    """The spans that more audio would not change, and the frame where the rest begins."""
    longest, spans = round(LONGEST_UTTERANCE / FRAME_SECONDS), []
    settled = len(scores) if is_last else len(scores) - 2 * SHORTEST_PAUSE
    for start, end in speech_spans(scores).tolist():
        while end - start > longest:
            quiet = np.convolve(
                scores[start + longest // 2 : start + longest], np.ones(15), "valid"
            )
            spans.append((start, start := start + longest // 2 + 7 + int(quiet.argmin())))
        if end > settled:
            return spans, start
        spans.append((start, end))
    return spans, settled


def utterances(
    blocks: Iterable[Floats], rate: int, detector: Detector = "network"
) -> Iterator[tuple[float, Floats]]:
    """The start in seconds and the samples of each piece of a recording that holds speech."""
    pending, dropped, hop = np.empty(0, np.float32), 0, rate * FRAME_SECONDS
    for block in chain(blocks, [None]):
        if block is not None:
            pending = np.concatenate([pending, block])
            if len(pending) < 2 * LONGEST_UTTERANCE * rate:
                continue
        spans, rest = _finished(speech_scores(pending, rate, detector), is_last=block is None)
        if spans and not dropped and len(pending) <= LONGEST_UTTERANCE * rate:
            yield 0, pending
            return
        for start, end in (np.array(spans) * hop).astype(int).tolist():
            yield (dropped + start) / rate, pending[start:end].copy()
        pending, dropped = pending[int(rest * hop) :], dropped + int(rest * hop)
