"""`hybrid g2p`: how Spanish words and names are said."""

from argparse import Namespace

from hybrid.errors import HybridError
from hybrid.lang.names import NamePronouncer


def g2p(arguments: Namespace) -> None:
    pronounce = NamePronouncer(arguments.pronunciations)
    for word in " ".join(arguments.word).split():
        if not (variants := pronounce(word)):
            raise HybridError(f'"{word}" is not spelt in Spanish letters; write numerals as words')
        for phones in variants:
            print(word, *phones)
