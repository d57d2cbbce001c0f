"""The step that builds a system's decoding graph."""

import shutil

import numpy as np

from hybrid import storage
from hybrid.gmm.training import TrainingState
from hybrid.graph.habits import with_habits
from hybrid.graph.lexicon import Pronouncer
from hybrid.hmm.model import Hmm
from hybrid.lang.arpa import read_arpa
from hybrid.lang.lexicon import Lexicon, lexicon_lines, read_lexicon
from hybrid.recipe import prepared
from hybrid.recipe.experiment import Draft
from hybrid.recipe.features import TRAIN_MFCC, TRAINING_STATE, load_features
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


def make_graph(run: Run, system: str, gmm: str | None = None) -> None:
    """The alignments of `gmm` may teach it how words are said."""
    lang = run.config.lang

    def build(draft: Draft) -> str:
        from hybrid.graph.hclg import build_hclg
        from hybrid.graph.openfst import write_openfst

        hmm = storage.load(run.exp.root / system / "hmm.npz", Hmm)
        ngrams = read_arpa(run.exp.root / "data/lm/lm.arpa")
        pronouncer = load_pronouncer(run, "data/lm")
        if gmm and lang.learn_probabilities:
            pronouncer = _learnt(run, pronouncer, gmm)
        hclg, words = build_hclg(hmm, pronouncer, ngrams)
        storage.save(draft.folder / "graph.npz", hclg)
        every_word = read_lexicon(run.exp.root / "data/lm/all_words.txt").words
        lexicon = Lexicon(every_word | pronouncer.lexicon.words)
        write_lines(draft.folder / "lexiconp.txt", lexicon_lines(lexicon))
        storage.save_json(draft.folder / "pauses.json", pronouncer.pauses)
        shutil.copy(run.exp.root / "data/lm/text_rules.json", draft.folder)
        write_openfst(hclg, draft.folder / "HCLG.fst")
        write_lines(draft.folder / "words.txt", (f"{word} {n}" for n, word in enumerate(words)))
        return f"{hclg.num_states} states, {len(hclg.arcs)} arcs"

    run.exp.step(
        f"{system}/graph",
        build,
        needs=[system, "data/lm"],
        settings=(lang.silence_probability, lang.learn_probabilities),
        code=["graph/*", "lang/*", "recipe/graph"],
    )
