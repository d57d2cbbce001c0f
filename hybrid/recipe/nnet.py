"""The stage of a network."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from hybrid import storage
from hybrid.console import progress, say
from hybrid.errors import HybridError, needing_torch
from hybrid.gmm.training import TrainingState
from hybrid.hmm.model import Hmm
from hybrid.model import write_manifest
from hybrid.nnet.examples import Examples, LabelledSpeech
from hybrid.nnet.transcribed import Transcribed
from hybrid.recipe.biphones import denominator_triphones, gmm_features, make_biphones
from hybrid.recipe.decoding import decode_system, tune_system
from hybrid.recipe.experiment import COSTS, RECIPE_ONLY, TRAINING_STATE, Draft, link_folder
from hybrid.recipe.features import TRAIN_MFCC, extractor_of, load_features, make_fbank
from hybrid.recipe.graph import make_graph
from hybrid.recipe.stages import Run
from hybrid.settings import NetworkOptions

if TYPE_CHECKING:
    from hybrid.nnet.networks import Network


def train_network(
    run: Run, name: str, start: Callable[[], "Network"], options: NetworkOptions,
    examples: Examples | Transcribed, draft: Draft,
) -> tuple["Network", str]:  # fmt: skip
    """Carries on from the draft's checkpoint, if it has one. Gives a line to report too."""
    from hybrid.nnet.pretraining import pretrain
    from hybrid.nnet.training import NetworkTrainer

    trainer = NetworkTrainer(start, options, run.config.seed)
    if draft.checkpoint.exists():
        trainer.restore(storage.load_arrays(draft.checkpoint))
        say(f"{name}: resuming after epoch {trainer.epochs_done}")
    elif options.pretraining:
        batches = examples(np.random.default_rng(run.config.seed))
        with progress(f"{name}: pretraining", options.layers + 1) as advance:
            for losses in pretrain(trainer.network, batches, run.config.seed):
                advance(f"loss {losses[-1]:.3f}")
    with progress(f"{name}: training", options.epochs, trainer.epochs_done) as advance:
        for loss in trainer.train(examples):
            draft.record_point(trainer.epochs_done, loss)
            storage.save_arrays(draft.checkpoint, trainer.checkpoint())
            draft.record_time()
            advance(f"loss {loss:.3f}")
    storage.save_json(draft.folder / COSTS, costs := trainer.network.costs())
    size = f"{costs['parameters'] / 1e6:.2f} M parameters"
    return trainer.network, f"{size}, {options.epochs} epochs on {trainer.device}"


def _speech(
    run: Run, options: NetworkOptions, features: str, gmm: str, tree: str
) -> LabelledSpeech:
    aligned = storage.load(run.exp.root / gmm / TRAINING_STATE, TrainingState)
    frames, extractor = load_features(run.exp, features), extractor_of(run.exp, features)
    if frames.bounds[-1] != len(aligned.alignment):
        raise HybridError(f"the audio has changed since {gmm} was trained; run without --stage")
    if options.features != "fbank":
        adapted = gmm_features(run, aligned)
        frames = frames.beside(adapted) if options.features == "both" else adapted
    biphones = None if tree == gmm else storage.load(run.exp.root / tree / "hmm.npz", Hmm)
    return LabelledSpeech(frames, extractor.options, aligned.alignment, aligned.hmm, biphones)


def _train(run: Run, name: str, features: str, gmm: str, tree: str, draft: Draft) -> str:
    with needing_torch(name):
        from hybrid.nnet.export import export, load_network
        from hybrid.nnet.mmi import SequenceNetwork, denominator_graph
        from hybrid.nnet.networks import Network, Student

    root, options = run.exp.root, run.config.networks[name]
    speech = _speech(run, options, features, gmm, tree)
    extractor, priors = extractor_of(run.exp, features), speech.log_priors()
    if options.features == "fmllr":
        options = replace(options, mel_bins=speech.fbank.dim)
    elif options.features == "both":
        extractor = replace(extractor_of(run.exp, TRAIN_MFCC), extra_bands=options.mel_bins)
    start: Callable[[], Network] = partial(Network, options, len(priors))
    if options.loss == "mmi":
        triphones = denominator_triphones(run, speech, tree, options)
        graph = denominator_graph(speech.target, triphones)
        start = partial(SequenceNetwork, options, priors, graph)
    elif options.teacher:
        teacher, _ = load_network(root / options.teacher / "network.onnx")
        start = partial(Student, options, len(priors), teacher)
    network, summary = train_network(run, name, start, options, Examples(speech, options), draft)
    export(network, priors, draft.folder / "network.onnx")
    storage.save(draft.folder / "hmm.npz", speech.target)
    phones = storage.load_json(root / gmm / "model.json")["phones"]
    write_manifest(draft.folder, "nnet", False, extractor, phones)
    return summary


def _link(run: Run, source: str, name: str, needs: list[str], *left_out: str) -> None:
    folder = run.exp.root / source
    run.exp.step(name, lambda draft: link_folder(folder, draft.folder, *left_out), needs=needs)


def run_stage(run: Run, name: str) -> None:
    exp, options, gmm = run.exp, run.config.networks[name], run.aligner_of(name)
    exp.require(gmm)
    features, tree = TRAIN_MFCC, make_biphones(run, gmm) if options.loss == "mmi" else gmm
    if options.features != "fmllr":
        features = make_fbank(exp, options.mel_bins)
    make_graph(run, tree, gmm)
    needs = [features, f"{tree}/graph" if options.denominator == "lm" else tree]
    exp.step(
        name,
        partial(_train, run, name, features, gmm, tree),
        needs=[*needs, *filter(None, [options.teacher])],
        settings=(replace(options, adapt=False), run.config.seed),
        code=["nnet/**/*", "recipe/nnet", "recipe/biphones"],
    )
    graph_needs = [name, f"{tree}/graph"]
    if options.features != "fbank":
        make_graph(run, gmm, gmm)
        tune_system(run, gmm)
        _link(run, gmm, f"{name}/front", [name, f"{gmm}/tuning"], *RECIPE_ONLY)
        graph_needs.append(f"{name}/front")
    _link(run, f"{tree}/graph", f"{name}/graph", graph_needs)
    decode_system(run, name)
    if options.adapt:
        from hybrid.recipe.adapting import measure_adaptation

        measure_adaptation(run, name)
