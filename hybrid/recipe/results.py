"""Gathering the scores of the decodes that are current."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hybrid import storage
from hybrid.recipe import prepared
from hybrid.recipe.experiment import Draft, Experiment
from hybrid.recipe.stages import Run
from hybrid.report.table import SystemResult, table_lines
from hybrid.report.wer import Errors
from hybrid.textfile import read_text

FINER_UNITS = "cer", "per"


@dataclass(frozen=True)
class Decode:
    """One pass of a system over a set."""

    stage: str
    step: str
    row: dict[str, Any]
    """As in `results.json`."""
    result: Errors
    finer: dict[str, Errors]


Scored = list[tuple[SystemResult, Decode]]


def read_hypotheses(path: Path) -> list[list[str]]:
    """In the order of the set's utterances."""
    return [line.split(" ")[1:] for line in read_text(path).split("\n")[:-1]]


def _splitter(exp: Experiment, unit: str) -> Callable[[list[str]], list[str]]:
    from hybrid.lang.lexicon import read_lexicon
    from hybrid.report.units import characters, phones

    if unit == "cer":
        return characters
    return partial(phones, lexicon=read_lexicon(exp.root / "data/lm/all_words.txt"))


def _finer_errors(exp: Experiment, name: str, step: str, suffix: str, unit: str) -> Errors:
    """Counted once, in a step of their own, since results are gathered after every stage."""

    def build(draft: Draft) -> None:
        split = _splitter(exp, unit)
        sides = prepared.transcripts(exp, name), read_hypotheses(exp.root / step / f"text{suffix}")
        said, heard = ([split(words) for words in side] for side in sides)
        storage.save(draft.folder / "errors.npz", Errors.between(said, heard))

    code = ["report/wer", "report/units"]
    folder = exp.step(f"{step}/{unit}{suffix}", build, needs=[step, "data/lm"], code=code)
    return storage.load(folder / "errors.npz", Errors)


def decodes(run: Run, name: str) -> Iterator[Decode]:
    exp = run.exp
    systems = [s for s in run.decoded_systems() if exp.current(f"{s.name}/decode_{name}")]
    words = np.array([len(said) for said in prepared.transcripts(exp, name)] if systems else [])
    units = [unit for unit in FINER_UNITS if getattr(run.config.report, unit)]
    for stage in systems:
        step = f"{stage.name}/decode_{name}"
        for number, turn in enumerate(storage.load_json(exp.root / step / "passes.json")):
            result = Errors(np.array(turn["errors"]), words)
            finer = {unit: _finer_errors(exp, name, step, turn["suffix"], unit) for unit in units}
            row = {
                "system": stage.name + turn["suffix"],
                "set": name,
                "family": "gmm" if stage.module == "gmm" else "nnet",
                "adapted": number > 0,
                "wer": round(result.percent, 2),
                **{unit: round(errors.percent, 2) for unit, errors in finer.items()},
                "errors": int(result.errors.sum()),
                "words": int(words.sum()),
                "train_seconds": round(exp.require(stage.name).seconds, 2),
                "decode_seconds": round(turn["seconds"], 2),
                "hypotheses": f"{step}/text{turn['suffix']}",
            }
            yield Decode(stage.name, step, row, result, finer)


def write_results(run: Run) -> None:
    names = "dev", *prepared.test_sets(run.exp)
    rows = [decode.row for name in names for decode in decodes(run, name)]
    storage.save_json(run.exp.root / "results.json", rows)


def scored_sets(run: Run) -> dict[str, Scored]:
    """For each test set that has any, the systems that have decoded both it and dev."""
    dev = {decode.row["system"]: decode.result for decode in decodes(run, "dev")}

    def scored(name: str) -> Iterator[tuple[SystemResult, Decode]]:
        for test in decodes(run, name):
            system, family, seconds = (test.row[k] for k in ("system", "family", "train_seconds"))
            if system in dev:
                result = SystemResult(system, family, dev[system], test.result, seconds, test.finer)
                yield result, test

    return {name: found for name in prepared.test_sets(run.exp) if (found := list(scored(name)))}


def results_table(run: Run) -> list[str]:
    run.exp.require("data/dev")
    lines, several = [], len(prepared.test_sets(run.exp)) > 1
    for name, scored in scored_sets(run).items():
        speakers = np.array(prepared.speakers(run.exp, name))
        lines += [f'Test set "{name}"', ""] if several else []
        lines += [*table_lines([system for system, _ in scored], speakers), ""]
    if not lines:
        return ["No system has been decoded yet."]
    return [*lines, note] if (note := run.config.corpus.note) else lines[:-1]
