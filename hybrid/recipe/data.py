"""The `data` stage: validates the corpus, and stores its sets, lexicon and language model."""

import json
from collections import Counter
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from hybrid import storage
from hybrid.console import say, warn
from hybrid.corpus.clips import file_state
from hybrid.corpus.sets import share_of, split, with_fold
from hybrid.corpus.utterance import Sets, Utterance
from hybrid.errors import HybridError
from hybrid.lang import kneser_ney
from hybrid.lang.arpa import write_arpa
from hybrid.lang.lexicon import UNKNOWN, lexicon_lines
from hybrid.lang.ngrams import Ngrams
from hybrid.problems import Problems
from hybrid.recipe import prepared
from hybrid.recipe.experiment import STAMP, Draft, Experiment
from hybrid.recipe.stages import CONFIG_RECORD, CORPUS_RECORD, EXPERIMENT, Run, recorded_corpus
from hybrid.textfile import write_lines
from hybrid.validation.corpus import ReadCorpus, read_speech
from hybrid.validation.summary import validate
from hybrid.validation.words import recognisable

if TYPE_CHECKING:
    from hybrid.model import Model

WARNINGS_SHOWN = 12
RUN_FILES = "results.json", "report.html", "report-private.html", CONFIG_RECORD, CORPUS_RECORD


def _store(
    exp: Experiment,
    name: str,
    files: dict[str, list[str]],
    summary: str | None,
    ngrams: Ngrams | None = None,
) -> None:
    """These steps are cheap to work out, so what they hold is their fingerprint."""

    def build(draft: Draft) -> str | None:
        for file, lines in files.items():
            write_lines(draft.folder / file, lines)
        if ngrams:
            write_arpa(draft.folder / "lm.arpa", ngrams)
        return summary

    exp.step(name, build, settings=(files, ngrams.digest()) if ngrams else files)


def _store_set(exp: Experiment, name: str, utterances: list[Utterance]) -> None:
    """The places of the transcripts are no part of the step, so that moving a line redoes none."""
    rows = [utterance.to_json() | {"where": ""} for utterance in utterances]
    files = {
        "text": [f"{u.id} {u.text}".rstrip() for u in utterances],
        "utt2spk": [f"{u.id} {u.speaker}" for u in utterances],
        prepared.UTTERANCES: [json.dumps(rows, ensure_ascii=False)],
    }
    speakers = len({utterance.speaker for utterance in utterances})
    _store(exp, f"data/{name}", files, f"{len(utterances)} utterances, {speakers} speaker(s)")
    storage.save_json(exp.root / "data" / name / prepared.PLACES, [u.where for u in utterances])


def _make_way(run: Run) -> None:
    """The models of another corpus are kept, in a folder of their own."""
    other = recorded_corpus(run.exp.root)
    if other and other != run.corpus.resolve():
        steps = [path.parent.name for path in run.exp.root.glob(f"*/{STAMP}")]
        names = [*steps, "data", "features", EXPERIMENT.name, *RUN_FILES]
        say(f"The run on {other} is now in {run.exp.set_aside(names, other.name)}")
    storage.save_json(run.exp.root / CORPUS_RECORD, str(run.corpus.resolve()))


def _check_apart(run: Run, corpus: ReadCorpus) -> None:
    """An experiment's folder is no longer read, so the transcripts in it would be lost."""
    home, utterances = run.exp.root.resolve(), chain(*corpus.source.sets.values())
    folders = {Path(utterance.where).parent for utterance in utterances}
    if not run.corpus.resolve().is_relative_to(home) and any(
        folder.resolve().is_relative_to(home) for folder in folders
    ):
        raise HybridError(f"--exp {run.exp.root} holds part of the corpus; pick another folder")


def _validated(run: Run, model: "Model | None") -> tuple[ReadCorpus, list[str]]:
    work = [*run.exp.donors, run.exp.root][0] / ".cache"
    corpus = read_speech(run.corpus, run.config.corpus, model, work, run.run_commands)
    summary, warnings = validate(corpus), corpus.problems.warnings
    if run.exp.donors:  # All has been said of the run that this one repeats.
        corpus.problems.raise_errors()
        return corpus, summary
    for warning in warnings[:WARNINGS_SHOWN]:
        warn(warning)
    if len(warnings) > WARNINGS_SHOWN:
        warn(f"and {len(warnings) - WARNINGS_SHOWN} more, which `hybrid validate` lists")
    corpus.problems.raise_errors()
    _check_apart(run, corpus)
    say("\n".join(summary))
    return corpus, summary


