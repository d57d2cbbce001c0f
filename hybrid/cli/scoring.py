"""The `score` command."""

from argparse import Namespace

from hybrid.console import warn
from hybrid.errors import HybridError, some


def score(arguments: Namespace) -> None:
    from hybrid.corpus.datadir import read_table
    from hybrid.report.wer import Errors

    reference, hypothesis = (
        {key: e.text.lower().split() for key, e in read_table(path).items()}
        for path in (arguments.reference, arguments.hypothesis)
    )
    if not any(reference.values()):
        raise HybridError(f"{arguments.reference}: there are no words to score against")
    if extra := [key for key in hypothesis if key not in reference]:
        raise HybridError(f"{arguments.hypothesis}: the reference has no line for {some(extra)}")
    if missing := [key for key in reference if key not in hypothesis]:
        warn(f"scored as deletions, for want of a hypothesis: {some(missing)}")
    result = Errors.between(
        list(reference.values()), [hypothesis.get(key, []) for key in reference]
    )
    for name, rate in (("WER", result), ("SER", result.by_sentence())):
        print(f"{name} {rate.percent:.2f}% ({rate.errors.sum()} of {rate.words.sum()})")
