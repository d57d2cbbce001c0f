"""An experiment's data, features and alignments, in Kaldi's files."""

from pathlib import Path

from hybrid import storage
from hybrid.errors import HybridError
from hybrid.gmm.training import TrainingState
from hybrid.kaldi.exporting import Folder, KaldiSet
from hybrid.kaldi.folders import new_folder
from hybrid.kaldi.frontend import mfcc_config_lines
from hybrid.model import Model
from hybrid.recipe import prepared
from hybrid.recipe.experiment import TRAINING_STATE, Experiment
from hybrid.recipe.features import TRAIN_MFCC, extractor_of, load_features, step_name
from hybrid.recipe.gmm import METHODS
from hybrid.textfile import write_lines


def export_experiment(root: Path, target: Path) -> None:
    exp = Experiment(root)
    if not (exp.root / TRAIN_MFCC).is_dir():
        raise HybridError(f"{exp.root}: expected an experiment folder, run as far as its features")
    extractor = extractor_of(exp, TRAIN_MFCC)
    assert extractor.options.sample_rate
    with new_folder(target) as draft:
        out = Folder(draft, target.resolve())
        write_lines(out.inner("conf").draft / "mfcc.conf", mfcc_config_lines(extractor.options))
        for name in (*prepared.test_sets(exp), "dev", "train"):
            exp.require(step := step_name(extractor, name))
            part = KaldiSet(prepared.utterances(exp, name), load_features(exp, step))
            part.write_data_dir(out.inner(f"data/{name}"), extractor.options.sample_rate)
        for system in filter(exp.current, METHODS):
            state = storage.load(exp.root / system / TRAINING_STATE, TrainingState)
            phones = Model(exp.root / system).phones
            part.write_alignments(out.inner(f"ali/{system}"), state.alignment, state.hmm, phones)
