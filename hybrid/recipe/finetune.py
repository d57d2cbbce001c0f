"""The stages of `--init`: `original` tries a given network on the corpus, `finetuned` adapts it."""

import shutil
from dataclasses import asdict, replace
from hashlib import sha256
from pathlib import Path

import numpy as np

from hybrid.errors import HybridError, needing_torch
from hybrid.model import Model
from hybrid.nnet.examples import Examples, LabelledSpeech
from hybrid.recipe.decoding import decode_system
from hybrid.recipe.experiment import COSTS, Draft
from hybrid.recipe.features import load_features, make_features
from hybrid.recipe.graph import load_pronouncer, make_graph
from hybrid.recipe.misfits import fitting_transcripts, list_misfits
from hybrid.recipe.nnet import train_network
from hybrid.recipe.stages import Run
from hybrid.search.align import Aligner

KEPT = "model.json", "hmm.npz", "network.onnx", "dialing.json", COSTS
RANGE_UTTERANCES = 100
"""Those on which the ranges of an int8 network are fixed."""


def _files(model: Path) -> list[Path]:
    return [model / name for name in KEPT if (model / name).exists()]


def _copy(model: Path, draft: Draft) -> None:
    for file in _files(model):
        shutil.copyfile(file, draft.folder / file.name)


def _finetune(run: Run, original: Model, features: str, draft: Draft) -> str:
    with needing_torch("finetuned"):
        from hybrid.nnet.export import export, is_quantised, load_network, quantise
        from hybrid.nnet.mmi import SequenceNetwork, denominator_graph

    fbank, hmm = load_features(run.exp, features), original.hmm
    source = original.folder / "network.onnx"
    heard, pronouncer = original.acoustic.prepare(fbank), load_pronouncer(run, "data/lang")
    list_misfits(run, hmm, original.acoustic, pronouncer, heard, draft.folder)
    aligner = Aligner(fitting_transcripts(run, draft.folder.name), fbank.shards(), pronouncer, hmm)
    alignment = aligner.align(hmm, original.acoustic, heard)
    if not alignment.any():
        raise HybridError("no audio of the train set fits its transcript")
    speech = LabelledSpeech(fbank, original.extractor.options, alignment, hmm)
    network, priors = load_network(source)
    options = replace(network.options, **asdict(run.config.finetuned), pretraining=None)
    # The network moves only part of the way to the new corpus, and so do its priors.
    priors = np.logaddexp(priors, speech.log_priors()) - np.log(2)
    if options.loss == "mmi":
        graph = denominator_graph(hmm, speech.triphones(np.random.default_rng(0)))
        weights, network = network.state_dict(), SequenceNetwork(options, priors, graph)
        network.load_state_dict(weights)
    examples = Examples(speech, options)
    _, summary = train_network(run, "finetuned", lambda: network, options, examples, draft)
    _copy(original.folder, draft)
    export(network, priors, target := draft.folder / source.name)
    if is_quantised(source):
        some = range(0, len(heard), 1 + len(heard) // RANGE_UTTERANCES)
        quantise(target, (heard[index] for index in some if len(heard[index])))
    return summary


def run_stage(run: Run, name: str) -> None:
    exp = run.exp
    assert run.init
    if name == "original":
        source = run.init
        contents = sha256(b"".join(file.read_bytes() for file in _files(source))).hexdigest()
        exp.step(name, lambda draft: _copy(source, draft), settings=contents)
    else:
        exp.require("original")
        original = Model(exp.root / "original")
        features = make_features(exp, original.extractor, "train")
        exp.step(
            name,
            lambda draft: _finetune(run, original, features, draft),
            needs=["original", features, "data/lang"],
            settings=(run.config.finetuned, run.config.lang.silence_probability, run.config.seed),
            code=["nnet/**/*", "recipe/nnet", "recipe/finetune"],
        )
    make_graph(run, name)
    decode_system(run, name)
