"""Words as the smaller units that error rates are also counted in."""

from collections.abc import Iterable

from hybrid.lang.lexicon import GARBAGE_NAME, SILENCE_NAME, Lexicon


def characters(words: Iterable[str]) -> list[str]:
    """Code points, without the spaces between words, as `sclite -c -e utf-8` counts them."""
    return list("".join(words))


def phones(words: Iterable[str], lexicon: Lexicon) -> list[str]:
    """The likeliest pronunciation of each word, without silence.

    A tag or an unknown word is one unit, `<word>`, which only that same word matches. As the
    garbage phone, any two of them would match.
    """
    return [phone for word in words for phone in _phones_of(word, lexicon)]


def _phones_of(word: str, lexicon: Lexicon) -> list[str]:
    variants = lexicon[word]
    likeliest = max(variants, key=variants.__getitem__)
    return [f"<{word}>" if p == GARBAGE_NAME else p for p in likeliest if p != SILENCE_NAME]
