"""Leaving out of training the utterances whose transcripts do not match their audio."""

from pathlib import Path

import numpy as np

from hybrid.arrays import Bools, Floats
from hybrid.console import warn
from hybrid.corpus.utterance import Utterance
from hybrid.errors import HybridError
from hybrid.features.utterances import Utterances
from hybrid.graph.lexicon import Pronouncer
from hybrid.hmm.model import Hmm
from hybrid.recipe import prepared
from hybrid.recipe.stages import Run
from hybrid.search.misfit import TOO_BAD, misfits
from hybrid.search.scores import AcousticModel
from hybrid.textfile import numbered_lines, write_lines

MISFITS = "misfits.tsv"
SHOWN = 8
FEW = 3
"""This many never stop a run, however small the corpus."""


def _place(utterance: Utterance) -> str:
    """The pieces of a long recording share a line, so it takes a time to find one."""
    clip = utterance.clip
    return utterance.where + (f", from {clip.start:.1f} s" if clip.end else "")


def list_misfits(
    run: Run, hmm: Hmm, model: AcousticModel, pronouncer: Pronouncer, features: Utterances,
    folder: Path, suspicion: Floats | None = None,
) -> Bools:  # fmt: skip
    """Writes them down, worst first. The result is true for each training utterance that fits."""
    utterances = prepared.utterances(run.exp, "train")
    texts = [utterance.text.split() for utterance in utterances]
    misfit = misfits(hmm, model, pronouncer, features, texts, suspicion)
    is_bad = (misfit > TOO_BAD) & (features.lengths > 0)
    worst = [(misfit[i], utterances[i]) for i in np.argsort(-misfit, kind="stable") if is_bad[i]]
    rows = (f"{u.id}\t{_place(u)}\t{value:.2f}\t{u.text}" for value, u in worst)
    write_lines(folder / MISFITS, ["id\twhere\tmisfit\ttext", *rows])
    if worst:
        shown = "".join(f"\n  {_place(u)}: {u.id}" for _, u in worst[:SHOWN])
        warn(f"{len(worst)} transcript(s) do not fit their audio, and are left out; worst:{shown}")
    return ~is_bad


def _listed(run: Run, system: str) -> set[str]:
    _, *rows = numbered_lines(run.exp.root / system / MISFITS)
    return {line.split("\t")[0] for _, line in rows}


def stop_if_many(run: Run, system: str) -> None:
    count, total = len(_listed(run, system)), len(prepared.utterance_ids(run.exp, "train"))
    if count > max(FEW, run.config.corpus.misfit_share * total):
        raise HybridError(
            f"{count} of {total} training transcripts do not fit their audio; "
            f"{run.exp.root / system / MISFITS} lists them. Have a spreadsheet's rows slipped? "
            "To train on the rest all the same, raise corpus.misfit_share in a config"
        )


def fitting_transcripts(run: Run, system: str) -> list[list[str] | None]:
    """Of the train set, with None for each that `system` listed."""
    stop_if_many(run, system)
    bad, utterances = _listed(run, system), prepared.utterances(run.exp, "train")
    return [None if u.id in bad else u.text.split() for u in utterances]