def _settled(run: Run, corpus: ReadCorpus, model: "Model | None") -> Sets:
    """With numerals in words, and train in short utterances."""
    utterances = list(chain(*corpus.sets.values()))
    words = {word for utterance in utterances for word in utterance.text.split()}
    to_cut = filter(corpus.is_long, corpus.source.sets["train"])
    if corpus.words_in(utterances) == words and not any(to_cut):
        return corpus.sets

    def build(draft: Draft) -> str:
        from hybrid.recipe.scout import Scout

        sets = Scout(corpus, run.config, model).settle()
        storage.save_json(draft.folder / "sets.json", {n: list(map(asdict, sets[n])) for n in sets})
        return f"{len(sets['train'])} training utterances, with any numerals in words"

    config, states = run.config, [file_state(u.clip.file) for u in utterances]
    lexicon = lexicon_lines(corpus.tokeniser.lexicon(corpus.words_in(utterances)))
    reading = replace(config.corpus, train_share=1, fold=(), note="")
    settings = reading, config.features, config.lang, config.mono, config.seed, str(run.init)
    folder = run.exp.step(
        "scout",
        build,
        settings=(corpus.sets, states, lexicon, settings),
        code=["recipe/scout", "segmentation", "gmm/*", "lang/*"],
    )
    stored = storage.load_json(folder / "sets.json")
    sets = {name: list(map(Utterance.from_json, rows)) for name, rows in stored.items()}
    sets = split(sets, config.corpus.held_out_share, problems := Problems())
    for warning in problems.warnings:
        warn(warning)
    return sets


def _store_sets(run: Run, corpus: ReadCorpus) -> None:
    """Dev and test keep only the words that are scored."""
    for name, utterances in corpus.sets.items():
        if name == "train":
            utterances = share_of(utterances, run.config.corpus.train_share)
        else:
            spoken = corpus.tokeniser.is_spoken
            utterances = [
                replace(u, text=" ".join(filter(spoken, u.text.split()))) for u in utterances
            ]
        _store_set(run.exp, name, utterances)
    tests = [name for name in corpus.sets if name not in ("train", "dev")]
    storage.save_json(run.exp.root / prepared.SETS, tests)


def _store_language(run: Run, corpus: ReadCorpus, model: "Model | None") -> None:
    """`data/lang` for training, and `data/lm` for decoding."""
    lexicon, vocabulary = corpus.lexicon(), recognisable(corpus)
    train = [utterance.text.split() for utterance in corpus.sets["train"]]
    if run.config.lang.split_homophones and not model:
        lexicon = lexicon.with_homophones_apart(Counter(chain(*train)))
    phones = model.phones if model else lexicon.phones()
    files = {"phones.txt": phones, "lexiconp.txt": lexicon_lines(lexicon.subset(chain(*train)))}
    _store(run.exp, "data/lang", files, f"{len(phones) - 1} phones")

    texts = (
        [w if w in vocabulary else UNKNOWN for w in filter(corpus.tokeniser.is_spoken, words)]
        for words in train + corpus.sentences
    )
    ngrams = corpus.ngrams or kneser_ney.estimate(list(texts), run.config.lang.lm_order, vocabulary)
    files = {
        "lexiconp.txt": lexicon_lines(lexicon.subset(vocabulary)),
        "all_words.txt": lexicon_lines(lexicon),
        "text_rules.json": [json.dumps(asdict(corpus.tokeniser.rules))],
    }
    _store(run.exp, "data/lm", files, f"{len(vocabulary)} words, {len(ngrams)} n-grams", ngrams)


def run_stage(run: Run, name: str) -> None:
    exp = run.exp
    if run.corpus.resolve() in (exp.root.resolve(), (exp.root / "data").resolve()):
        raise HybridError(f"--exp {exp.root} would write into the corpus; pick another folder")
    model = None
    if run.init:
        from hybrid.model import Model

        model = Model(run.init)
    if (given := run.config.corpus.alignments) and not (run.corpus / given).is_dir():
        raise HybridError(f"{given}: there is no such folder of Kaldi alignments")
    corpus, summary = _validated(run, model)
    _make_way(run)
    corpus.sets = _settled(run, corpus, model)
    if (folds := run.config.experiment.folds) and not exp.donors:
        with_fold(corpus.sets, 1, folds)  # so that too many stop the run before it trains
    if fold := run.config.corpus.fold:
        corpus.sets = with_fold(corpus.sets, *fold)
    _store_sets(run, corpus)
    write_lines(exp.root / "data/summary.txt", summary)
    _store_language(run, corpus, model)
