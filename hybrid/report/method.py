"""The sections on how the results came about: training, the corpus and the settings."""

from collections.abc import Iterator

from hybrid.report.accuracy import FAMILY_NAMES
from hybrid.report.blocks import Block, Cell, Figure, Listing, Prose, Table
from hybrid.report.bootstrap import ENOUGH_SPEAKERS, RESAMPLES
from hybrid.report.canvas import FAMILY_COLOURS
from hybrid.report.charts import curve_chart
from hybrid.report.study import Study
from hybrid.report.table import finer_units

CURVE_LABELS = {"gmm": ("Pass", "Log-likelihood"), "nnet": ("Epoch", "Loss")}
DESCRIPTIONS = {
    "mono": "monophones",
    "tri1": "tied triphones on MFCCs and their deltas",
    "tri2": "triphones after LDA and MLLT",
    "tri3": "speaker-adaptive training with fMLLR (tri3_si is its first pass, before it adapts)",
    "original": "the network that fine-tuning starts from",
    "finetuned": "that network after training on this corpus",
}
SCORING = (
    "The word error rate (WER) is substitutions, deletions and insertions over the words said, in "
    "the alignment that NIST's sclite picks. The sentence error rate (SER) is the share of "
    "utterances with any error. An utterance whose audio cannot be read counts as deletions."
)
FINER = {
    "cer": "The character error rate (CER) counts characters, without spaces.",
    "per": "The phone error rate (PER) is of a decode with a phone bigram and no words.",
}
UNCERTAINTY = (
    "Each system's language model weight and word penalty are chosen on dev, and so is the best "
    f"system. Intervals hold the central 95% of {RESAMPLES:,} bootstrap resamples of the test "
    f"speakers (Bisani and Ney), or of the utterances if there are fewer than {ENOUGH_SPEAKERS} "
    "speakers. Two systems are compared on the same resamples, and p is two-sided. Intervals do "
    "not cover the chance in training, such as another seed."
)
MISFITS_SHOWN, MOST_MISFITS = 10, 1000


def training(study: Study) -> Iterator[Block]:
    figures, rows = [], list[dict[str, Cell]]()
    for system in (system for system in study.systems if system.curve):
        step, measure = labels = CURVE_LABELS[system.family]
        chart = curve_chart(system.curve, labels, FAMILY_COLOURS[system.family])
        figures.append(Figure(f"training-{system.name}", f"{system.name}.", chart, small=True))
        rows += [
            {"System": system.name, step: number, measure: value}
            for number, value in enumerate(system.curve, 1)
        ]
    if figures:
        yield Prose(
            "Each curve is per frame of the training set, or under MMI and end to end per step of "
            "several frames; a classifier's is per utterance. Systems differ "
            "in their features and their states, so their heights cannot be compared. Where MLLT "
            "or fMLLR is estimated anew, the features change and a curve may step down."
        )
        yield from figures
        yield Table("training", "The points of these curves.", rows, shown=0)


def corpus(study: Study) -> Iterator[Block]:
    yield Table("corpus", "The sets of the corpus.", study.sets, {"Minutes": 1})
    left_out = f"Training utterances left out as they fit their audio badly: {len(study.misfits)}."
    if study.misfits and study.private:
        yield Prose(left_out)
    elif study.misfits:
        yield Table("misfits", left_out, study.misfits[:MOST_MISFITS], shown=MISFITS_SHOWN)
    if study.checks and not study.private:
        yield Listing("What validation found", study.checks)


def method(study: Study) -> Iterator[Block]:
    known = [f"{s.name}, {DESCRIPTIONS[s.name]}" for s in study.systems if s.name in DESCRIPTIONS]
    yield Prose(
        "Every system is searched with an n-gram language model in one weighted transducer. A GMM "
        "scores the states of a hidden Markov model with mixtures of Gaussians, and a hybrid "
        "network with posteriors that it learns from forced alignments. A network whose loss is "
        "ctc, transducer or classifier is end to end: it learns from transcripts alone."
        + (f" The systems include {'; '.join(known)}." if known else ""),
        " ".join([SCORING, *(FINER[unit] for unit in finer_units(study.trials[0].results))]),
        UNCERTAINTY,
    )
    settings = [{"Setting": name, "Value": value} for name, value in study.settings.items()]
    yield Table("settings", "What the systems share.", settings)
    for family, name in FAMILY_NAMES.items():
        if rows := [{"System": s.name, **s.facts} for s in study.systems if s.family == family]:
            decimals = {"LM weight": 1, "Word penalty": 1, "Beam": 1}
            yield Table(f"systems-{family}", f"{name}s, as trained and tuned.", rows, decimals)
