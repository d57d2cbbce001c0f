"""Fits the dialer's confidence to dev speech: voices and recordings that training never met."""

import math
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import dialer_trials as trials
import numpy as np
import scipy.optimize
from channels import RATE
from dialer_corpora import LABELLED_SENTENCES, untranscribed
from dialer_trials import Trial
from dialing_texts import ASK_FOR_NUMBER, COURTESIES
from varied_texts import OPENINGS, PLACES

from hybrid import Dialer, storage
from hybrid.arrays import Floats
from hybrid.audio import resample
from hybrid.dialing.confidence import Calibration, Evidence
from hybrid.dialing.decision import Hearing
from hybrid.dialing.listening import MOST_RIVALS
from hybrid.dialing.numbers import REPEATS, SIGNS, VALUES
from hybrid.nnet.augment import excerpt
from hybrid.parallel import map_shards

STRAY_WEIGHT = 0.3
"""Dev asks as often for what cannot be dialled as for what can, which callers do not."""
GROUP_WEIGHTS = {"synthetic": 0.4, "noisy": 0.5, "GSM": 0.5}


@dataclass(frozen=True)
class Heard:
    group: str
    trial: Trial
    hearing: Hearing | None


def _request(text: str) -> str:
    """The name, number or phrase in a synthetic line, without the words around it."""
    before, place, after = (
        "|".join(sorted((re.escape(p.replace(",", "")) for p in phrases), key=len, reverse=True))
        for phrases in (
            [*(o for o in OPENINGS if "tía" not in o), *ASK_FOR_NUMBER],
            [p for p in PLACES if "de " not in p],
            COURTESIES,
        )
    )
    return re.sub(f"^(?:{before})(.+?)(?:{place})(?:{after})$", r"\1", text)


def _din(speech: Floats, seed: int) -> list[Trial]:
    """Crowds, and speech so altered that it is more like an engine or an animal."""
    rng, din = np.random.default_rng(seed), []
    for _ in range(40):
        length = int(rng.integers(RATE, 6 * RATE))
        sound = np.sum([excerpt(rng, speech, length) for _ in range(rng.integers(3, 9))], axis=0)
        sound = resample(sound[:: rng.choice([1, -1])], RATE, RATE * rng.choice([2, 4, 4, 7]) // 4)
        din.append(Trial("", 0.3 * sound / np.abs(sound).max()))
    return din


def _groups(shared: Path, synthetic: Path, half: int) -> tuple[list[str], dict[str, list[Trial]]]:
    """Names to enter as contacts, and calls. Each name is a contact in only one of two halves."""
    numbers, names, number_words = [], [], {*VALUES, *REPEATS, *SIGNS, "y"}
    for trial in trials.recordings(synthetic):
        trial = replace(trial, text=_request(trial.text))
        if not number_words.issuperset(words := trial.text.split()):
            names.append(trial)
        elif "más" not in words[1:]:
            numbers.append(trial)
    phrases = trials.recordings(shared / "spanish/phrases_dev")
    single, _ = trials.single_words(shared)
    sentences = untranscribed(shared)[LABELLED_SENTENCES:]
    digits = trials.as_numbers(trials.recordings(shared / "corpora/es_digits/dev"))
    return [trial.text for trial in names[half::2] + phrases[half::2]], {
        "digits": digits[half::2],
        "synthetic numbers": trials.as_numbers(numbers[half::2]),
        "synthetic names": [trials.as_contact(trial, trial.text) for trial in names[half::2]],
        "phrases": [trials.as_contact(trial, trial.text) for trial in phrases[half::2]],
        "absent synthetic names": names[1 - half :: 2],
        "absent phrases": phrases[1 - half :: 2],
        "words": single[half::2],
        "sentences": [Trial(file.stem, trials.read(file)) for file in sentences[half::2]],
        "din": _din(np.concatenate([trial.samples for trial in names]), half),
    }


def hear_dev(shared: Path, synthetic: Path, model: Path) -> Iterator[Heard]:
    noises = trials.recorded_noises(shared, "train")
    for half in (0, 1):
        names, groups = _groups(shared, synthetic, half)
        contacts = [*map(trials.contact, set(names)), *trials.strangers(shared, 750, "dev")]
        dialer = Dialer(sorted(contacts, key=lambda contact: contact.name), model=model)
        for group, clean in groups.items():
            # A name that is absent may still be part of another, and is then rightly dialled.
            clean = [
                t for t in clean if t.numbers or (*t.text.split(),) not in dialer.directory.forms
            ]
            noisy, coded = trials.in_noise(clean, noises, 10), trials.coded(clean, "GSM610")
            for line, calls in ("", clean), (", noisy", noisy), (", GSM", coded):
                hearings = map_shards(partial(dialer.hear, rate=RATE), [t.samples for t in calls])
                yield from (
                    Heard(group + line, *pair) for pair in zip(calls, hearings, strict=True)
                )


def _calibration(values: Floats) -> Calibration:
    return Calibration(values[:2].tolist(), *values[2:].reshape(2, -1).tolist())


def fit(heard: list[Heard]) -> Calibration:
    """Maximises the likelihood of whether the best number of each call is right."""
    start = np.array([-1.0, 0, *[0] * 2 * (1 + len(Evidence._fields))])
    calls = [(h, h.hearing) for h in heard if h.hearing and h.hearing.evidence]
    evidence = np.array([hearing.evidence for _, hearing in calls])
    is_name = np.array([hearing.is_name for _, hearing in calls])
    costs, shares = np.full((len(calls), MOST_RIVALS), np.inf), np.zeros((len(calls), MOST_RIVALS))
    right, weights = np.zeros(len(calls), bool), np.zeros(len(calls))
    for row, (call, hearing) in enumerate(calls):
        number = hearing.candidates(_calibration(start))[0].number
        right[row], costs[row, : len(hearing.costs)] = number in call.trial.numbers, hearing.costs
        weights[row] = math.prod(w for word, w in GROUP_WEIGHTS.items() if word in call.group)
        weights[row] *= 1 if call.trial.numbers else STRAY_WEIGHT
        for column, meaning in enumerate(hearing.meanings):
            shares[row, column] = sum(p for c, p in meaning.items() if c.number == number)

    def loss(values: Floats) -> float:
        tried = _calibration(values)
        among_rivals = (tried.posteriors(evidence, costs) * shares).sum(axis=1)
        confidence = tried.in_grammar(evidence, is_name) * among_rivals
        likelihood = np.where(right, confidence, 1 - confidence)
        slopes = values[2:].reshape(2, -1)[:, 1:]
        return float(-np.log(likelihood + 1e-4) @ weights + 0.05 * np.sum(slopes**2))

    # Whatever dev suggests, a worse fit must never raise the confidence.
    free, against = (None, None), (None, 0)
    bounds = [(-3, 1), against, *[free, *[against] * 6, free, free, free] * 2]
    options = {"maxfun": 10**5}
    return _calibration(
        scipy.optimize.minimize(loss, start, bounds=bounds, options=options).x.round(3)
    )


def calibrate(shared: Path, synthetic: Path, model: Path) -> None:
    storage.save_json(model / "dialing.json", asdict(fit(list(hear_dev(shared, synthetic, model)))))
