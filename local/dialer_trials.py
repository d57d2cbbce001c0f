"""Calls with known answers, for calibrating the dialer and for measuring it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import numpy as np
from channels import RATE, mix, through_codec
from varied_texts import Texts

from hybrid.arrays import Floats
from hybrid.audio import read_audio, resample
from hybrid.corpus.datadir import read_data_dir
from hybrid.dialing.contacts import Contact, Phone
from hybrid.dialing.numbers import dial_strings
from hybrid.nnet.augment import excerpt
from hybrid.transcript import Word

FIRST_TEST_STUDENT = "student18"


@dataclass(frozen=True)
class Trial:
    key: str
    samples: Floats
    text: str = ""
    numbers: frozenset[str] = frozenset()
    """The right answers. With none, nothing should be dialled."""


def read(path: Path) -> Floats:
    return resample(*read_audio(path), RATE)


def recordings(folder: Path) -> list[Trial]:
    return [Trial(u.id, read(Path(u.clip.file)), u.text) for u in read_data_dir(folder)]


def single_words(shared: Path) -> tuple[list[Trial], list[Trial]]:
    """Those for calibration, and those of other speakers for the benchmark."""
    every = recordings(shared / "spanish/four_words")
    dev = [trial for trial in every if trial.key < FIRST_TEST_STUDENT]
    return dev, [trial for trial in every if trial.key >= FIRST_TEST_STUDENT]


def recorded_noises(shared: Path, part: str) -> list[Floats]:
    return [read(file) for file in sorted((shared / "noise" / part).iterdir())]


def readings(text: str) -> frozenset[str]:
    return frozenset(
        s.lstrip(",") for s in dial_strings([Word(word, 0, 0) for word in text.split()])
    )


def as_numbers(trials: Iterable[Trial]) -> list[Trial]:
    return [replace(trial, numbers=readings(trial.text)) for trial in trials]


def contact(name: str) -> Contact:
    """With a number that follows from the name."""
    return Contact(name, (Phone(f"55{Random(name).randrange(10**8):08}"),))


def as_contact(trial: Trial, name: str) -> Trial:
    return replace(trial, numbers=frozenset([contact(name).phones[0].number]))


def strangers(shared: Path, count: int, seed: str) -> list[Contact]:
    """Random Mexican names, each with two surnames."""
    texts, rng = Texts(shared / "spanish/text"), Random(seed)
    names = (texts.given.draw(rng) + texts.surnames.draw(rng, 2) for _ in range(count))
    return [contact(" ".join(name).title()) for name in names]


def coded(trials: list[Trial], codec: str) -> list[Trial]:
    return [replace(trial, samples=through_codec(trial.samples, codec)) for trial in trials]


def in_noise(trials: list[Trial], noises: list[Floats], decibels: float) -> list[Trial]:
    """The noises take turns. The ratio is of the mean powers of whole recordings."""
    rng, noisy = np.random.default_rng(0), []
    for index, trial in enumerate(trials):
        noise = noises[index % len(noises)]
        while not (piece := excerpt(rng, noise, len(trial.samples))).any():
            continue
        noisy.append(replace(trial, samples=mix(trial.samples, piece, decibels)))
    return noisy
