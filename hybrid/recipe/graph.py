"""The step that builds a system's decoding graph."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np

from hybrid import storage
from hybrid.gmm.training import TrainingState
from hybrid.graph.habits import with_habits
from hybrid.graph.lexicon import Pronouncer
from hybrid.graph.topology import Topology
from hybrid.hmm.model import Hmm
from hybrid.lang.arpa import read_arpa
from hybrid.lang.lexicon import Lexicon, lexicon_lines, read_lexicon
from hybrid.recipe import prepared
from hybrid.recipe.experiment import TRAINING_STATE, Draft
from hybrid.recipe.features import TRAIN_MFCC, load_features
from hybrid.recipe.stages import Run
from hybrid.textfile import numbered_lines, write_lines


def load_pronouncer(run: Run, step: str) -> Pronouncer:
    phones = [line for _, line in numbered_lines(run.exp.root / "data/lang/phones.txt")]
    lexicon = read_lexicon(run.exp.root / step / "lexiconp.txt")
    return Pronouncer(lexicon, phones, run.config.lang.silence_probability)


def _learnt(run: Run, pronouncer: Pronouncer, gmm: str) -> Pronouncer:
    state = storage.load(run.exp.root / gmm / TRAINING_STATE, TrainingState)
    alignments = np.split(state.alignment, load_features(run.exp, TRAIN_MFCC).bounds[1:-1])
    texts = prepared.transcripts(run.exp, "train")
    return with_habits(pronouncer, state.hmm, zip(texts, alignments, strict=True))


def write_graph(
    run: Run, hmm: Hmm | Topology, pronouncer: Pronouncer, listed: Lexicon, folder: Path
) -> str:
    """`listed` has the words that a grammar may use too. Gives a line to report."""
    from hybrid.graph.hclg import build_hclg
    from hybrid.graph.openfst import write_openfst

    hclg, words = build_hclg(hmm, pronouncer, read_arpa(run.exp.root / "data/lm/lm.arpa"))
    storage.save(folder / "graph.npz", hclg)
    lexicon = Lexicon(listed.words | pronouncer.lexicon.words)
    write_lines(folder / "lexiconp.txt", lexicon_lines(lexicon))
    write_openfst(hclg, folder / "HCLG.fst")
    write_lines(folder / "words.txt", (f"{word} {n}" for n, word in enumerate(words)))
    return f"{hclg.num_states} states, {len(hclg.arcs)} arcs"


def graph_step(run: Run, system: str, build: Callable[[Draft], str]) -> None:
    run.exp.step(
        f"{system}/graph",
        build,
        needs=[system, "data/lm"],
        settings=(run.config.lang.silence_probability, run.config.lang.learn_probabilities),
        code=["graph/*", "lang/*", "recipe/graph"],
    )


def make_graph(run: Run, system: str, gmm: str | None = None) -> None:
    """The alignments of `gmm` may teach it how words are said."""

    def build(draft: Draft) -> str:
        root, pronouncer = run.exp.root, load_pronouncer(run, "data/lm")
        if gmm and run.config.lang.learn_probabilities:
            pronouncer = _learnt(run, pronouncer, gmm)
        storage.save_json(draft.folder / "pauses.json", pronouncer.pauses)
        shutil.copy(root / "data/lm/text_rules.json", draft.folder)
        hmm, listed = storage.load(root / system / "hmm.npz", Hmm), root / "data/lm/all_words.txt"
        return write_graph(run, hmm, pronouncer, read_lexicon(listed), draft.folder)

    graph_step(run, system, build)
