"""Trains the shipped models, in hybrid/models. Its README says what they learn from, and how."""

import argparse
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import dialer_corpora as corpora
import dialer_networks as networks
import dialer_trials as trials
from dialer_batches import FEATURES, AlignedAudio, Variations
from dialer_calibration import calibrate
from noises import noise_bank

from hybrid import storage
from hybrid.features.extraction import Extractor
from hybrid.model import SHIPPED, Model, Tuning, write_manifest
from hybrid.recipe.experiment import Experiment
from hybrid.search.beam import Weights
from hybrid.settings import BeamOptions

NOISES = 1200
WEIGHTS = Weights(lm_weight=14, word_penalty=0.5)
TUNING = Tuning(BeamOptions(beam=15, max_active=2000), WEIGHTS, WEIGHTS)


def align(corpus: Path, system: str) -> tuple[AlignedAudio, Model]:
    exp = corpus.with_name(f"{corpus.name}_gmm")
    options = ["--corpus", str(corpus), "--exp", str(exp), "--stop-stage", system]
    subprocess.run([sys.executable, "-m", "hybrid", "run", *options], check=True)
    return corpora.aligned_audio(Experiment(exp), system), Model(exp / system)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="with corpora/, spanish/ and noise/")
    parser.add_argument("minilibri", type=Path, help="that corpus, with its audio")
    parser.add_argument("voices", type=Path, help="the voices/ folder of the npm package kokoro-js")
    parser.add_argument("--work", type=Path, default=Path("exp_dialer"), help="reused by a rerun")
    parser.add_argument("--out", type=Path, default=SHIPPED)
    arguments = parser.parse_args()
    shared, work, model = arguments.shared, arguments.work, arguments.out / "es"

    english_corpora = [shared / "corpora/an4", shared / "corpora/commands", arguments.minilibri]
    spanish_audio, gmm = align(corpora.write_spanish(shared, arguments.voices, work), "tri3")
    english_audio, _ = align(corpora.write_english(english_corpora, work), "tri2")
    recorded = trials.recorded_noises(shared, "train")
    noises = noise_bank(NOISES, recorded, english_audio.hops.frames[:].ravel())
    spanish, english = (Variations(audio, noises) for audio in (spanish_audio, english_audio))

    (model / "tuning").mkdir(parents=True, exist_ok=True)
    networks.train_detector(spanish, english, arguments.out / "detector.onnx")
    networks.train_bilingual(spanish, english, work / "bilingual.onnx")
    networks.finish_on_spanish(work / "bilingual.onnx", spanish, model / "network.onnx")
    storage.save(model / "hmm.npz", gmm.hmm, compressed=True)
    storage.save_json(model / "tuning/tuning.json", asdict(TUNING))
    write_manifest(model, "nnet", False, Extractor("fbank", FEATURES), gmm.phones)
    calibrate(shared, work / "spanish/dev", model)


if __name__ == "__main__":
    main()
