"""Reading back what the `data` stage stored."""

from pathlib import Path

from hybrid.corpus.datadir import read_table
from hybrid.recipe.experiment import Experiment


def column(path: Path) -> list[str]:
    return [entry.value for entry in read_table(path).values()]


def utterance_ids(exp: Experiment, name: str) -> list[str]:
    return list(read_table(exp.root / "data" / name / "text"))


def transcripts(exp: Experiment, name: str) -> list[list[str]]:
    return [text.split() for text in column(exp.root / "data" / name / "text")]


def speakers(exp: Experiment, name: str) -> list[int]:
    """The speaker of each utterance, counted from 0."""
    numbers: dict[str, int] = {}
    names = column(exp.root / "data" / name / "utt2spk")
    return [numbers.setdefault(speaker, len(numbers)) for speaker in names]


def audio_files(exp: Experiment, name: str) -> list[str]:
    return column(exp.root / "data" / name / "wav.scp")
