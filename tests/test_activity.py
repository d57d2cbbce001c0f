from functools import cache

import numpy as np
import pytest

from hybrid.activity import has_speech, speech_scores, speech_spans, utterances
from hybrid.audio import read_audio, resample
from tests.support import ROOT

DETECTORS = "network", "energy"
SECONDS = 200
STARTS = 3, 14, 41, 58.5, 75, 117, 131, 178, 190
"""Some lie across the ends of the first minutes, where a recording is taken up in parts."""


@cache
def clips(rate):
    """A sentence of each test speaker, trimmed to its loud part."""
    found = []
    for line in (ROOT / "data/test/wav.scp").read_text().splitlines()[::18]:
        samples = resample(*read_audio(ROOT / "data" / line.split()[1]), rate)
        loud = np.flatnonzero(abs(samples) > 0.25 * abs(samples).max())
        found.append(samples[loud[0] : loud[-1]] * (0.5 / abs(samples).max()))
    return found


def hiss(seconds, rate, level=0.002):
    return np.random.default_rng(0).standard_normal(round(seconds * rate), np.float32) * level


def planted(rate, level=0.002):
    """A recording, and the start and end in seconds of each sentence in it."""
    samples, times = hiss(SECONDS, rate, level), []
    for start, clip in zip(STARTS, clips(rate), strict=False):
        samples[round(start * rate) :][: len(clip)] += clip
        times.append((start, start + len(clip) / rate))
    return samples, times


def in_blocks(samples, size):
    return (samples[start : start + size] for start in range(0, len(samples), size))


def cut(samples, rate, detector, size=1 << 16):
    """The start and end of each piece, which must be the recording's own samples of that time."""
    times, reached = [], 0
    for start, piece in utterances(in_blocks(samples, size), rate, detector):
        first = round(start * rate)
        assert first >= reached
        assert 0 < len(piece) <= 30 * rate
        reached = first + len(piece)
        assert np.array_equal(piece, samples[first:reached])
        times.append((start, reached / rate))
    return times


def seconds_within(times, start, end):
    return sum(max(0, min(end, b) - max(start, a)) for a, b in times)


def assert_found(pieces, times):
    for start, end in times:
        assert seconds_within(pieces, start, end) > end - start - 0.25, (start, end)
    for start, end in pieces:
        assert any(a - 0.8 < start and end < b + 0.8 for a, b in times), (start, end)


@pytest.mark.parametrize("detector", DETECTORS)
@pytest.mark.parametrize(
    ("rate", "level"), [(8000, 0), (8000, 0.002), (22050, 0.002), (44100, 0.002)]
)
def test_planted_speech_is_found_once_and_on_time(detector, rate, level):
    samples, times = planted(rate, level)
    assert_found(cut(samples, rate, detector), times)


def test_the_network_tells_loud_noise_from_speech():
    samples, times = planted(8000)
    samples[90 * 8000 : 100 * 8000] += hiss(10, 8000, 0.05)
    assert seconds_within(cut(samples, 8000, "energy"), 90, 100) > 9
    pieces = cut(samples, 8000, "network")
    assert seconds_within(pieces, 90, 100) < 3
    assert all(seconds_within(pieces, a, b) > b - a - 0.25 for a, b in times)


@pytest.mark.parametrize("detector", DETECTORS)
def test_the_size_of_blocks_barely_moves_the_cuts(detector):
    samples, _ = planted(8000)
    whole = np.array(cut(samples, 8000, detector, len(samples)))
    for size in (1999, 70 * 8000):
        assert np.array(cut(samples, 8000, detector, size)) == pytest.approx(whole, abs=0.2)


@pytest.mark.parametrize("rate", [8000, 22050])
def test_unbroken_speech_is_cut_to_half_minutes(rate):
    samples = np.resize(np.concatenate(clips(rate)), 150 * rate)
    pieces = cut(samples, rate, "network")
    assert seconds_within(pieces, 0, 150) > 145
    assert max(end - start for start, end in pieces) > 15


@pytest.mark.parametrize("detector", DETECTORS)
def test_blocks_are_read_only_as_needed(detector):
    blocks = in_blocks(planted(8000)[0], 8000)
    assert next(utterances(blocks, 8000, detector))[0] < STARTS[0]
    assert SECONDS - len(list(blocks)) <= 61


@pytest.mark.parametrize("detector", DETECTORS)
def test_a_short_recording_is_kept_whole(detector):
    assert cut(planted(8000)[0][: 30 * 8000], 8000, detector) == [(0, 30)]


@pytest.mark.parametrize("detector", DETECTORS)
@pytest.mark.parametrize("rate", [8000, 44100])
def test_empty_tiny_and_silent_recordings_give_nothing(detector, rate):
    assert list(utterances([np.empty(0, np.float32)], rate, detector)) == []
    for length in (0, 1, rate // 100, rate // 40, rate // 20, rate, 70 * rate):
        assert cut(np.zeros(length, np.float32), rate, detector) == []
    assert cut(clips(rate)[0][: rate // 20], rate, detector) == []


def test_blips_are_dropped_and_short_pauses_bridged():
    scores = np.full(1000, -1.0)
    for start, end in [(5, 50), (99, 150), (200, 210), (500, 509), (950, 1000)]:
        scores[start:end] = 1
    assert speech_spans(scores).tolist() == [[0, 170], [180, 230], [930, 1000]]


def test_listening_only_until_speech_gives_the_answer_of_listening_to_all():
    rng, answers = np.random.default_rng(0), set()
    for _ in range(60):
        rate = rng.choice([8000, 16000])
        samples = hiss(rng.choice([0, 0.01, 1.5, 3, rng.uniform(0, 5)]), rate)
        at = rng.integers(len(samples) + 1)
        blip = clips(rate)[0][: min(len(samples) - at, rng.integers(rate // 2))]
        samples[at : at + len(blip)] += blip
        answers.add(answer := has_speech(samples, rate))
        assert answer == bool(len(speech_spans(speech_scores(samples, rate))))
    assert answers == {True, False}
