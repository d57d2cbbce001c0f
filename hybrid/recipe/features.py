"""The `features` stage: MFCCs of every set. Networks ask for their fbank in the same way."""

from dataclasses import asdict, replace
from statistics import median_low

from hybrid import storage
from hybrid.console import warn
from hybrid.corpus.clips import file_state, map_clips
from hybrid.corpus.utterance import Utterance
from hybrid.errors import HybridError, some
from hybrid.features.extraction import Extractor
from hybrid.features.spectral import FRAME_SECONDS
from hybrid.features.store import open_features, read_index
from hybrid.features.utterances import Utterances
from hybrid.recipe import prepared
from hybrid.recipe.experiment import Draft, Experiment
from hybrid.recipe.stages import Run
from hybrid.settings import FeatureOptions
from hybrid.speech import extract_into

TRAIN_MFCC = "features/mfcc_train"
RATE_SAMPLE = 15
"""Files read to choose the sample rate."""


def mfcc_extractor(options: FeatureOptions, train: list[Utterance]) -> Extractor:
    if not options.sample_rate:
        clips = [utterance.clip for utterance in train[:: 1 + len(train) // RATE_SAMPLE]]
        found = map_clips("rates", lambda _, rate: rate, clips)
        usual = median_low([rate for rate in found if isinstance(rate, int)] or [16000])
        options = replace(options, sample_rate=16000 if usual >= 16000 else 8000)
    return Extractor("mfcc", options)


def step_name(extractor: Extractor, name: str) -> str:
    kind = "mfcc" if extractor.kind == "mfcc" else f"fbank{extractor.options.mel_bins}"
    more = f"fbank{extractor.extra_bands}_" if extractor.extra_bands else ""
    return f"features/{more}{kind}_{name}"


def make_features(exp: Experiment, extractor: Extractor, name: str) -> str:
    """Makes the step that holds these features of a set, and returns its name."""
    exp.require(f"data/{name}")
    utterances = prepared.utterances(exp, name)

    def build(draft: Draft) -> str:
        failures = extract_into(draft.folder, extractor, utterances)
        if not (frames := read_index(draft.folder).lengths.sum()):
            raise HybridError(f"no audio of the {name} set can be used: {some(failures, 1)}")
        if failures:
            fate = "left out" if name == "train" else "scored as deletions"
            warn(f"{len(failures)} utterance(s) of {name} are {fate}: {some(failures, 1)}")
        storage.save_json(draft.folder / "features.json", asdict(extractor))
        minutes = frames * FRAME_SECONDS / 60
        return f"{minutes:.1f} min at {extractor.options.sample_rate} Hz"

    step = step_name(extractor, name)
    settings = extractor, [file_state(utterance.clip.file) for utterance in utterances]
    exp.step(
        step,
        build,
        needs=[f"data/{name}"],
        settings=settings,
        code=["features/*", "speech", "audio/*", "corpus/clips", "arrays"],
    )
    return step


def load_features(exp: Experiment, step: str) -> Utterances:
    return open_features(exp.root / step)


def extractor_of(exp: Experiment, step: str) -> Extractor:
    exp.require(step)
    return Extractor.from_json(storage.load_json(exp.root / step / "features.json"))


def make_fbank(exp: Experiment, mel_bins: int) -> str:
    """Of train, at the rate and within the band of its MFCCs."""
    bands = replace(extractor_of(exp, TRAIN_MFCC).options, mel_bins=mel_bins)
    return make_features(exp, Extractor("fbank", bands), "train")


def run_stage(run: Run, name: str) -> None:
    run.exp.require("data/train")
    extractor = mfcc_extractor(run.config.features, prepared.utterances(run.exp, "train"))
    for part in ("train", "dev", *prepared.test_sets(run.exp)):
        make_features(run.exp, extractor, part)
