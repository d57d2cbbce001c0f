"""`hybrid adapt`: learning a voice."""

from argparse import Namespace

from hybrid.console import say
from hybrid.errors import HybridError, needing_torch
from hybrid.recipe.config import read_config
from hybrid.recognizer import Recognizer


def adapt(arguments: Namespace) -> None:
    if arguments.out.exists():
        raise HybridError(f"{arguments.out} exists already; remove it, or pick another --out")
    recognizer = Recognizer(arguments.model, arguments.grammar)
    config = read_config(arguments.config)
    with needing_torch("adapt"):
        from hybrid.adaptation import Adapter

    adapter = Adapter(recognizer, config.adapt, config.seed)
    adapter.learn(arguments.audio, arguments.channel, arguments.out)
    say(f"{arguments.out}: give it to transcribe --speaker")
