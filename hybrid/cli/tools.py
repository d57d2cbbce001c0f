"""The commands that work outside an experiment."""

from argparse import Namespace

from hybrid.console import say
from hybrid.errors import HybridError


def adapt(arguments: Namespace) -> None:
    from hybrid.errors import needing_torch
    from hybrid.recipe.config import read_config
    from hybrid.recognizer import Recognizer

    if arguments.out.exists():
        raise HybridError(f"{arguments.out} exists already; remove it, or pick another --out")
    recognizer, config = (
        Recognizer(arguments.model, arguments.grammar),
        read_config(arguments.config),
    )
    with needing_torch("adapt"):
        from hybrid.adaptation import Adapter

    Adapter(recognizer, config.adapt, config.seed).learn(
        arguments.audio, arguments.channel, arguments.out
    )
    say(f"{arguments.out}: give it to transcribe --speaker")


def g2p(arguments: Namespace) -> None:
    from hybrid.lang.names import NamePronouncer

    pronounce = NamePronouncer(arguments.pronunciations)
    for word in " ".join(arguments.word).split():
        if not (variants := pronounce(word)):
            raise HybridError(f'"{word}" is not spelt in Spanish letters; write numerals as words')
        for phones in variants:
            print(word, *phones)
