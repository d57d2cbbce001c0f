"""The commands that take a corpus outside an experiment."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from hybrid.cli.flags import overrides
from hybrid.console import say, warn
from hybrid.recipe.config import corpus_config
from hybrid.validation.corpus import ReadCorpus, read_speech

if TYPE_CHECKING:
    from hybrid.model import Model


@contextmanager
def opened(arguments: Namespace, model: "Model | None" = None) -> Iterator[ReadCorpus]:
    """The audio that the commands of a `wav.scp` make lasts as long as the block."""
    options = corpus_config(arguments.corpus, arguments.config, overrides(arguments)).corpus
    with TemporaryDirectory() as work:
        yield read_speech(arguments.corpus, options, model, Path(work), arguments.run_commands)


def validate(arguments: Namespace) -> None:
    from hybrid.validation import summary

    with opened(arguments) as corpus:
        lines, problems = summary.validate(corpus), corpus.problems
    warnings = [f"warning: {message}" for message in problems.warnings]
    errors = [f"error: {message}" for message in problems.errors]
    count = f"{len(errors)} error(s), {len(warnings)} warning(s)"
    print(*warnings, *errors, *lines, count, sep="\n")
    sys.exit(1 if problems.errors else 0)


def align(arguments: Namespace) -> None:
    from hybrid.aligning.corpus import align_set
    from hybrid.aligning.files import write_alignments
    from hybrid.model import Model
    from hybrid.validation.words import check_pronunciations

    model, complete = Model(arguments.model), True
    with opened(arguments, model) as corpus:
        corpus.problems.raise_errors()
        check_pronunciations(corpus)
        for warning in corpus.problems.warnings:
            warn(warning)
        for name, utterances in corpus.sets.items():
            aligned = align_set(model, corpus, utterances)
            folder = arguments.out / name if len(corpus.sets) > 1 else arguments.out
            write_alignments(aligned, folder)
            found, lost = (sum(len(getattr(a, k)) for a in aligned) for k in ("words", "unaligned"))
            say(f"{folder}: {found} of {found + lost} words aligned")
            complete &= not lost
    sys.exit(0 if complete else 1)
