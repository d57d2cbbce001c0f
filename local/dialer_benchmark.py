"""Measures the dialer on speakers that it never learnt from. Run it on a quiet machine."""

import argparse
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import dialer_trials as trials
import numpy as np
from channels import RATE
from dialer_trials import Trial

from hybrid import Contact, Dialer
from hybrid.activity import Detector, speech_scores, speech_spans
from hybrid.arrays import Bools, Floats, Ints
from hybrid.dialing.decision import Call
from hybrid.features.spectral import FRAME_SECONDS
from hybrid.report.wer import Errors
from hybrid.textfile import numbered_lines

NOISE_SECONDS = 5


def dial_all(dialer: Dialer, calls: list[Trial]) -> tuple[list[Call], float, float]:
    """The results, the seconds of audio, and the seconds that they took."""
    started = time.perf_counter()
    results = [dialer.dial(call.samples, RATE) for call in calls]
    return results, sum(len(call.samples) for call in calls) / RATE, time.perf_counter() - started


def _first_choice(result: Call) -> str | None:
    return result.number or next((other.number for other in result.alternatives), None)


def requests(shared: Path, strangers: list[Contact], noises: list[Floats]) -> None:
    digits = trials.as_numbers(trials.recordings(shared / "corpora/es_digits/test"))
    phrases = trials.recordings(shared / "spanish/phrases_test")
    plain = Dialer(strangers)
    rows = {
        "digits": (plain, digits),
        "digits, noise at 10 dB": (plain, trials.in_noise(digits, noises, 10)),
        "digits, G.711": (plain, trials.coded(digits, "ULAW")),
        "digits, GSM": (plain, trials.coded(digits, "GSM610")),
        "numbers": (plain, trials.as_numbers(trials.recordings(shared / "spanish/numbers"))),
        "phrases as contacts": (
            Dialer([*strangers, *map(trials.contact, sorted({t.text for t in phrases}))]),
            [trials.as_contact(trial, trial.text) for trial in phrases],
        ),
    }
    plain.dial(digits[0].samples, RATE)
    print(f"{'':24}calls    WER  first choice   right  wrong  x real time")
    dialled: list[tuple[float, bool]] = []
    audio = spent = 0.0
    for name, (dialer, calls) in rows.items():
        results, seconds, took = dial_all(dialer, calls)
        wer = Errors.between([t.text.split() for t in calls], [r.text.split() for r in results])
        pairs = list(zip(calls, results, strict=True))
        first = np.mean([_first_choice(r) in t.numbers for t, r in pairs])
        made = [(r.confidence, r.number in t.numbers) for t, r in pairs if r.number]
        right = sum(is_right for _, is_right in made)
        rates = f"{wer.percent:6.2f}% {first:13.1%} {right / len(calls):7.1%} {len(made) - right:6}"
        print(f"{name:24}{len(calls):5} {rates} {seconds / took:12.0f}")
        dialled, audio, spent = dialled + made, audio + seconds, spent + took
    confidence, is_right = np.transpose(dialled)
    wrong = f"{int((1 - is_right).sum())} of {len(dialled)} dialled, {1 - is_right.mean():.2%}"
    print(f"Wrong: {wrong}; their confidences expect {1 - confidence.mean():.2%}")
    print(f"Speed on one core: {audio / spent:.0f} times real time\n")


def strays(shared: Path, dialer: Dialer, noises: list[Floats]) -> None:
    """Sounds for which nothing should be dialled."""
    step, phrases = NOISE_SECONDS * RATE, trials.recordings(shared / "spanish/phrases_test")
    _, single = trials.single_words(shared)
    kinds = {
        "sentences": trials.recordings(shared / "spanish/sentences"),
        "noise": [
            Trial("", n[at : at + step]) for n in noises for at in range(0, len(n) - RATE, step)
        ],
        "single words": single + [trial for trial in phrases if " " not in trial.text],
        "phrases in no contact": [trial for trial in phrases if " " in trial.text],
    }
    for name, calls in kinds.items():
        count = sum(result.number is not None for result in dial_all(dialer, calls)[0])
        print(f"Dialled, of {name}: {count} of {len(calls)}, {count / len(calls):.1%}")


def _within(spans: Floats | Ints, frames: int) -> Bools:
    times = np.arange(frames)[:, None]
    return np.sum((spans[:, 0] <= times) & (times < spans[:, 1]), axis=1) > 0


def detectors(meetings: Path) -> None:
    turns = [line.split() for _, line in numbered_lines(meetings / "speech.rttm")]
    for detector in get_args(Detector):
        marks = []
        for file in sorted(meetings.glob("*.flac")):
            scores = speech_scores(trials.read(file), RATE, detector)
            own = np.array([turn[3:5] for turn in turns if turn[1] == file.stem], float)
            spoken = own.reshape(-1, 2).cumsum(axis=1) / FRAME_SECONDS
            marks.append([_within(spans, len(scores)) for spans in (spoken, speech_spans(scores))])
        truth, found = np.concatenate(marks, axis=1)
        missed, taken, wrong = (~found)[truth].mean(), found[~truth].mean(), np.mean(found != truth)
        errors = f"misses {missed:.1%} of speech, takes {taken:.1%} of the rest"
        print(f"Detector {detector}: {errors}; {wrong:.1%} of {len(truth)} frames are wrong")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="with corpora/, spanish/ and noise/")
    shared = parser.parse_args().shared
    with TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        strangers, noises = (
            trials.strangers(shared, 1000, "test"),
            trials.recorded_noises(shared, "test"),
        )
        requests(shared, strangers, noises)
        strays(shared, Dialer(strangers), noises)
    detectors(shared / "noise/meetings")


if __name__ == "__main__":
    main()
