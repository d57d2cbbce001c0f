"""Reading back what adaptation and the `experiment` stage found."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from hybrid import storage
from hybrid.recipe import prepared
from hybrid.recipe.stages import Run
from hybrid.recipe.variants import finished_rows
from hybrid.report.series import Points, Series

UNITS = "wer", "cer", "per"


def adaptations(run: Run) -> Iterator[Series]:
    for system in (stage.name for stage in run.decoded_systems()):
        for name in prepared.test_sets(run.exp):
            if run.exp.current(step := f"{system}/adapt_{name}"):
                errors = storage.load_arrays(run.exp.root / step / "errors.npz")
                words = sum(map(len, prepared.transcripts(run.exp, name)))
                labels = {"seen": "adapted on", "others": "other utterances"}
                points: dict[str, Points] = {
                    label: {n: [100 * row.sum() / words] for n, row in enumerate(errors[key])}
                    for key, label in labels.items()
                }
                title = f"{system}, adapted to each speaker of {name}"
                yield Series(title, "iteration", "WER", points, ends_only=True)


def _on_axis(value: Any) -> float | str:
    """Numbers are plotted as lines, and the rest as bars. Runs that are only repeated have None."""
    if type(value) in (int, float):
        return value
    return "" if value is None else str(value)


def _series(setting: str, rows: list[dict[str, Any]]) -> Iterator[Series]:
    """Of the systems that the setting changes."""
    decodes = defaultdict(set)
    for row in rows:
        decodes[row["system"], row["set"], row["seed"], row["fold"]].add(row["fingerprint"])
    changed = {system for (system, *_), found in decodes.items() if len(found) > 1}
    rows = [
        row for row in rows if row["set"] != "dev" and (row["system"] in changed or not changed)
    ]
    for name, unit in dict.fromkeys((r["set"], unit) for r in rows for unit in UNITS if unit in r):
        points: dict[str, Points] = defaultdict(dict)
        for row in (row for row in rows if row["set"] == name and unit in row):
            points[row["system"]].setdefault(_on_axis(row["value"]), []).append(row[unit])
        held_out = "train's speakers, each fold in turn" if rows[0]["fold"] else name
        yield Series(f"On {held_out}", setting, unit.upper(), dict(points))


def sweeps(run: Run) -> Iterator[Series]:
    rows = finished_rows(run)
    for setting in dict.fromkeys(row["setting"] for row in rows):
        yield from _series(setting, [row for row in rows if row["setting"] == setting])
