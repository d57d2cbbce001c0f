"""The `data` stage: checks the corpus, and stores its sets, its lexicon and its language model."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from hybrid import storage
from hybrid.console import say, warn
from hybrid.corpus.sets import read_sets
from hybrid.corpus.utterance import Utterance
from hybrid.errors import HybridError, some
from hybrid.lang import kneser_ney
from hybrid.lang.arpa import Ngrams, arpa_lines, read_arpa
from hybrid.lang.lexicon import UNKNOWN, Lexicon, lexicon_lines, read_lexicon
from hybrid.lang.spelling import Speller, is_tag
from hybrid.recipe import prepared
from hybrid.recipe.experiment import Draft, Experiment
from hybrid.recipe.stages import CORPUS_RECORD, STAGES, Run, recorded_corpus
from hybrid.textfile import numbered_lines, write_lines

if TYPE_CHECKING:
    from hybrid.model import Model


def _first_of(corpus: Path, *names: str) -> Path | None:
    return next((corpus / name for name in names if (corpus / name).exists()), None)


def _given_lexicon(run: Run, model: "Model | None") -> Lexicon:
    if path := _first_of(run.corpus, "lexiconp.txt", "lexicon.txt"):
        lexicon = read_lexicon(path)
        if model and (foreign := [p for p in lexicon.phones() if p not in model.phones]):
            raise HybridError(f"{path}: the model of --init lacks the phone(s) {some(foreign)}")
        return lexicon
    if model:
        return model.lexicon
    if run.config.corpus.language != "es":
        raise HybridError(
            f'{run.corpus} has no lexicon.txt; add one or, for Spanish, set language = "es" under '
            f"[corpus] in {run.corpus / 'recipe.toml'}"
        )
    return Lexicon({})


def _given_ngrams(corpus: Path, speller: Speller) -> Ngrams | None:
    if not (path := _first_of(corpus, "lm.arpa", "lm.arpa.gz")):
        return None
    ngrams = read_arpa(path)
    spelt = {words[0]: speller.word(words[0]) for words in ngrams if len(words) == 1}
    if changed := {a: b for a, b in spelt.items() if a != b and b not in spelt}:
        return {tuple(changed.get(w, w) for w in words): value for words, value in ngrams.items()}
    return ngrams


def _report_unknown(words: Iterable[str], lexicon: Lexicon, what: str) -> None:
    unknown = Counter(word for word in words if word not in lexicon.words and not is_tag(word))
    if unknown:
        listed = some(
            f"{word} ({count})" if count > 1 else word for word, count in unknown.most_common()
        )
        warn(f"{len(unknown)} word(s) {what}: {listed}")


def _words(utterances: list[Utterance]) -> list[str]:
    return [word for utterance in utterances for word in utterance.text.split()]


def _store(exp: Experiment, name: str, files: dict[str, list[str]], summary: str) -> None:
    """These steps are cheap to work out, so what they hold is their fingerprint."""

    def build(draft: Draft) -> str:
        for file, lines in files.items():
            write_lines(draft.folder / file, lines)
        return summary

    exp.step(name, build, settings=files)


def _store_set(exp: Experiment, name: str, utterances: list[Utterance]) -> None:
    files = {
        "text": [f"{u.id} {u.text}".rstrip() for u in utterances],
        prepared.UTTERANCES: [json.dumps([asdict(u) for u in utterances], ensure_ascii=False)],
        "utt2spk": [f"{u.id} {u.speaker}" for u in utterances],
    }
    speakers = len({utterance.speaker for utterance in utterances})
    _store(exp, f"data/{name}", files, f"{len(utterances)} utterances, {speakers} speakers")


def _make_way(run: Run) -> None:
    """The models of another corpus are kept, in a folder of their own."""
    other = recorded_corpus(run.exp.root)
    if other and other != run.corpus.resolve():
        names = [*(stage.name for stage in STAGES), "results.json", CORPUS_RECORD]
        say(f"The run on {other} is now in {run.exp.set_aside(names, other.name)}")
    storage.save_json(run.exp.root / CORPUS_RECORD, str(run.corpus.resolve()))


def run_stage(run: Run, name: str) -> None:
    if not run.corpus.is_dir():
        raise HybridError(f"{run.corpus}: there is no such corpus folder")
    if run.corpus.resolve() in (run.exp.root.resolve(), (run.exp.root / "data").resolve()):
        raise HybridError(f"--exp {run.exp.root} would write into the corpus; pick another folder")
    model = None
    if run.init:
        from hybrid.model import Model

        model = Model(run.init)
    lexicon = _given_lexicon(run, model)
    speller = Speller(lexicon.words)
    sets = {
        name: [replace(u, text=" ".join(speller.words(u.text))) for u in utterances]
        for name, utterances in read_sets(run.corpus, run.config.corpus.held_out_share).items()
    }
    ngrams = _given_ngrams(run.corpus, speller)
    sentences = [utterance.text.split() for utterance in sets["train"]]
    if ngrams is None and (path := _first_of(run.corpus, "lm.txt")):
        sentences += [speller.words(line) for _, line in numbered_lines(path)]
    lm_words = [words[0] for words in ngrams or {} if len(words) == 1]
    train_words = _words(sets["train"])
    if run.config.corpus.language == "es" or (model and model.speaks_spanish):
        lexicon = lexicon.with_spanish([*lm_words, *(word for s in sentences for word in s)])
    speech = {word for word in lexicon.words if lexicon.is_speech(word) and not is_tag(word)}
    if speech.isdisjoint(train_words):
        raise HybridError(f"{run.corpus}: no word of the training transcripts is in the lexicon")

    def is_scored(word: str) -> bool:
        return word in speech or not (word in lexicon.words or is_tag(word))

    if ngrams is None:
        texts = [[w if w in speech else UNKNOWN for w in s if is_scored(w)] for s in sentences]
        ngrams = kneser_ney.estimate(texts, run.config.lang.lm_order, speech)
    vocabulary = lexicon.subset(word for word in speech if (word,) in ngrams)
    if not vocabulary.words:
        raise HybridError(f"{run.corpus}: no word of the language model is in the lexicon")
    for name in ("dev", "test"):
        sets[name] = [
            replace(u, text=" ".join(filter(is_scored, u.text.split()))) for u in sets[name]
        ]
        if not _words(sets[name]):
            raise HybridError(f"{run.corpus}: the {name} transcripts hold no words")
        _report_unknown(_words(sets[name]), vocabulary, f"of {name} cannot be recognised")
    _report_unknown(train_words, lexicon, "of train are not in the lexicon, and train as garbage")
    _report_unknown(lm_words, lexicon, "of the language model are not in the lexicon")

    _make_way(run)
    for name, utterances in sets.items():
        _store_set(run.exp, name, utterances)
    storage.save_json(run.exp.root / prepared.SETS, ["test"])
    phones = model.phones if model else lexicon.phones()
    files = {"phones.txt": phones, "lexiconp.txt": lexicon_lines(lexicon.subset(train_words))}
    _store(run.exp, "data/lang", files, f"{len(phones) - 1} phones")
    files = {"lm.arpa": list(arpa_lines(ngrams)), "lexiconp.txt": lexicon_lines(vocabulary)}
    files["all_words.txt"] = lexicon_lines(lexicon)
    _store(run.exp, "data/lm", files, f"{len(vocabulary.words)} words, {len(ngrams)} n-grams")
