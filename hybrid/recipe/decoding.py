"""What follows training in every system's stage: tuning on dev, and decoding."""

import shutil
import time
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np

from hybrid import storage
from hybrid.decoder import Decoded, Decoder
from hybrid.features.spectral import FRAME_SECONDS
from hybrid.features.store import save_features
from hybrid.features.utterances import Utterances
from hybrid.parallel import map_shards
from hybrid.recipe import prepared
from hybrid.recipe.experiment import Draft
from hybrid.recipe.features import load_features, make_features
from hybrid.recipe.language_models import keep_graph_ngrams
from hybrid.recipe.stages import Run
from hybrid.recipe.tuning import tune
from hybrid.report.wer import Errors
from hybrid.search.beam import Weights
from hybrid.search.consensus import closest_path
from hybrid.search.lattice import Lattice, Lattices
from hybrid.textfile import write_lines

SEARCH_CODE = [
    "search/*",
    "graph/topology",
    "model",
    "decoder",
    "transcript",
    "gmm/lattice_fmllr",
    "recipe/decoding",
    "recipe/tuning",
    "report/wer",
]
SAT = "tri3"


class _OnAdaptedFeatures(Decoder):
    """A network on fMLLR features, which are given to it beside the plain ones."""

    def through_front(self, features: Utterances) -> Utterances:
        extractor = self.model.extractor
        return features.columns(extractor.extra_bands + extractor.options.cepstra)


def _load(run: Run, steps: list[str]) -> Utterances:
    return reduce(Utterances.beside, (load_features(run.exp, step) for step in steps))


def oracle_wer(
    words: list[str], lattices: list[Lattice], weights: Weights, references: list[list[str]]
) -> float:
    numbers = {word: number for number, word in enumerate(words) if number}

    def closest(index: int) -> list[str]:
        said = np.array([numbers.get(word, -1) for word in references[index]])
        return [words[n] for n in closest_path(lattices[index], said, weights).words]

    found = list(map_shards(closest, range(len(references))))
    return round(Errors.between(references, found).percent, 2)


def write_hypotheses(run: Run, name: str, texts: list[list[str]], path: Path) -> list[int]:
    """Gives the errors in each utterance."""
    ids = prepared.utterance_ids(run.exp, name)
    write_lines(path, (" ".join([key, *said]) for key, said in zip(ids, texts, strict=True)))
    errors: list[int] = Errors.between(prepared.transcripts(run.exp, name), texts).errors.tolist()
    return errors


def last_pass(folder: Path) -> dict[str, Any]:
    """Of a decode."""
    return dict(storage.load_json(folder / "passes.json")[-1])


def wer_line(run: Run, name: str, folder: Path) -> str:
    words = sum(map(len, prepared.transcripts(run.exp, name)))
    return f"WER {100 * sum(last_pass(folder)['errors']) / max(words, 1):.2f}%"


def _store(
    run: Run, decoder: Decoder, name: str, features: list[str],
    passes: Iterable[tuple[Decoded, float]], folder: Path,
) -> None:  # fmt: skip
    """Each pass comes with the seconds up to its end."""
    references, speech = prepared.transcripts(run.exp, name), _load(run, features)
    adapting = sum(run.exp.require(step).seconds for step in features[1:])
    suffixes, rows = ["_si", ""] if decoder.model.adapted_gmm else [""], []
    for suffix, (decoded, seconds) in zip(suffixes, passes, strict=True):
        texts = decoder.spell(decoded.paths)
        rows.append(
            {
                "suffix": suffix,
                "seconds": adapting + seconds,
                "audio": int(speech.bounds[-1]) * FRAME_SECONDS,
                "errors": write_hypotheses(run, name, texts, folder / f"text{suffix}"),
                "oracle_wer": oracle_wer(
                    decoder.words, decoded.lattices, decoded.weights, references
                ),
            }
        )
    write_lines(folder / "ctm", decoder.ctm(decoded, prepared.utterance_ids(run.exp, name)))
    storage.save(folder / "lattices.npz", Lattices.join(decoded.lattices))
    storage.save_json(folder / "passes.json", rows)


def _tune(run: Run, decoder: Decoder, features: list[str], draft: Draft) -> str:
    dev, references = _load(run, features), prepared.transcripts(run.exp, "dev")
    tuned = tune(decoder, dev, references, run.config.decode)
    storage.save_json(draft.folder / "tuning.json", asdict(tuned.tuning))
    write_lines(draft.folder / "dev_wer.tsv", tuned.table())
    (folder := draft.folder / "decode_dev").mkdir(exist_ok=True)
    _store(run, decoder, "dev", features, [(s.decoded, s.seconds) for s in tuned.sweeps], folder)
    weights = tuned.tuning.adapted_pass
    return f"LM weight {weights.lm_weight:g}, word penalty {weights.word_penalty:g}"


def _decode(run: Run, decoder: Decoder, name: str, features: list[str], draft: Draft) -> str:
    if name == "dev":  # which tuning has decoded
        shutil.copytree(decoder.folder / "tuning/decode_dev", draft.folder, dirs_exist_ok=True)
    else:
        speech, started = _load(run, features), time.perf_counter()
        passes = [(each, time.perf_counter() - started) for each in decoder.passes(speech)]
        _store(run, decoder, name, features, passes, draft.folder)
    return wer_line(run, name, draft.folder)


def _features(run: Run, decoder: Decoder, name: str) -> list[str]:
    """The steps with a set's features. Networks on fMLLR share one, and so SAT's two searches."""
    plain = make_features(run.exp, decoder.model.extractor, name)
    if not (front := decoder.model.front):
        return [plain]
    mfcc = make_features(run.exp, front.extractor, name)

    def build(draft: Draft) -> str:
        adapted = Decoder(run.exp.root / SAT).adapted_features(load_features(run.exp, mfcc))
        save_features(draft.folder, adapted)
        return "adapted to each speaker"

    run.exp.step(step := f"features/fmllr_{name}", build, needs=[f"{SAT}/tuning", mfcc])
    return [plain, step]


def tune_system(run: Run, system: str) -> Decoder:
    folder = run.exp.root / system
    decoder = _OnAdaptedFeatures(folder) if (folder / "front").is_dir() else Decoder(folder)
    keep_graph_ngrams(run, system)
    features = _features(run, decoder, "dev")
    run.exp.step(
        f"{system}/tuning",
        partial(_tune, run, decoder, features),
        needs=[f"{system}/graph", *features],
        settings=run.config.decode,
        code=SEARCH_CODE,
    )
    return decoder


def decode_system(run: Run, system: str) -> None:
    decoder = tune_system(run, system)
    for name in ("dev", *prepared.test_sets(run.exp)):
        features = _features(run, decoder, name)
        build = partial(_decode, run, decoder, name, features)
        run.exp.step(f"{system}/decode_{name}", build, needs=[f"{system}/tuning", *features])
