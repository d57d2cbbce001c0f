"""What sequence training starts from: an HMM of left biphones, and a sample of their sequences."""

import numpy as np

from hybrid import storage
from hybrid.arrays import Ints
from hybrid.features.utterances import Utterances
from hybrid.gmm.model import projected
from hybrid.gmm.training import TrainingState
from hybrid.gmm.transforms import apply_fmllr
from hybrid.graph.fst import Fst
from hybrid.graph.walks import random_inputs
from hybrid.hmm.model import Hmm
from hybrid.hmm.tying import converted, tie_states
from hybrid.nnet.examples import LabelledSpeech
from hybrid.recipe.experiment import TRAINING_STATE, Draft
from hybrid.recipe.features import TRAIN_MFCC, load_features
from hybrid.recipe.stages import Run
from hybrid.settings import GmmOptions, NetworkOptions

WALKS, WALK_ARCS = 5000, 200


def gmm_features(run: Run, state: TrainingState) -> Utterances:
    """Train's frames as a GMM last saw them."""
    frames = projected(load_features(run.exp, TRAIN_MFCC), state.projection)
    adapted = len(state.speaker_transforms)
    return apply_fmllr(frames, state.speaker_transforms) if adapted else frames


def make_biphones(run: Run, gmm: str) -> str:
    """Ties them on the alignments of `gmm`, and returns the step's name."""

    def build(draft: Draft) -> str:
        state = storage.load(run.exp.root / gmm / TRAINING_STATE, TrainingState)
        frames, options = gmm_features(run, state), GmmOptions()
        phones = Hmm.monophones(len(state.hmm.states_per_phone), states_each=1)
        alignment = converted(state.alignment, frames, state.hmm, phones)
        by_speaker = frames.speaker_weights(options.speaker_share)
        weights = by_speaker[frames.speakers].repeat(frames.lengths)
        hmm = tie_states(phones, alignment, frames, weights, options, looks_right=False)
        storage.save(draft.folder / "hmm.npz", hmm.at_step(NetworkOptions(loss="mmi").step_frames))
        return f"{hmm.num_pdfs} states"

    run.exp.step(f"{gmm}/biphones", build, needs=[gmm], code=["recipe/biphones"])
    return f"{gmm}/biphones"


def denominator_triphones(
    run: Run, speech: LabelledSpeech, tree: str, options: NetworkOptions
) -> Ints:
    """Those of the training alignments, and perhaps of far more sentences drawn from the graph."""
    triphones = speech.triphones(np.random.default_rng(0) if options.augment else None)
    if options.denominator == "transcripts":
        return triphones
    graph = storage.load(run.exp.root / tree / "graph/graph.npz", Fst)
    walks = random_inputs(graph, np.random.default_rng(0), WALKS, WALK_ARCS)
    return np.vstack([triphones, speech.target.triphones_in(*walks)[0]])
