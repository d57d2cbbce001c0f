"""What follows training in every system's stage: tuning on dev, and decoding."""

import time
from dataclasses import asdict
from functools import partial

from hybrid import storage
from hybrid.features.spectral import FRAME_SECONDS
from hybrid.recipe import prepared
from hybrid.recipe.experiment import Draft
from hybrid.recipe.features import load_features, make_features
from hybrid.recipe.stages import Run
from hybrid.recipe.tuning import tune
from hybrid.recognizer import Recognizer
from hybrid.report.wer import Errors
from hybrid.textfile import write_lines

SEARCH_CODE = ["search/*", "model", "recognizer", "recipe/decoding", "recipe/tuning", "report/wer"]


def _tune(run: Run, recognizer: Recognizer, features: str, draft: Draft) -> str:
    dev, references = load_features(run.exp, features), prepared.transcripts(run.exp, "dev")
    tuning, table = tune(recognizer, dev, references, run.config.decode)
    storage.save_json(draft.folder / "tuning.json", asdict(tuning))
    write_lines(draft.folder / "dev_wer.tsv", table)
    weights = tuning.adapted_pass
    return f"LM weight {weights.lm_weight:g}, word penalty {weights.word_penalty:g}"


def _decode(run: Run, recognizer: Recognizer, name: str, features: str, draft: Draft) -> str:
    ids, references = prepared.utterance_ids(run.exp, name), prepared.transcripts(run.exp, name)
    speech, started, rows = load_features(run.exp, features), time.perf_counter(), []
    lasts = len(speech.frames) * FRAME_SECONDS
    passes = ["_si", ""] if recognizer.model.adapted_gmm else [""]
    for suffix, paths in zip(passes, recognizer.decode(speech), strict=True):
        words = recognizer.spell(paths)
        seconds, result = time.perf_counter() - started, Errors.between(references, words)
        lines = (" ".join([key, *said]) for key, said in zip(ids, words, strict=True))
        write_lines(draft.folder / f"text{suffix}", lines)
        rows.append(
            {"suffix": suffix, "seconds": seconds, "audio": lasts, "errors": result.errors.tolist()}
        )
    storage.save_json(draft.folder / "passes.json", rows)
    return f"WER {result.percent:.2f}%"


def tune_system(run: Run, system: str) -> Recognizer:
    recognizer = Recognizer(run.exp.root / system)
    features = make_features(run.exp, recognizer.model.extractor, "dev")
    run.exp.step(
        f"{system}/tuning",
        partial(_tune, run, recognizer, features),
        needs=[f"{system}/graph", features],
        settings=run.config.decode,
        code=SEARCH_CODE,
    )
    return recognizer


def decode_system(run: Run, system: str) -> None:
    recognizer = tune_system(run, system)
    for name in ("dev", *prepared.test_sets(run.exp)):
        features = make_features(run.exp, recognizer.model.extractor, name)
        build = partial(_decode, run, recognizer, name, features)
        run.exp.step(f"{system}/decode_{name}", build, needs=[f"{system}/tuning", features])
