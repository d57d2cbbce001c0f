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
from hybrid.errors import HybridError
from hybrid.recipe.config import Source, nested, place_of
from hybrid.recipe.experiment import Draft, Experiment
from hybrid.recipe.stages import EXPERIMENT, NETWORK_MODULES, Run
from hybrid.settings import Config

SUMMARY = f"{EXPERIMENT.name}/summary"


@dataclass(frozen=True)
class Variant:
    setting: str
    """That which is swept, or empty."""
    value: Any
    seed: int
    fold: int | None
    run: Run

    @property
    def labels(self) -> dict[str, Any]:
        return {"setting": self.setting, "value": self.value, "seed": self.seed, "fold": self.fold}


def _place(run: Run, setting: str) -> str:
    return place_of(run.sources, ("experiment", "sweep", *setting.split(".")))


def variants(run: Run) -> Iterator[Variant]:
    options, donors = run.config.experiment, [run.exp.root]
    swept = [(setting, value) for setting, values in options.sweep.items() for value in values]
    seeds, folds = options.seeds or [run.config.seed], range(1, (options.folds or 0) + 1)
    for seed, fold, (setting, value) in product(seeds, folds or [None], swept or [("", None)]):
        tables: list[dict[str, Any]] = [{"seed": seed}]
        tables += [nested("corpus.fold", [fold, options.folds])] if fold else []
        tables += [nested(setting, value)] if setting else []
        parts = setting and f"{setting}={value}", f"seed={seed}", fold and f"fold={fold}"
        name = re.sub(r"[^\w=.,-]+", "_", ",".join(str(part) for part in parts if part))
        folder = run.exp.root / EXPERIMENT.name / name
        sources = [*run.sources, *(Source(_place(run, setting), table) for table in tables)]
        exp = Experiment(folder, tuple(donors))
        yield Variant(setting, value, seed, fold, replace(run, sources=sources, exp=exp))
        donors.append(folder)


def _in_force(run: Run) -> Config:
    """Its config, less the networks that it does not train."""
    names = [stage.name for stage in run.stages() if stage.module in NETWORK_MODULES]
    return replace(run.config, networks={name: run.config.networks[name] for name in names})


def check_sweep(run: Run) -> None:
    """So that a wrong value stops the run before it starts."""
    for setting, values in run.config.experiment.sweep.items():
        own = [_in_force(variant.run) for variant in variants(run) if variant.setting == setting]
        if len(values) > 1 and own[0] == own[1]:
            raise HybridError(f'{_place(run, setting)}: "{setting}" changes none of the "systems"')


def _rows(variant: Variant) -> Iterator[dict[str, Any]]:
    exp = variant.run.exp
    for row in storage.load_json(exp.root / "results.json"):
        hypotheses = f"{EXPERIMENT.name}/{exp.root.name}/{row['hypotheses']}"
        decode = exp.require(row["hypotheses"].rpartition("/")[0])
        yield variant.labels | row | {"hypotheses": hypotheses, "fingerprint": decode.fingerprint}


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
        storage.save_json(draft.folder / "variants.json", [variant.labels for variant in every])

    needs = [f"{stage.name}/decode_dev" for stage in run.decoded_systems()]
    run.exp.step(
        SUMMARY,
        build,
        needs=filter(run.exp.current, needs),
        settings=rows,
        code=["recipe/variants"],
    )


def finished_rows(run: Run) -> list[dict[str, Any]]:
    """Empty unless the config's experiment is whole, and grew from the systems now there."""
    folder = run.exp.root / SUMMARY
    if not run.exp.current(SUMMARY):
        return []
    is_the_same = storage.load_json(folder / "variants.json") == [v.labels for v in variants(run)]
    return storage.load_json(folder / "results.json") if is_the_same else []
