"""The stages `mono`, `tri1`, `tri2` and `tri3`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hybrid import storage
from hybrid.console import progress, say, warn
from hybrid.corpus.clips import file_state
from hybrid.errors import HybridError, some
from hybrid.gmm.flat_start import from_durations
from hybrid.gmm.model import GmmModel
from hybrid.gmm.suspicion import suspicion
from hybrid.gmm.training import GmmTrainer, Method, TrainingData, TrainingState
from hybrid.hmm.phones import FIRST_SPEECH_PHONE, GARBAGE, SILENCE
from hybrid.model import write_manifest
from hybrid.recipe import prepared
from hybrid.recipe.decoding import decode_system
from hybrid.recipe.experiment import COSTS, TRAINING_STATE, Draft
from hybrid.recipe.features import TRAIN_MFCC, extractor_of, load_features
from hybrid.recipe.graph import load_pronouncer, make_graph
from hybrid.recipe.misfits import fitting_transcripts, list_misfits, stop_if_many
from hybrid.recipe.stages import Run
from hybrid.settings import GmmOptions

METHODS: dict[str, Method] = {"mono": "mono", "tri1": "deltas", "tri2": "lda_mllt", "tri3": "sat"}
KALDI_SILENCES = {"SIL": SILENCE, "sil": SILENCE}


def _from_kaldi(run: Run, folder: Path, data: TrainingData, state: TrainingState) -> TrainingState:
    """Utterances that Kaldi aligned start as it did; the others stay flat."""
    from hybrid.kaldi.alignments import read_phone_alignments

    given, alignment, used = read_phone_alignments(folder), state.alignment.copy(), 0
    numbers = {name: n for n, name in enumerate(data.pronouncer.phones)} | KALDI_SILENCES
    for index, key in enumerate(prepared.utterance_ids(run.exp, "train")):
        phones = [(numbers.get(name, GARBAGE), frames) for name, frames in given.get(key, [])]
        if phones and sum(frames for _, frames in phones) == len(data.mfcc[index]):
            alignment[data.mfcc.span(range(index, index + 1))] = from_durations(state.hmm, phones)
            used += any(phone >= FIRST_SPEECH_PHONE for phone, _ in phones)
    if not used:
        raise HybridError(f"{folder}: no alignment has the id, length and phones of an utterance")
    say(f"mono: {used} utterances start from the alignments in {folder}")
    return replace(state, alignment=alignment)


def _without_misfits(
    run: Run, trainer: GmmTrainer, state: TrainingState, folder: Path
) -> TrainingState:
    hmm, gmm, heard = state.hmm, state.gmm, trainer.features
    doubts = suspicion(hmm, gmm, heard, state.alignment) if heard.is_large else None
    fits = list_misfits(run, hmm, gmm, trainer.data.pronouncer, heard, folder, doubts)
    return replace(state, alignment=state.alignment * fits.repeat(heard.lengths))


def _name_unheard_phones(data: TrainingData, state: TrainingState) -> None:
    is_used = np.zeros(len(state.hmm.pdf_of), bool)
    is_used[state.alignment] = True
    heard = state.hmm.phone_of_pdf[state.hmm.pdf_of[1:][is_used[1:]]]
    phones = data.pronouncer.phones
    unheard = [phones[p] for p in range(FIRST_SPEECH_PHONE, len(phones)) if p not in heard]
    if unheard:
        warn(f"no training speech holds the phone(s) {some(unheard)}")


def run_stage(run: Run, name: str) -> None:
    exp, before = run.exp, run.gmm_before(name)
    options: GmmOptions = getattr(run.config, name)
    given = run.config.corpus.alignments
    kaldi = run.corpus / given if given and not before else None

    def build(draft: Draft) -> str:
        pronouncer = load_pronouncer(run, "data/lang")
        texts = fitting_transcripts(run, "mono") if before else prepared.transcripts(exp, "train")
        data = TrainingData(load_features(exp, TRAIN_MFCC), texts, pronouncer)
        trainer = GmmTrainer(METHODS[name], data, options, run.config.seed)
        if draft.checkpoint.exists():
            state = trainer.resume(storage.load(draft.checkpoint, TrainingState))
            say(f"{name}: resuming after pass {state.passes}")
        elif before:
            state = trainer.start(storage.load(exp.root / before / TRAINING_STATE, TrainingState))
        else:
            state = trainer.start(None)
            state = _from_kaldi(run, kaldi, data, state) if kaldi else state
        with progress(f"{name}: training", options.passes, state.passes) as advance:
            passes = trainer.train(state)
            for state in passes:
                draft.record_point(state.passes, state.log_likelihood)
                storage.save(draft.checkpoint, state)
                draft.record_time()
                advance(f"log-likelihood {state.log_likelihood:.2f}")
        if not before:
            state = _without_misfits(run, trainer, state, draft.folder)
            _name_unheard_phones(data, state)
        adapted = trainer.method == "sat"
        storage.save(draft.folder / TRAINING_STATE, state)
        storage.save(draft.folder / "hmm.npz", state.hmm)
        storage.save(
            draft.folder / "gmm.npz", GmmModel(state.projection, trainer.unadapted_gmm(state))
        )
        if adapted:
            storage.save(draft.folder / "adapted_gmm.npz", state.gmm)
        size = len(state.gmm.weights) * (2 * state.gmm.dim + 1)
        storage.save_json(draft.folder / COSTS, {"parameters": size, "multiply_adds": size})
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
            kaldi and [file_state(str(file)) for file in sorted(kaldi.glob("*"))],
        ),
        code=["gmm/*", "hmm/*", "graph/*", "search/*", "recipe/gmm"],
    )
    if not before:
        stop_if_many(run, name)
    if options.decode:
        make_graph(run, name, name)
        decode_system(run, name)
