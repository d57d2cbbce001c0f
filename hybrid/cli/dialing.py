"""The commands that dial."""

import json
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path

from hybrid.arrays import on_first_compile
from hybrid.cli.files import each_file
from hybrid.cli.live import from_microphone, from_pipe
from hybrid.console import say, warn
from hybrid.dialing.decision import Call, Candidate, Hearing, decide
from hybrid.dialing.dialer import Dialer
from hybrid.dialing.evaluation import Intent, read_intents, tally_line, worst_lines
from hybrid.errors import HybridError
from hybrid.parallel import map_with_progress

THRESHOLDS = 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99
WORST_CALLS = 10
CANDIDATES_SHOWN = 5
STANDARD_INPUT = Path("-")


def dialer_of(arguments: Namespace) -> Dialer:
    on_first_compile(lambda: say("compiling for this machine, just once; it takes some seconds"))
    options = ("model", "grammar", "pronunciations", "region", "allow", "threshold")
    given = {name: value for name in options if (value := getattr(arguments, name)) is not None}
    return Dialer(arguments.contacts, **given)


def _who(chosen: Call | Candidate) -> str:
    label = f" ({chosen.label})" if chosen.label else ""
    return f"{chosen.contact}{label}  {chosen.number}" if chosen.contact else f"{chosen.number}"


def _summary(call: Call) -> str:
    if call.status == "match":
        return f"{_who(call)}  {call.confidence:.2f}"
    if call.status == "ambiguous":
        more = len(call.alternatives) - CANDIDATES_SHOWN
        listed = " | ".join(map(_who, call.alternatives[:CANDIDATES_SHOWN]))
        return f"ambiguous: {listed}" + (f" | and {more} more" if more > 0 else "")
    return f'{call.status}: "{call.text}"' if call.text else call.status


def _check_source(arguments: Namespace) -> None:
    is_piped = STANDARD_INPUT in arguments.audio
    if arguments.mic == bool(arguments.audio) or (is_piped and len(arguments.audio) > 1):
        raise HybridError("give audio files, or - for standard input, or --mic")
    if arguments.rate and not is_piped:
        raise HybridError("--rate is for bare samples on standard input; a file tells its own")
    if arguments.channel and (arguments.mic or arguments.rate):
        raise HybridError("--channel needs audio with a header")


def dial(arguments: Namespace) -> None:
    _check_source(arguments)
    dialer = dialer_of(arguments)
    calls: Iterable[tuple[Path, Call]]
    if arguments.mic:
        calls = [(Path("microphone"), from_microphone(dialer, arguments.patience))]
    elif arguments.audio == [STANDARD_INPUT]:
        calls = ((STANDARD_INPUT, call) for call in from_pipe(dialer, arguments))
    else:
        calls = each_file(partial(dialer.dial, channel=arguments.channel), arguments.audio)
    for file, call in calls:
        if arguments.json:
            line = json.dumps({"file": str(file)} | asdict(call), ensure_ascii=False)
        else:
            line = f"{file}\t{_summary(call)}" if len(arguments.audio) > 1 else _summary(call)
        print(line, flush=True)


def evaluate(arguments: Namespace) -> None:
    intents, dialer = read_intents(arguments.calls), dialer_of(arguments)
    in_force = dialer.threshold

    def hear(intent: Intent) -> Hearing | None:
        try:
            return dialer.hear(intent.audio, channel=arguments.channel)
        except HybridError as error:
            warn(f"{error}; counted as no input")
            return None

    hearings = map_with_progress("dialing", hear, intents)
    print(f"{'threshold':<10}{'right':>13}  {'wrong':>13}  {'rejected':>13}  wrong of dialled")
    for threshold in sorted({*THRESHOLDS, in_force}):
        calls = [decide(hearing, dialer.calibration, threshold) for hearing in hearings]
        outcomes = [
            i.outcome(call, dialer.policy.region) for i, call in zip(intents, calls, strict=True)
        ]
        dialled = sum(call.number is not None for call in calls)
        print(tally_line(f"{threshold:.2f}" + " *" * (threshold == in_force), outcomes, dialled))
        if threshold == in_force:
            worst = list(worst_lines(list(zip(intents, calls, outcomes, strict=True)), WORST_CALLS))
    print("\n* in force. A call with no intended number is right when nothing is dialled.")
    if worst:
        print("\nThe worst calls:", *worst, sep="\n  ")
