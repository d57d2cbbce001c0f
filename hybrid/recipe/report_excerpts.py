"""The sound and the alignments of the utterances that the report shows."""

from dataclasses import replace

import numpy as np

from hybrid.alignment import AlignedWord, align
from hybrid.arrays import Floats
from hybrid.audio import resample
from hybrid.corpus.clips import map_clips
from hybrid.corpus.utterance import Clip
from hybrid.errors import HybridError
from hybrid.features.spectral import FRAME_SECONDS
from hybrid.features.utterances import Utterances
from hybrid.graph.lexicon import Pronouncer
from hybrid.model import Model
from hybrid.recipe.features import load_features, step_name
from hybrid.recipe.stages import Run
from hybrid.report.study import Excerpt, Trial
from hybrid.transcript import Word

LONGEST_SECONDS = 30
"""A longer utterance is cut off here, and is not aligned."""
Tiers = dict[str, list[Word]]


def _tiers(said: list[AlignedWord] | None, heard: list[AlignedWord] | None) -> Tiers:
    phones = [Word(p.phone, p.start, p.end) for word in said or () for p in word.phones]
    tiers = {"phones": phones, "said": said, "heard": heard}
    return {name: list(words) for name, words in tiers.items() if words}


def _aligned(
    run: Run, model: Model, trial: Trial, features: Utterances, chosen: list[int]
) -> dict[int, Tiers]:
    """Each is aligned twice: to what was said, and to what was heard."""
    if model.units or not (chosen := sorted(chosen)):
        return {}
    texts = [(trial.utterances[n].text.split(), trial.best.hypotheses[n]) for n in chosen]
    twice = np.repeat(chosen, 2)
    speakers = np.unique(trial.speakers[twice], return_inverse=True)[1]
    both = Utterances.join([features[n] for n in twice], speakers.tolist())
    lexicon = model.lexicon.subset(word for pair in texts for text in pair for word in text)
    pronouncer = Pronouncer(lexicon, model.phones, run.config.lang.silence_probability)
    found = align(model, pronouncer, both, [text for pair in texts for text in pair])
    return {n: _tiers(*found[2 * k : 2 * k + 2]) for k, n in enumerate(chosen)}


def excerpts(run: Run, model: Model, trial: Trial, chosen: list[int]) -> dict[int, Excerpt | None]:
    features = load_features(run.exp, step_name(model.extractor, trial.name))
    seconds = {n: len(features[n]) * FRAME_SECONDS for n in chosen}
    short = [n for n in chosen if 0 < seconds[n] <= LONGEST_SECONDS]
    tiers = _aligned(run, model, trial, features, short)
    rate = 8000 if model.extractor.options.sample_rate == 8000 else 16000

    def opening(n: int) -> Clip:
        clip = trial.utterances[n].clip
        is_long = seconds[n] > LONGEST_SECONDS
        return replace(clip, end=clip.start + LONGEST_SECONDS) if is_long else clip

    def sound(samples: Floats, own_rate: int) -> Floats:
        return resample(samples[: (LONGEST_SECONDS + 1) * own_rate], own_rate, rate)

    def excerpt(n: int, samples: Floats | HybridError) -> Excerpt | None:
        if isinstance(samples, HybridError) or not len(samples):
            return None
        if seconds[n] > LONGEST_SECONDS:
            note = f"These are the first {LONGEST_SECONDS} s of {seconds[n]:.0f}, unaligned."
            return Excerpt(samples, rate, note=note)
        fits = model.units or "said" in tiers.get(n, {}) or not trial.utterances[n].text
        note = "" if fits else "The transcript could not be aligned to this audio."
        return Excerpt(samples, rate, tiers.get(n, {}), note)

    sounds = map_clips("report", sound, [opening(n) for n in chosen])
    return {n: excerpt(n, samples) for n, samples in zip(chosen, sounds, strict=True)}
