"""The sections on how well the systems do: in all, against each other, and for each speaker."""

from collections.abc import Iterator

import numpy as np

from hybrid.arrays import Floats
from hybrid.report.blocks import Block, Cell, Figure, Prose, Table
from hybrid.report.canvas import FAMILY_COLOURS, MUTED, Axis
from hybrid.report.charts import Bar, Point, bar_chart, paired_chart, scatter_chart
from hybrid.report.study import Study, Trial
from hybrid.report.table import (
    about_intervals,
    ranked_on_dev,
    rate_intervals,
    rates_named,
    rivals_among,
    set_size,
)
from hybrid.report.wer import Errors

FAMILY_NAMES = {"gmm": "GMM", "nnet": "Network"}
WER = "Word error rate (%)"
MOST_BARS, SPEAKERS_SHOWN, SYSTEMS_SHOWN = 16, 12, 8


def _legend(trial: Trial) -> dict[str, str]:
    return {FAMILY_NAMES[r.family]: FAMILY_COLOURS[r.family] for r in trial.results}


def _rates(result: Errors) -> Floats:
    return 100 * result.errors / np.maximum(result.words, 1)


def overview(study: Study) -> Iterator[Block]:
    rows: dict[str, dict[str, Cell]] = {}
    for trial in study.trials:
        for result in trial.results:
            row = rows.setdefault(result.name, {"System": result.name, "Dev": result.dev.percent})
            row[f"On {trial.name}"] = result.test.percent
    yield Table("wer", "Word error rate in percent, on every set.", list(rows.values()))


def accuracy(study: Study, trial: Trial) -> Iterator[Block]:
    results, speakers = trial.results, trial.speakers
    spans = rate_intervals([result.test for result in results], speakers)
    bars, rows = [], []
    for result, span in zip(results, spans, strict=True):
        bars.append(Bar(result.name, [(result.test.percent, FAMILY_COLOURS[result.family])], span))
        row: dict[str, Cell] = {
            "System": result.name,
            "Dev WER": result.dev.percent,
            "WER": result.test.percent,
            "95% from": span[0],
            "95% to": span[1],
            "SER": result.test.by_sentence().percent,
        }
        rows.append(row | {unit.upper(): errors.percent for unit, errors in result.finer.items()})
    caption = f"Word error rate on {trial.name}, with 95% intervals. {about_intervals(speakers)}"
    yield Figure(f"wer-{trial.name}", caption, bar_chart(bars, WER, _legend(trial)))
    size = set_size(results[0].test, speakers)
    caption = f"{rates_named(results)} in percent on {trial.name}: {size}. Bold is best on dev."
    decimals = {"95% from": 1, "95% to": 1}
    yield Table(f"wer-{trial.name}", caption, rows, decimals, marked=trial.best.result.name)


def _speaker_names(study: Study, trial: Trial) -> list[str]:
    """A private report numbers speakers from the hardest, as their order would hint at names."""
    if not study.private:
        return list(dict.fromkeys(utterance.speaker for utterance in trial.utterances))
    hardest = np.argsort(-_rates(trial.by_speaker(trial.best.result.test)), kind="stable")
    return [f"Speaker {rank + 1}" for rank in np.argsort(hardest)]


def comparison(study: Study, trial: Trial) -> Iterator[Block]:
    if not (rivals := rivals_among(trial.results)):
        return
    base, new = rivals.base, rivals.new
    before, after = trial.by_speaker(base.test), trial.by_speaker(new.test)
    changes = np.sign(after.errors - before.errors)
    outcomes = {
        -1: (f"{new.name} is better", FAMILY_COLOURS["nnet"]),
        1: (f"{base.name} is better", FAMILY_COLOURS["gmm"]),
        0: ("Equal", MUTED),
    }
    speakers = zip(
        _speaker_names(study, trial), _rates(before), _rates(after), changes, strict=True
    )
    spots = {(x, y): Point(name, x, y, outcomes[change][1]) for name, x, y, change in speakers}
    labels = f"WER of {base.name} (%)", f"WER of {new.name} (%)"
    chart = paired_chart([spots[spot] for spot in sorted(spots)], labels, dict(outcomes.values()))
    caption = f"The speakers of {trial.name}. Below the line, {new.name} makes fewer errors."
    yield Figure(f"comparison-{trial.name}", caption, chart)
    better, worse, equal = (np.count_nonzero(changes == change) for change in outcomes)
    tally = f"By speaker, {new.name} is better on {better}, worse on {worse} and equal on {equal}."
    yield Prose(*rivals.verdict(trial.speakers), tally)


