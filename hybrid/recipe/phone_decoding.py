"""Phone error rates: of decodes with a bigram of train's phones, and no words."""

from dataclasses import asdict
from itertools import chain

import numpy as np

from hybrid import storage
from hybrid.arrays import Floats, Ints
from hybrid.graph.hmms import add_transition_costs, phone_bigram
from hybrid.hmm.phones import FIRST_SPEECH_PHONE, POSITIONS, SILENCE
from hybrid.lang.lexicon import plain_phone, read_lexicon
from hybrid.lang.tokeniser import TextRules, Tokeniser
from hybrid.model import Tuning
from hybrid.recipe import prepared
from hybrid.recipe.decoding import SEARCH_CODE
from hybrid.recipe.experiment import Draft
from hybrid.recipe.features import load_features, step_name
from hybrid.recipe.graph import load_pronouncer
from hybrid.recipe.stages import Run
from hybrid.recipe.tuning import tune
from hybrid.recognizer import Recognizer
from hybrid.report.units import phones
from hybrid.report.wer import Errors
from hybrid.settings import DecodeOptions

GRID = DecodeOptions(
    beam=8, lm_weights=(4, 6, 8, 11, 15, 20), word_penalties=(-1, 0, 1, 2, 3), lattice_beam=3
)
SMOOTHING = 0.1


class PhoneRecognizer(Recognizer):
    def names(self, words: Ints) -> list[str]:
        return super().names(words[words >= FIRST_SPEECH_PHONE])


def _bigram_costs(run: Run) -> Floats:
    """Each transcript counts twice: with a pause around every word, and with none."""
    pronouncer = load_pronouncer(run, "data/lang")
    counts = np.full((len(pronouncer.phones),) * 2, SMOOTHING)
    for words in prepared.transcripts(run.exp, "train"):
        said = [[marked // POSITIONS for marked in pronouncer.likeliest(word)] for word in words]
        for pause in ([], [SILENCE]):
            sequence = [0, *pause, *chain(*([*word, *pause] for word in said)), 0]
            np.add.at(counts, (sequence[:-1], sequence[1:]), 1)
    return -np.log(counts / counts.sum(axis=1, keepdims=True))


def _recognizer(run: Run, system: str) -> Recognizer:
    recognizer = PhoneRecognizer(run.exp.root / system)
    hmm, recognizer.words = recognizer.model.hmm, list(map(plain_phone, recognizer.model.phones))
    recognizer.graph = add_transition_costs(phone_bigram(hmm, _bigram_costs(run)), hmm)
    return recognizer


def _references(run: Run, name: str) -> list[list[str]]:
    lexicon = read_lexicon(run.exp.root / "data/lm/all_words.txt")
    rules = TextRules(**storage.load_json(run.exp.root / "data/lm/text_rules.json"))
    transcripts = prepared.transcripts(run.exp, name)
    lexicon = Tokeniser(rules, lexicon).lexicon(chain(*transcripts))
    return [list(map(plain_phone, phones(words, lexicon))) for words in transcripts]


def phone_errors(run: Run, system: str, name: str, suffix: str) -> Errors:
    """Of a set that `system` has decoded into words, in the pass that `suffix` names."""
    exp, tuning = run.exp, f"{system}/phone_tuning"

    def tune_on_dev(draft: Draft) -> None:
        recognizer = _recognizer(run, system)
        dev = load_features(exp, step_name(recognizer.model.extractor, "dev"))
        best = tune(recognizer, dev, _references(run, "dev"), GRID).tuning
        storage.save_json(draft.folder / "tuning.json", asdict(best))

    def decode(draft: Draft) -> str:
        recognizer, references = _recognizer(run, system), _references(run, name)
        model = recognizer.model
        model.tuning = Tuning.from_json(storage.load_json(exp.root / tuning / "tuning.json"))
        passes = recognizer.decode(load_features(exp, step_name(model.extractor, name)))
        for own, paths in zip(["_si", ""] if model.adapted_gmm else [""], passes, strict=True):
            errors = Errors.between(references, recognizer.spell(paths))
            storage.save(draft.folder / f"errors{own}.npz", errors)
        return f"PER {errors.percent:.2f}%"

    code = [*SEARCH_CODE, "recipe/phone_decoding"]
    exp.step(tuning, tune_on_dev, needs=[f"{system}/tuning", "data/train"], code=code)
    folder = exp.step(f"{system}/phone_{name}", decode, needs=[tuning, f"{system}/decode_{name}"])
    return storage.load(folder / f"errors{suffix}.npz", Errors)
