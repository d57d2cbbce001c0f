"""The comparison that ends a run. The report shares its choices and its words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hybrid.arrays import Ints
from hybrid.report.bootstrap import ENOUGH_SPEAKERS, intervals, relative_gain
from hybrid.report.wer import Errors


@dataclass(frozen=True)
class SystemResult:
    name: str
    family: str
    dev: Errors
    test: Errors
    train_seconds: float
    finer: dict[str, Errors] = field(default_factory=dict)
    """The errors on test in characters and phones, as "cer" and "per", if they were asked for."""


@dataclass(frozen=True)
class Rivals:
    base: SystemResult
    new: SystemResult
    choice: str
    """A sentence on why these two are compared."""

    def verdict(self, speakers: Ints) -> Iterator[str]:
        before, after = self.base.test, self.new.test
        yield self.choice
        if not before.percent:
            yield f"{self.base.name} made no errors on test, so there is no relative gain to give."
            return
        gain = relative_gain(before, after, speakers)
        rates = f"{before.percent:.2f}% to {after.percent:.2f}%"
        yield f"Test WER goes from {rates}: a relative gain of {gain.percent:.2f}%."
        if (count := speakers.max() + 1) < ENOUGH_SPEAKERS:
            needed = f"{count} of {ENOUGH_SPEAKERS} needed"
            yield f"Too few test speakers to judge significance: {needed}."
        else:
            verdict = "significant" if gain.p_value < 0.05 else "not significant"
            p = "p < 0.001" if gain.p_value < 0.001 else f"p = {gain.p_value:.3f}"
            span = bracketed(gain.interval)
            yield f"Paired bootstrap over speakers: 95% interval {span}, {p}, {verdict}."


def ranked_on_dev(systems: Sequence[SystemResult]) -> list[SystemResult]:
    """The best first. Of systems that tie, that is the later and more refined one."""
    return sorted(systems, key=lambda system: -system.dev.percent)[::-1]


def rivals_among(systems: Sequence[SystemResult]) -> Rivals | None:
    families = [[system for system in systems if system.family == f] for f in ("gmm", "nnet")]
    if all(families):
        gmm, network = (ranked_on_dev(family)[0] for family in families)
        pair = f"{network.name} against {gmm.name}"
        return Rivals(gmm, network, f"Best network against best GMM, each picked on dev: {pair}.")
    if [system.name for system in systems] == ["original", "finetuned"]:
        return Rivals(systems[0], systems[1], "Before and after fine-tuning on the train set.")
    return None


def rate_intervals(results: Sequence[Errors], speakers: Ints) -> list[tuple[float, float]]:
    enough = speakers.max() + 1 >= ENOUGH_SPEAKERS
    return intervals(results, speakers if enough else np.arange(len(speakers)))


def about_intervals(speakers: Ints) -> str:
    if (count := speakers.max() + 1) == len(speakers):
        return "Each utterance counts as a speaker; if voices recur, the intervals are too narrow."
    if count >= ENOUGH_SPEAKERS:
        return "Intervals resample speakers."
    return "With so few speakers, intervals resample utterances and hold for these voices only."


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def set_size(result: Errors, speakers: Ints) -> str:
    counts = {"word": result.words.sum(), "utterance": len(speakers), "speaker": speakers.max() + 1}
    return ", ".join(counted(count, noun) for noun, count in counts.items())


def bracketed(span: tuple[float, float]) -> str:
    """Resamples that are all alike tell nothing."""
    return "[{:.1f}, {:.1f}]".format(*span) if span[0] < span[1] else "none"


def finer_units(systems: Sequence[SystemResult]) -> list[str]:
    """Those that any of them has. A system without an HMM has no phone error rate."""
    return sorted({unit for system in systems for unit in system.finer})


def _rate_cells(results: Sequence[Errors], speakers: Ints) -> list[str]:
    spans = zip(results, rate_intervals(results, speakers), strict=True)
    return [f"{result.percent:8.2f}  {bracketed(span):<14}" for result, span in spans]


def table_lines(systems: Sequence[SystemResult], speakers: Ints) -> Iterator[str]:
    """`speakers` numbers the speaker of each test utterance from 0."""
    width = max(9, *(len(system.name) for system in systems))
    words = _rate_cells([system.test for system in systems], speakers)
    sentences = _rate_cells([system.test.by_sentence() for system in systems], speakers)
    rates = "test WER  95% interval    test SER  95% interval  "
    units = "".join(f"  test {unit.upper()}" for unit in finer_units(systems))
    yield f"{'system':<{width}} dev WER  {rates}{units}".rstrip()
    for system, wer, ser in zip(systems, words, sentences, strict=True):
        finer = "".join(f"{result.percent:10.2f}" for result in system.finer.values())
        rates = f"{system.dev.percent:7.2f}  {wer}  {ser}{finer}"
        yield f"{system.name:<{width}} {rates}".rstrip()
    yield ""
    yield f"{rates_named(systems)} in percent. Test: {set_size(systems[0].test, speakers)}."
    yield about_intervals(speakers)
    if rivals := rivals_among(systems):
        yield ""
        yield from rivals.verdict(speakers)


def cost_lines(rows: Sequence[dict[str, Any]]) -> Iterator[str]:
    """From rows of `results.json`."""
    width = max(9, *(len(row["system"]) for row in rows))
    yield f"{'system':<{width}} parameters  multiply-adds   on disk  training    memory  decoding"
    for row in rows:
        counts = [
            f"{n / 1e6:.2f} M" if (n := row[k]) else "" for k in ("parameters", "multiply_adds")
        ]
        sizes = f"{counts[0]:>10}  {counts[1]:>13}  {row['megabytes']:5.1f} MB"
        training = f"{row['train_seconds']:6.1f} s  {row['train_megabytes']:5} MB"
        yield f"{row['system']:<{width}} {sizes}  {training}  {row['times_real_time']:7.0f}x"
    yield "Multiply-adds are for a frame, memory is training's peak, and decoding is to real time."


def rates_named(systems: Sequence[SystemResult]) -> str:
    finer = ({"cer": "character", "per": "phone"}[unit] for unit in finer_units(systems))
    *first, last = "Word", "sentence", *finer
    return f"{', '.join(first)} and {last} error rates"
