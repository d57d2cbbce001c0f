"""What follows training in every system's stage: tuning on dev, and decoding."""

import shutil
import time
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from hybrid import storage
from hybrid.features.spectral import FRAME_SECONDS
from hybrid.features.utterances import Utterances
from hybrid.parallel import map_shards
from hybrid.recipe import prepared
from hybrid.recipe.experiment import Draft
from hybrid.recipe.features import load_features, make_features
from hybrid.recipe.stages import Run
from hybrid.recipe.tuning import tune
from hybrid.recognizer import Decoded, Recognizer
from hybrid.report.wer import Errors
from hybrid.search.beam import Hypothesis
from hybrid.search.consensus import closest_path
from hybrid.search.lattice import Lattices
from hybrid.textfile import write_lines

SEARCH_CODE = ["search/*", "model", "recognizer", "recipe/decoding", "recipe/tuning", "report/wer"]


def _oracle_wer(recognizer: Recognizer, decoded: Decoded, references: list[list[str]]) -> float:
    numbers = {word: number for number, word in enumerate(recognizer.words) if number}

    def closest(index: int) -> Hypothesis:
        said = np.array([numbers.get(word, -1) for word in references[index]])
        return closest_path(decoded.lattices[index], said, decoded.weights)

    paths = list(map_shards(closest, range(len(references))))
    return Errors.between(references, recognizer.spell(paths)).percent


def _store(
    run: Run, recognizer: Recognizer, name: str, speech: Utterances,
    passes: Iterable[tuple[Decoded, float]], folder: Path,
) -> None:  # fmt: skip
    """Each pass comes with the seconds up to its end."""
    ids, references = prepared.utterance_ids(run.exp, name), prepared.transcripts(run.exp, name)
    suffixes, rows = ["_si", ""] if recognizer.model.adapted_gmm else [""], []
    for suffix, (decoded, seconds) in zip(suffixes, passes, strict=True):
        words = recognizer.spell(decoded.paths)
        lines = (" ".join([key, *said]) for key, said in zip(ids, words, strict=True))
        write_lines(folder / f"text{suffix}", lines)
        rows.append(
            {
                "suffix": suffix,
                "seconds": seconds,
                "audio": int(speech.bounds[-1]) * FRAME_SECONDS,
                "errors": Errors.between(references, words).errors.tolist(),
                "oracle_wer": round(_oracle_wer(recognizer, decoded, references), 2),
            }
        )
    write_lines(folder / "ctm", recognizer.ctm(decoded, ids))
    storage.save(folder / "lattices.npz", Lattices.join(decoded.lattices))
    storage.save_json(folder / "passes.json", rows)


def _tune(run: Run, recognizer: Recognizer, features: str, draft: Draft) -> str:
    dev, references = load_features(run.exp, features), prepared.transcripts(run.exp, "dev")
    tuned = tune(recognizer, dev, references, run.config.decode)
    storage.save_json(draft.folder / "tuning.json", asdict(tuned.tuning))
    write_lines(draft.folder / "dev_wer.tsv", tuned.table())
    (folder := draft.folder / "decode_dev").mkdir(exist_ok=True)
    _store(run, recognizer, "dev", dev, [(s.decoded, s.seconds) for s in tuned.sweeps], folder)
    weights = tuned.tuning.adapted_pass
    return f"LM weight {weights.lm_weight:g}, word penalty {weights.word_penalty:g}"


def _decode(run: Run, recognizer: Recognizer, name: str, features: str, draft: Draft) -> str:
    if name == "dev":  # which tuning has decoded
        source = recognizer.model.folder / "tuning/decode_dev"
        shutil.copytree(source, draft.folder, dirs_exist_ok=True)
    else:
        speech, started = load_features(run.exp, features), time.perf_counter()
        passes = [(each, time.perf_counter() - started) for each in recognizer.passes(speech)]
        _store(run, recognizer, name, speech, passes, draft.folder)
    errors = sum(storage.load_json(draft.folder / "passes.json")[-1]["errors"])
    return f"WER {100 * errors / max(sum(map(len, prepared.transcripts(run.exp, name))), 1):.2f}%"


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
