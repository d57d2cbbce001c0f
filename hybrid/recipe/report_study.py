"""Reading an experiment for its report.

Settings are read from the models, since the config at hand may not be the one that trained them.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from hybrid import storage
from hybrid.features.spectral import FRAME_SECONDS
from hybrid.features.store import read_index
from hybrid.gmm.model import GmmModel
from hybrid.hmm.phones import FIRST_SPEECH_PHONE
from hybrid.model import Model, member_folders, read_manifest
from hybrid.recipe import prepared
from hybrid.recipe.experiment import CURVE, Experiment
from hybrid.recipe.features import step_name
from hybrid.recipe.findings import adaptations, sweeps
from hybrid.recipe.report import SUMMARY
from hybrid.recipe.report_excerpts import excerpts
from hybrid.recipe.results import Scored, read_hypotheses
from hybrid.recipe.stages import Run
from hybrid.report.blocks import Cell
from hybrid.report.study import Output, Study, System, Trial
from hybrid.textfile import read_text

COSTS = {
    "parameters": "Parameters",
    "multiply_adds": "Multiply-adds a frame",
    "train_megabytes": "Training memory (MB)",
}
EXAMPLES = 8
"""In all, though every test set gets one."""


def _lines(exp: Experiment, name: str) -> list[str]:
    path = exp.root / name
    return read_text(path).splitlines() if path.exists() else []


def _seconds(exp: Experiment, model: Model, name: str) -> float | None:
    """Of the set's audio, if the model's features of it have been made."""
    if not exp.current(step := step_name(model.extractor, name)):
        return None
    return int(read_index(exp.root / step).lengths.sum()) * FRAME_SECONDS


def _trial(run: Run, name: str, scored: Scored, models: dict[str, Model], examples: int) -> Trial:
    outputs = [
        Output(
            result,
            read_hypotheses(run.exp.root / decode.row["hypotheses"]),
            decode.row["decode_seconds"],
            decode.row["megabytes"],
            {heading: decode.row[key] for key, heading in COSTS.items()},
        )
        for result, decode in scored
    ]
    seconds = _seconds(run.exp, models[scored[0][1].stage], name)
    assert seconds, "a decode is current only while its features are"
    trial = Trial(name, prepared.utterances(run.exp, name), seconds, outputs)
    if run.config.report.private:
        return trial
    best = next(decode.stage for result, decode in scored if result is trial.best.result)
    aligners = [model for model in (*models.values(), models[best]) if not model.units]
    model = aligners[-1] if aligners else models[best]
    return replace(trial, excerpts=excerpts(run, model, trial, trial.worst()[:examples]))


def _single_model(folder: Path) -> Model:
    """A combination's first member stands for it, in its features and its alignments."""
    return Model(next(iter(member_folders(folder)), folder))


def _combination(folder: Path) -> System:
    from hybrid.combination import language_models, stored_blend

    kinds = ["LSTM" if path.is_dir() else "n-gram" for path in language_models(folder)]
    facts: dict[str, Cell] = {"Made of": ", ".join(each.name for each in member_folders(folder))}
    facts |= {"Rescored by": ", ".join(kinds)} if kinds else {}
    facts |= {"Posterior scale": stored_blend(folder).scale}
    return System(folder.name, read_manifest(folder)["family"], [], facts)


def _system(folder: Path, model: Model) -> System:
    if member_folders(folder):
        return _combination(folder)
    curve = storage.load_json(path) if (path := model.folder / CURVE).exists() else []
    outputs = len(model.units.names) if model.units else model.hmm.num_pdfs
    facts: dict[str, Cell] = {"States or units" if model.family == "nnet" else "States": outputs}
    if isinstance(model.acoustic, GmmModel):
        gmm = model.adapted_gmm or model.acoustic.gmm
        facts |= {"Gaussians": len(gmm.weights), "Dimensions": gmm.dim, "Passes": len(curve)}
    else:
        options = model.acoustic.options
        facts |= {
            "Architecture": options.architecture,
            "Loss": options.loss,
            "Mel bins": model.extractor.extra_bands or model.extractor.options.mel_bins,
            "Features": options.features,
            "Pretraining": options.pretraining,
            "Layers": options.layers + 1,
            "Width": options.width,
            "Epochs": len(curve) or None,
            "Learning rate": f"{options.learning_rate:g}",
            "Augmented": "yes" if options.augment else "no",
        }
    weights = model.tuning.adapted_pass
    facts |= {
        "Beam": float(model.tuning.beam.beam),
        "LM weight": float(weights.lm_weight),
        "Word penalty": float(weights.word_penalty),
    }
    return System(folder.name, model.family, curve, facts)


def _sizes(exp: Experiment, model: Model) -> Iterator[dict[str, Cell]]:
    for name in ("train", "dev", *prepared.test_sets(exp)):
        utterances, seconds = prepared.utterances(exp, name), _seconds(exp, model, name)
        words = [word for utterance in utterances for word in utterance.text.split()]
        yield {
            "Set": name,
            "Minutes": seconds and seconds / 60,
            "Speakers": len({utterance.speaker for utterance in utterances}),
            "Utterances": len(utterances),
            "Words": len(words),
            "Distinct words": len(set(words)),
        }


def _settings(exp: Experiment, model: Model) -> dict[str, str]:
    features = model.extractor.options
    cepstra = f"{features.cepstra} MFCCs from " if model.extractor.kind == "mfcc" else ""
    with (exp.root / "data/lm/lm.arpa").open(encoding="utf-8") as arpa:
        header = takewhile(lambda line: not line.startswith("\\1-grams"), arpa)
        ngrams = [int(line.partition("=")[2]) for line in header if line.startswith("ngram ")]
    words = {line.split()[0] for line in _lines(exp, "data/lm/lexiconp.txt")}
    return {
        "Sample rate": f"{features.sample_rate} Hz",
        f"Features of {model.folder.name}": f"{cepstra}{features.mel_bins} mel bins",
        "Phones of speech": str(len(_lines(exp, "data/lang/phones.txt")) - FIRST_SPEECH_PHONE),
        "Vocabulary": f"{len(words):,} words",
        "Language model": f"{len(ngrams)}-gram, with {sum(ngrams):,} n-grams",
    }


def _misfits(exp: Experiment) -> list[dict[str, Cell]]:
    lines = _lines(exp, "mono/misfits.tsv") if exp.current("mono") else []
    rows = (line.split("\t", 3) for line in lines[1:])
    return [{"Utterance": key, "Misfit": misfit, "Text": text} for key, _, misfit, text in rows]


def gather(run: Run, sets: dict[str, Scored]) -> Study:
    exp, examples = run.exp, max(1, EXAMPLES // len(sets))
    stages = dict.fromkeys(decode.stage for scored in sets.values() for _, decode in scored)
    models = {stage: _single_model(exp.root / stage) for stage in stages}
    first = next(iter(models.values()))
    return Study(
        corpus=run.corpus.resolve().name,
        note=run.config.corpus.note,
        private=run.config.report.private,
        trials=[_trial(run, name, scored, models, examples) for name, scored in sets.items()],
        systems=[_system(exp.root / name, model) for name, model in models.items()],
        sets=list(_sizes(exp, first)),
        settings=_settings(exp, first),
        checks=_lines(exp, SUMMARY),
        adaptations=list(adaptations(run)),
        sweeps=list(sweeps(run)),
        misfits=_misfits(exp),
    )
