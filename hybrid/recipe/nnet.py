"""The stages `dnn` and `cnn`."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from hybrid import storage
from hybrid.console import progress, say
from hybrid.errors import HybridError
from hybrid.features.extraction import Extractor
from hybrid.gmm.training import TrainingState
from hybrid.model import write_manifest
from hybrid.nnet.examples import Examples, LabelledSpeech, log_priors
from hybrid.recipe.decoding import decode_system, make_graph
from hybrid.recipe.experiment import STAMP, Draft
from hybrid.recipe.features import extractor_of, load_features, make_features
from hybrid.recipe.gmm import TRAIN_MFCC, TRAINING_STATE
from hybrid.recipe.stages import Run
from hybrid.settings import NetworkOptions

if TYPE_CHECKING:
    from hybrid.nnet.networks import Network


@contextmanager
def needing_torch(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise HybridError(
            f"{name} needs {error.name}; install hybrid with its extra [train]"
        ) from None


def train_network(
    run: Run, name: str, start: Callable[[], "Network"], options: NetworkOptions,
    speech: LabelledSpeech, draft: Draft,
) -> tuple["Network", str]:  # fmt: skip
    """Carries on from the draft's checkpoint, if it has one. Gives a line to report too."""
    from hybrid.nnet.training import NetworkTrainer

    trainer = NetworkTrainer(start, options, run.config.seed)
    if draft.checkpoint.exists():
        trainer.restore(storage.load_arrays(draft.checkpoint))
        say(f"{name}: resuming after epoch {trainer.epochs_done}")
    with progress(f"{name}: training", options.epochs, trainer.epochs_done) as advance:
        for loss in trainer.train(Examples(speech, options)):
            draft.record_point(trainer.epochs_done, loss)
            storage.save_arrays(draft.checkpoint, trainer.checkpoint())
            draft.record_time()
            advance(f"loss {loss:.3f}")
    size = sum(parameter.numel() for parameter in trainer.network.parameters())
    return (
        trainer.network,
        f"{size / 1e6:.2f} M parameters, {options.epochs} epochs on {trainer.device}",
    )


def run_stage(run: Run, name: str) -> None:
    exp = run.exp
    options: NetworkOptions = getattr(run.config, name)
    teacher = run.teacher_of(name)
    exp.require(teacher)
    extractor = Extractor(
        "fbank", replace(extractor_of(exp, TRAIN_MFCC).options, mel_bins=options.mel_bins)
    )
    features = make_features(exp, extractor, "train")

    def build(draft: Draft) -> str:
        with needing_torch(name):
            from hybrid.nnet.export import export
            from hybrid.nnet.networks import Network

        aligned = storage.load(exp.root / teacher / TRAINING_STATE, TrainingState)
        hmm, fbank = aligned.hmm, load_features(exp, features)
        if len(fbank.frames) != len(aligned.alignment):
            raise HybridError(
                f"the audio has changed since {teacher} was trained; run without --stage"
            )
        speech = LabelledSpeech(fbank, extractor.options, aligned.alignment, hmm)
        network, summary = train_network(
            run, name, lambda: Network(options, hmm.num_pdfs), options, speech, draft
        )
        export(network, log_priors(speech.pdfs, hmm.num_pdfs), draft.folder / "network.onnx")
        storage.save(draft.folder / "hmm.npz", hmm)
        phones = storage.load_json(exp.root / teacher / "model.json")["phones"]
        write_manifest(draft.folder, "nnet", False, extractor, phones)
        return summary

    def copy_graph(draft: Draft) -> None:
        source, skip = exp.root / teacher / "graph", shutil.ignore_patterns(STAMP)
        shutil.copytree(source, draft.folder, ignore=skip, dirs_exist_ok=True)

    exp.step(
        name,
        build,
        needs=[features, teacher],
        settings=(options, run.config.seed),
        code=["nnet/*", "recipe/nnet"],
    )
    make_graph(run, teacher)
    exp.step(f"{name}/graph", copy_graph, needs=[name, f"{teacher}/graph"])
    decode_system(run, name)
