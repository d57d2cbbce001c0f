"""Gathering the scores of the decodes that are current."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hybrid import storage
from hybrid.recipe import prepared
from hybrid.recipe.experiment import COSTS, Draft, Experiment
from hybrid.recipe.stages import Run
from hybrid.report.table import SystemResult, cost_lines, table_lines
from hybrid.report.units import characters
from hybrid.report.wer import Errors
from hybrid.textfile import read_text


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


def _character_errors(exp: Experiment, name: str, step: str, suffix: str) -> Errors:
    """Counted once, in a step of their own, since results are gathered after every stage."""

    def build(draft: Draft) -> None:
        sides = prepared.transcripts(exp, name), read_hypotheses(exp.root / step / f"text{suffix}")
        said, heard = ([characters(words) for words in side] for side in sides)
        storage.save(draft.folder / "errors.npz", Errors.between(said, heard))

    folder = exp.step(
        f"{step}/cer{suffix}", build, needs=[step], code=["report/wer", "report/units"]
    )
    return storage.load(folder / "errors.npz", Errors)


def _finer_errors(run: Run, system: str, name: str, suffix: str) -> Iterator[tuple[str, Errors]]:
    if run.config.report.cer:
        yield "cer", _character_errors(run.exp, name, f"{system}/decode_{name}", suffix)
    if run.config.report.per and (run.exp.root / system / "hmm.npz").exists():
        from hybrid.recipe.phone_decoding import phone_errors

        yield "per", phone_errors(run, system, name, suffix)


def _costs(exp: Experiment, system: str, adapted: bool) -> dict[str, float | None]:
    folder, stamp = exp.root / system, exp.require(system)
    counted = storage.load_json(folder / COSTS) if (folder / COSTS).exists() else {}
    files = ["gmm.npz", "network.onnx", "joint.npz"]
    files += ["adapted_gmm.npz", "front/*gmm.npz"] if adapted else []
    size = sum(path.stat().st_size for file in files for path in folder.glob(file))
    return {
        "parameters": counted.get("parameters"),
        "multiply_adds": counted.get("multiply_adds"),
        "megabytes": round(size / 1e6, 3),
        "train_seconds": round(stamp.seconds, 2),
        "train_megabytes": round(stamp.megabytes),
    }


def _combined_costs(exp: Experiment, system: str, members: list[str]) -> dict[str, float | None]:
    """What the members cost together, and the size of the language models that rescore them."""
    own, folder = [_costs(exp, member, adapted=True) for member in members], exp.root / system
    totals = {key: sum(costs[key] or 0 for costs in own) for key in own[0]}
    files = *folder.glob("*.npz"), *folder.glob("neural/*.onnx")
    return {
        "parameters": totals["parameters"] or None,
        "multiply_adds": totals["multiply_adds"] or None,
        "megabytes": round(totals["megabytes"] + sum(f.stat().st_size for f in files) / 1e6, 3),
        "train_seconds": round(totals["train_seconds"], 2),
        "train_megabytes": max(costs["train_megabytes"] or 0 for costs in own),
    }


def decodes(run: Run, name: str) -> Iterator[Decode]:
    exp = run.exp
    systems = [s for s in run.decoded_systems() if exp.current(f"{s.name}/decode_{name}")]
    words = np.array([len(said) for said in prepared.transcripts(exp, name)] if systems else [])
    for stage in systems:
        step = f"{stage.name}/decode_{name}"
        manifest = storage.load_json(exp.root / stage.name / "model.json")
        members = manifest.get("members")
        for number, turn in enumerate(storage.load_json(exp.root / step / "passes.json")):
            result = Errors(np.array(turn["errors"]), words)
            finer = dict(_finer_errors(run, stage.name, name, turn["suffix"]))
            adapted = number > 0 or (exp.root / stage.name / "front").is_dir()
            if members:
                adapted, costs = manifest["adapted"], _combined_costs(exp, stage.name, members)
            else:
                costs = _costs(exp, stage.name, adapted)
            row = {
                "system": stage.name + turn["suffix"],
                "set": name,
                "family": manifest["family"],
                "adapted": adapted,
                "wer": round(result.percent, 2),
                "oracle_wer": turn.get("oracle_wer"),
                **{unit: round(errors.percent, 2) for unit, errors in finer.items()},
                "errors": int(result.errors.sum()),
                "words": int(words.sum()),
                **costs,
                "decode_seconds": round(turn["seconds"], 2),
                "times_real_time": round(turn["audio"] / turn["seconds"], 1),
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
    from hybrid.recipe.findings import adaptations, sweeps  # which no stage needs

    run.exp.require("data/dev")
    lines, several = [], len(prepared.test_sets(run.exp)) > 1
    for name, scored in scored_sets(run).items():
        speakers = np.array(prepared.speakers(run.exp, name))
        lines += [f'Test set "{name}"', ""] if several else []
        lines += [*table_lines([system for system, _ in scored], speakers), ""]
    if not lines:
        return ["No system has been decoded yet."]
    lines += [*cost_lines([decode.row for _, decode in scored]), ""]
    for series in (*adaptations(run), *sweeps(run)):
        lines += [*series.lines(), ""]
    return [*lines, note] if (note := run.config.corpus.note) else lines[:-1]
