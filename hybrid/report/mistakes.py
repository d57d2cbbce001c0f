"""The sections on what goes wrong: the kinds of error, the confusions and the worst utterances."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from hybrid.parallel import map_shards
from hybrid.report.blocks import Block, Cell, Example, Figure, Prose, Table
from hybrid.report.charts import Bar, bar_chart
from hybrid.report.sound import mp3, spectrogram
from hybrid.report.study import Study, Trial
from hybrid.report.table import counted
from hybrid.report.wer import Pair

KINDS = {"Substitutions": "#4b5a8a", "Deletions": "#5cb8a5", "Insertions": "#c8577a"}
CONFUSIONS_SHOWN, MOST_CONFUSIONS, MOST_PAIRS = 10, 1000, 120


def _kind(pair: Pair) -> str:
    return "Insertions" if pair[0] is None else "Deletions" if pair[1] is None else "Substitutions"


def error_kinds(study: Study, trial: Trial) -> Iterator[Block]:
    bars, rows = [], []
    for output in trial.outputs:
        name, words = output.result.name, int(output.result.test.words.sum())
        counts = Counter(map(_kind, trial.mistakes(output).elements()))
        bars.append(Bar(name, [(100 * counts[k] / words, colour) for k, colour in KINDS.items()]))
        row: dict[str, Cell] = {"System": name, **{kind: counts[kind] for kind in KINDS}}
        rows.append(row | {"Errors": counts.total()})
    chart = bar_chart(bars, "Errors per 100 words", KINDS)
    yield Figure(f"errors-{trial.name}", f"The kinds of error on {trial.name}.", chart)
    yield Table(f"errors-{trial.name}", f"Errors in the {words:,} words of {trial.name}.", rows)
    if not study.private:
        yield from _confusions(trial)


def _confusions(trial: Trial) -> Iterator[Block]:
    said = Counter(word for utterance in trial.utterances for word in utterance.text.split())
    rows: list[dict[str, Cell]] = [
        {
            "Said": pair[0],
            "Heard": pair[1],
            "Kind": _kind(pair).lower().removesuffix("s"),
            "Count": count,
            "Times said": said[pair[0]] if pair[0] else None,
        }
        for pair, count in trial.mistakes(trial.best).most_common(MOST_CONFUSIONS)
    ]
    if rows:
        caption = f"The commonest confusions of {trial.best.result.name} on {trial.name}."
        yield Table(f"confusions-{trial.name}", caption, rows, shown=CONFUSIONS_SHOWN)


def _example(trial: Trial, index: int) -> Example:
    utterance, test = trial.utterances[index], trial.best.result.test
    pairs, excerpt = trial.pairs(trial.best, index), trial.excerpts[index]
    errors = f"{counted(test.errors[index], 'error')} in {counted(test.words[index], 'word')}"
    details = f"{utterance.speaker} · {errors}"
    cut = f"Only the first {MOST_PAIRS} words are shown. " if len(pairs) > MOST_PAIRS else ""
    if not excerpt:
        return Example(utterance.id, details, pairs[:MOST_PAIRS], f"{cut}Its audio cannot be read.")
    picture = Figure(utterance.id, "", spectrogram(excerpt))
    note = cut + excerpt.note
    return Example(utterance.id, details, pairs[:MOST_PAIRS], note, picture, mp3(excerpt))


def worst_utterances(study: Study, trial: Trial) -> Iterator[Block]:
    name = trial.best.result.name
    if study.private:
        return
    if not trial.excerpts:
        yield Prose(f"{name} made no errors on {trial.name}.")
        return
    yield Prose(
        f"The utterances of {trial.name} on which {name} makes the most errors. What was said is "
        f"above, and what was heard below. Times come from forced alignment with {name}."
    )
    yield from map_shards(partial(_example, trial), trial.excerpts)
