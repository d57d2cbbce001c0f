"""The step that builds a system's decoding graph."""

import shutil

from hybrid import storage
from hybrid.graph.lexicon import Pronouncer
from hybrid.hmm.model import Hmm
from hybrid.lang.arpa import read_arpa
from hybrid.lang.lexicon import read_lexicon
from hybrid.recipe.experiment import Draft
from hybrid.recipe.stages import Run
from hybrid.textfile import numbered_lines, write_lines


def load_pronouncer(run: Run, step: str) -> Pronouncer:
    phones = [line for _, line in numbered_lines(run.exp.root / "data/lang/phones.txt")]
    lexicon = read_lexicon(run.exp.root / step / "lexiconp.txt")
    return Pronouncer(lexicon, phones, run.config.lang.silence_probability)


def make_graph(run: Run, system: str) -> None:
    def build(draft: Draft) -> str:
        from hybrid.graph.hclg import build_hclg
        from hybrid.graph.openfst import write_openfst

        hmm = storage.load(run.exp.root / system / "hmm.npz", Hmm)
        ngrams = read_arpa(run.exp.root / "data/lm/lm.arpa")
        hclg, words = build_hclg(hmm, load_pronouncer(run, "data/lm"), ngrams)
        storage.save(draft.folder / "graph.npz", hclg)
        shutil.copyfile(run.exp.root / "data/lm/all_words.txt", draft.folder / "lexiconp.txt")
        shutil.copy(run.exp.root / "data/lm/text_rules.json", draft.folder)
        write_openfst(hclg, draft.folder / "HCLG.fst")
        write_lines(draft.folder / "words.txt", (f"{word} {n}" for n, word in enumerate(words)))
        return f"{hclg.num_states} states, {len(hclg.arcs)} arcs"

    settings = run.config.lang.silence_probability
    run.exp.step(
        f"{system}/graph",
        build,
        needs=[system, "data/lm"],
        settings=settings,
        code=["graph/*", "lang/*"],
    )
