"""Writing small corpora, and reading them back. Their audio files hold only their names."""

from pathlib import Path

from hybrid.corpus.layouts import read_corpus
from hybrid.errors import HybridError
from hybrid.problems import Problems
from hybrid.settings import Columns, CorpusOptions
from tests.support import write


def lay_out(folder, files, audio=""):
    for name, text in (files | {name: name for name in audio.split("|") if name}).items():
        write(folder / name, text)
    return folder


def read(path, command_output=None, **columns):
    """The sets and the problems, raised or not."""
    problems, options = Problems(), CorpusOptions(columns=Columns(**columns))
    try:
        return read_corpus(path, options, problems, command_output).sets, problems
    except HybridError as error:
        return {}, Problems(list(error.args), problems.warnings)


def clean(path, **columns):
    sets, problems = read(path, **columns)
    assert problems == Problems()
    return sets


def brief(utterances, root):
    return [
        (u.id, u.speaker, u.clip.file and Path(u.clip.file).relative_to(root).as_posix(), u.text)
        for u in utterances
    ]


def ids(sets):
    return {name: [utterance.id for utterance in part] for name, part in sets.items()}


def says(messages, *parts):
    """Whether there is one message for each part, in order."""
    assert len(messages) == len(parts), messages
    return all(part in message for part, message in zip(parts, messages, strict=True))
