"""The `experiment` stage: the whole run again for each swept value, seed and fold.

Each is an experiment folder of its own, which shares with the others the steps that are the same.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from hybrid import storage
from hybrid.console import say
from hybrid.recipe.config import Source, nested
from hybrid.recipe.experiment import Draft, Experiment
from hybrid.recipe.stages import EXPERIMENT, Run

SUMMARY = f"{EXPERIMENT.name}/summary"


@dataclass(frozen=True)
class Variant:
    setting: str
    """That which is swept, or empty."""
    value: Any
    seed: int
    fold: int | None
    run: Run


def variants(run: Run) -> Iterator[Variant]:
    options, donors = run.config.experiment, [run.exp.root]
    swept = [(setting, value) for setting, values in options.sweep.items() for value in values]
    seeds, folds = options.seeds or [run.config.seed], range(1, (options.folds or 0) + 1)
    for seed, fold, (setting, value) in product(seeds, folds or [None], swept or [("", None)]):
        tables: list[dict[str, Any]] = [{"seed": seed}]
        tables += [nested("corpus.fold", [fold, options.folds])] if fold else []
        tables += [nested(setting, value)] if setting else []
        parts = (
            [f"{setting}={value}"] * bool(setting)
            + [f"seed={seed}"]
            + [f"fold={fold}"] * bool(fold)
        )
        folder = run.exp.root / EXPERIMENT.name / re.sub(r"[^\w=.,-]+", "_", ",".join(parts))
        sources = [*run.sources, *(Source("experiment.sweep", table) for table in tables)]
        exp = Experiment(folder, tuple(donors))
        yield Variant(setting, value, seed, fold, replace(run, sources=sources, exp=exp))
        donors.append(folder)


def _rows(variant: Variant) -> Iterator[dict[str, Any]]:
    exp, keys = variant.run.exp, ("setting", "value", "seed", "fold")
    for row in storage.load_json(exp.root / "results.json"):
        yield (
            {key: getattr(variant, key) for key in keys}
            | row
            | {
                "hypotheses": f"{EXPERIMENT.name}/{exp.root.name}/{row['hypotheses']}",
                "fingerprint": exp.require(row["hypotheses"].rpartition("/")[0]).fingerprint,
            }
        )


def run_stage(run: Run, name: str) -> None:
    every = list(variants(run))
    for number, variant in enumerate(every, 1):
        say(f"{name}: {variant.run.exp.root.name} ({number} of {len(every)})")
        for stage in variant.run.stages():
            if stage != EXPERIMENT:
                variant.run.execute(stage)
    rows = [row for variant in every for row in _rows(variant)]

    def build(draft: Draft) -> None:
        storage.save_json(draft.folder / "results.json", rows)

    needs = [f"{stage.name}/decode_dev" for stage in run.decoded_systems()]
    run.exp.step(SUMMARY, build, needs=filter(run.exp.current, needs), settings=rows)
