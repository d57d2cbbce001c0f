"""The `features` stage: MFCCs of every set. Networks ask for their fbank in the same way."""

from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from statistics import median_low

import numpy as np

from hybrid import storage
from hybrid.console import warn
from hybrid.corpus.clips import map_clips
from hybrid.corpus.utterance import Clip, speaker_numbers
from hybrid.errors import HybridError, some
from hybrid.features.extraction import Extractor
from hybrid.features.spectral import FRAME_SECONDS
from hybrid.features.utterances import Utterances
from hybrid.recipe import prepared
from hybrid.recipe.experiment import Draft, Experiment
from hybrid.recipe.stages import Run

RATE_SAMPLE = 15
"""Files read to choose the sample rate."""


def usual_rate(clips: list[Clip]) -> int:
    found = map_clips("rates", lambda _, rate: rate, clips[:: 1 + len(clips) // RATE_SAMPLE])
    rates = [rate for rate in found if isinstance(rate, int)]
    return 16000 if median_low(rates or [16000]) >= 16000 else 8000


def _file_state(file: str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = Path(file).stat()
        return (status.st_size, status.st_mtime_ns) if file else None
    return None


def step_name(extractor: Extractor, name: str) -> str:
    kind = "mfcc" if extractor.kind == "mfcc" else f"fbank{extractor.options.mel_bins}"
    return f"features/{kind}_{name}"


def make_features(exp: Experiment, extractor: Extractor, name: str) -> str:
    """Makes the step that holds these features of a set, and returns its name."""
    exp.require(f"data/{name}")
    utterances = prepared.utterances(exp, name)
    clips = [utterance.clip for utterance in utterances]

    def build(draft: Draft) -> str:
        nothing = extractor.compute(np.zeros(0, np.float32))
        results = map_clips(f"{extractor.kind} of {name}", extractor.of_samples, clips)
        problems = [str(result) for result in results if isinstance(result, HybridError)]
        frames = [nothing if isinstance(result, HybridError) else result for result in results]
        if not any(map(len, frames)):
            raise HybridError(f"no audio of the {name} set can be used: {some(problems, 1)}")
        if problems:
            fate = "left out" if name == "train" else "scored as deletions"
            warn(f"{len(problems)} file(s) of {name} are {fate}:\n  " + "\n  ".join(problems))
        features = Utterances.join(frames, speaker_numbers(utterances))
        storage.save(draft.folder / "features.npz", features)
        storage.save_json(draft.folder / "features.json", asdict(extractor))
        minutes = len(features.frames) * FRAME_SECONDS / 60
        return f"{minutes:.1f} min at {extractor.options.sample_rate} Hz"

    step = step_name(extractor, name)
    settings = extractor, [_file_state(clip.file) for clip in clips]
    exp.step(
        step,
        build,
        needs=[f"data/{name}"],
        settings=settings,
        code=["features/*", "audio", "arrays"],
    )
    return step


def load_features(exp: Experiment, step: str) -> Utterances:
    return storage.load(exp.root / step / "features.npz", Utterances)


def extractor_of(exp: Experiment, step: str) -> Extractor:
    exp.require(step)
    return Extractor.from_json(storage.load_json(exp.root / step / "features.json"))


def run_stage(run: Run, name: str) -> None:
    run.exp.require("data/train")
    options = run.config.features
    rate = options.sample_rate or usual_rate(
        [u.clip for u in prepared.utterances(run.exp, "train")]
    )
    for part in ("train", "dev", *prepared.test_sets(run.exp)):
        make_features(run.exp, Extractor("mfcc", replace(options, sample_rate=rate)), part)