def _histogram(rates: Floats, colour: str) -> str:
    """A few speakers far out share the last bar, so that they do not squeeze the rest."""
    *edges, _ = Axis.covering(0, max(float(np.percentile(rates, 98)), 10), 0, 600).ticks
    counts, _ = np.histogram(rates, [*edges, np.inf])
    labels = [f"{low:g} to {low + edges[1]:g}%" for low in edges[:-1]] + [f"{edges[-1]:g}% or more"]
    bars = [Bar(label, [(int(n), colour)]) for label, n in zip(labels, counts, strict=True)]
    return bar_chart(bars, "Speakers", {}, decimals=0)


def speakers(study: Study, trial: Trial) -> Iterator[Block]:
    best, names = trial.best.result, _speaker_names(study, trial)
    own, colour = trial.by_speaker(best.test), FAMILY_COLOURS[best.family]
    rates = {result.name: _rates(trial.by_speaker(result.test)) for result in trial.results}
    order = [n for n in np.argsort(-rates[best.name], kind="stable") if own.words[n]]
    if len(order) <= MOST_BARS:
        chart = bar_chart([Bar(names[n], [(rates[best.name][n], colour)]) for n in order], WER, {})
        caption = f"Word error rate of {best.name} for each speaker of {trial.name}."
    else:
        chart = _histogram(rates[best.name][order], colour)
        caption = f"The speakers of {trial.name}, counted by their word error rate in {best.name}."
    yield Figure(f"speakers-{trial.name}", caption, chart)
    rows = [
        {"Speaker": names[n], "Words": int(own.words[n])}
        | {system: float(values[n]) for system, values in rates.items()}
        for n in order
    ]
    caption = f"Word error rate in percent on {trial.name}, the hardest for {best.name} first."
    ranked = ranked_on_dev(trial.results)
    decimals, hidden = dict.fromkeys(rates, 1), [result.name for result in ranked[SYSTEMS_SHOWN:]]
    yield Table(f"speakers-{trial.name}", caption, rows, decimals, SPEAKERS_SHOWN, hidden)


def cost(study: Study, trial: Trial) -> Iterator[Block]:
    measures = {
        "Size (MB)": [output.megabytes for output in trial.outputs],
        "Training (s)": [result.train_seconds for result in trial.results],
        "Decoding (s/h)": [
            3600 * output.decode_seconds / trial.seconds for output in trial.outputs
        ],
    }
    captions = "model size", "training time", "decoding time"
    for (label, values), what in zip(measures.items(), captions, strict=True):
        points = [
            Point(result.name, value, result.test.percent, FAMILY_COLOURS[result.family])
            for result, value in zip(trial.results, values, strict=True)
        ]
        chart = scatter_chart(points, (label, WER), _legend(trial))
        name = f"{what.replace(' ', '-')}-{trial.name}"
        yield Figure(name, f"Word error rate on {trial.name} against {what}.", chart)
    rows: list[dict[str, Cell]] = [
        {"System": output.result.name, "WER": output.result.test.percent}
        | dict(zip(measures, own, strict=True))
        | output.costs
        for output, *own in zip(trial.outputs, *measures.values(), strict=True)
    ]
    caption = (
        "Size is the acoustic model's, on disk. Decoding is in seconds per hour of audio. Times "
        "are by the clock, without features, graphs, tuning or the systems that one starts from."
    )
    yield Table(f"cost-{trial.name}", caption, rows, dict.fromkeys(list(measures)[1:], 1))
