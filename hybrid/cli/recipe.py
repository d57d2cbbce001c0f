"""The commands that run the recipe."""

import os
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from hybrid.cli.flags import overrides
from hybrid.console import say
from hybrid.errors import HybridError
from hybrid.recipe.config import FLAGS, Source, read_source
from hybrid.recipe.stages import DATA, Run, open_run, recorded_corpus, recorded_sources

_IN_TEAM = "TORCHELASTIC_RUN_ID" in os.environ and os.environ.get("WORLD_SIZE", "1") != "1"


def _open(arguments: Namespace, first_stage: str | None) -> Run:
    """A later stage keeps the experiment's corpus and config, unless others are given.

    `path.sh` names a default corpus.
    """
    recorded = recorded_corpus(arguments.exp)
    carrying_on = first_stage not in (None, DATA.name)
    default = os.environ.get("HYBRID_CORPUS")
    corpus = arguments.corpus or (recorded if carrying_on else default) or recorded or default
    if not corpus:
        raise HybridError("name a corpus with --corpus")
    given = [read_source(path) for path in arguments.config]
    if carrying_on and not given:
        given = recorded_sources(arguments.exp)
    if (flags := Source(FLAGS, overrides(arguments))).table:
        given = [*(source for source in given if source != flags), flags]
    opened = open_run(Path(corpus), given, arguments.exp, arguments.init, arguments.run_commands)
    return replace(opened, scheduler=arguments.scheduler)


def _as_team(command: Callable[[Namespace], None]) -> Callable[[Namespace], None]:
    """Under torchrun the first process runs the command, and the others help it with networks."""

    def run_or_help(arguments: Namespace) -> None:
        from hybrid.nnet.team import joined

        with joined(arguments.exp) as is_first:
            if is_first:
                command(arguments)

    return run_or_help if _IN_TEAM else command


@_as_team
def run(arguments: Namespace) -> None:
    opened = _open(arguments, arguments.stage)
    chosen = opened.stages(arguments.stage, arguments.stop_stage)
    with opened.exp.locked():
        for each in chosen:
            opened.execute(each)
        _report(opened)


def stages(arguments: Namespace) -> None:
    for each in _open(arguments, arguments.stage).stages(arguments.stage, arguments.stop_stage):
        print(each.command)


@_as_team
def stage(arguments: Namespace) -> None:
    opened = _open(arguments, arguments.name)
    opened.execute(opened.stage_named(arguments.name))


def _report(opened: Run) -> None:
    from hybrid.recipe.report import write_report
    from hybrid.recipe.results import results_table, write_results

    print("", *results_table(opened), sep="\n")
    write_results(opened)
    if path := write_report(opened):
        say(f"\nThe report is in {path}")


def results(arguments: Namespace) -> None:
    if not _IN_TEAM or os.environ["RANK"] == "0":
        opened = _open(arguments, "results")
        with opened.exp.locked():
            _report(opened)
