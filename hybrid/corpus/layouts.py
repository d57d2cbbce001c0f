"""Telling a corpus's layout, and reading it."""

from dataclasses import dataclass, replace
from pathlib import Path

from hybrid.corpus.datadir import find_data_dirs, read_data_dirs
from hybrid.corpus.sets import name_sets
from hybrid.corpus.utterance import Sets, Utterance, in_order
from hybrid.errors import HybridError
from hybrid.problems import Problems
from hybrid.settings import CorpusOptions


@dataclass(frozen=True)
class Corpus:
    layout: str
    """Its name, for people."""
    folder: Path
    """Where a lexicon and the like are looked for."""
    sets: Sets


def _completed(utterance: Utterance, channel: int | None) -> Utterance:
    if channel and not utterance.clip.channel:
        utterance = replace(utterance, clip=replace(utterance.clip, channel=channel))
    return utterance if utterance.speaker else replace(utterance, speaker=utterance.recording)


def read_corpus(
    path: Path, options: CorpusOptions, problems: Problems, command_output: Path | None = None
) -> Corpus:
    """The transcripts as typed, in the sets that the corpus itself has. No audio is opened.

    The commands of a `wav.scp` are run only if there is a folder for their `command_output`.
    """
    if not (folders := find_data_dirs(path)):
        raise HybridError(f"{path}: found no corpus")
    sets = read_data_dirs(folders, path, problems, command_output)
    if not any(sets.values()):
        raise HybridError(*problems.errors)
    sets = {
        name: in_order([_completed(u, options.channel) for u in utterances])
        for name, utterances in name_sets(sets, path, problems).items()
    }
    return Corpus("Kaldi data directories", path, sets)
