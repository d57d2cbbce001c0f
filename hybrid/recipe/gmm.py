"""The stages `mono`, `tri1`, `tri2` and `tri3`."""

from dataclasses import replace

import numpy as np

from hybrid import storage
from hybrid.console import progress, say, warn
from hybrid.errors import some
from hybrid.gmm.model import GmmModel
from hybrid.gmm.training import GmmTrainer, Method, TrainingData, TrainingState
from hybrid.hmm.phones import FIRST_SPEECH_PHONE
from hybrid.model import write_manifest
from hybrid.recipe import prepared
from hybrid.recipe.decoding import decode_system, load_pronouncer, make_graph
from hybrid.recipe.experiment import Draft
from hybrid.recipe.features import extractor_of, load_features
from hybrid.recipe.stages import Run
from hybrid.settings import GmmOptions
from hybrid.textfile import write_lines

METHODS: dict[str, Method] = {"mono": "mono", "tri1": "deltas", "tri2": "lda_mllt", "tri3": "sat"}
TRAIN_MFCC = "features/mfcc_train"
TRAINING_STATE = "training.npz"


def _report_gaps(
    run: Run, name: str, data: TrainingData, state: TrainingState, draft: Draft
) -> None:
    """Names the utterances that did not align, and the phones that no frame trained."""
    bounds, ids = data.mfcc.bounds, prepared.utterance_ids(run.exp, "train")
    unaligned = (np.diff(bounds) == 0) | (state.alignment.take(bounds[:-1], mode="clip") == 0)
    if left_out := [ids[index] for index in np.flatnonzero(unaligned)]:
        write_lines(draft.folder / "unaligned.txt", left_out)
        warn(f"{name}: left out, as audio and transcript do not fit: {some(left_out)}")
    heard = np.unique(
        state.hmm.phone_of_pdf[state.hmm.pdf_of[state.alignment[state.alignment > 0]]]
    )
    phones = data.pronouncer.phones
    unheard = [phones[p] for p in range(FIRST_SPEECH_PHONE, len(phones)) if p not in heard]
    if unheard and name == "mono":
        warn(f"no training speech holds the phone(s) {some(unheard)}")


def run_stage(run: Run, name: str) -> None:
    exp, before = run.exp, run.gmm_before(name)
    options: GmmOptions = getattr(run.config, name)

    def build(draft: Draft) -> str:
        pronouncer = load_pronouncer(run, "data/lang")
        data = TrainingData(
            load_features(exp, TRAIN_MFCC), prepared.transcripts(exp, "train"), pronouncer
        )
        trainer = GmmTrainer(METHODS[name], data, options, run.config.seed)
        if draft.checkpoint.exists():
            state = trainer.resume(storage.load(draft.checkpoint, TrainingState))
            say(f"{name}: resuming after pass {state.passes}")
        else:
            state = trainer.start(
                storage.load(exp.root / before / TRAINING_STATE, TrainingState) if before else None
            )
        with progress(f"{name}: training", options.passes, state.passes) as advance:
            passes = trainer.train(state)
            for state in passes:
                draft.record_point(state.passes, state.log_likelihood)
                storage.save(draft.checkpoint, state)
                draft.record_time()
                advance(f"log-likelihood {state.log_likelihood:.2f}")
        _report_gaps(run, name, data, state, draft)
        adapted = trainer.method == "sat"
        storage.save(draft.folder / TRAINING_STATE, state)
        storage.save(draft.folder / "hmm.npz", state.hmm)
        storage.save(
            draft.folder / "gmm.npz", GmmModel(state.projection, trainer.unadapted_gmm(state))
        )
        if adapted:
            storage.save(draft.folder / "adapted_gmm.npz", state.gmm)
        write_manifest(
            draft.folder, "gmm", adapted, extractor_of(exp, TRAIN_MFCC), pronouncer.phones
        )
        return f"{state.hmm.num_pdfs} pdfs, {len(state.gmm.weights)} Gaussians"

    exp.step(
        name,
        build,
        needs=[TRAIN_MFCC, "data/lang", *([before] if before else [])],
        settings=(
            replace(options, decode=True),
            run.config.lang.silence_probability,
            run.config.seed,
        ),
        code=["gmm/*", "hmm/*", "graph/*", "search/*", "recipe/gmm"],
    )
    if options.decode:
        make_graph(run, name)
        decode_system(run, name)
