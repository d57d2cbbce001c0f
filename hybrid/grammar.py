"""A model's graph for a JSGF grammar."""

import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from hybrid.errors import HybridError, did_you_mean
from hybrid.graph.fst import Fst
from hybrid.graph.grammar import acceptor_fst
from hybrid.graph.hclg import grammar_hclg
from hybrid.graph.lexicon import Pronouncer
from hybrid.lang.jsgf import read_jsgf
from hybrid.lang.lexicon import Lexicon, Pronunciations
from hybrid.lang.names import pronounce_name
from hybrid.lang.spelling import Speller
from hybrid.model import Model
from hybrid.settings import LangOptions

MOST_PHONES = 3_000_000
"""Of all words, each counted wherever it can be said. The graph grows in proportion."""


def _bare(word: str) -> str:
    """As typed on a keyboard that has no accents."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))


class _Vocabulary:
    """Gathers in `lexicon` the words of a grammar, as the model says them."""

    def __init__(self, model: Model) -> None:
        lexicon, self._model = model.lexicon, model
        self._known = lexicon.subset(filter(lexicon.is_speech, lexicon.words)).words
        self._speller, self.lexicon = Speller(self._known), Lexicon({})

    @cached_property
    def _by_bare(self) -> defaultdict[str, list[str]]:
        words = defaultdict(list)
        for word in self._known:
            words[_bare(word)].append(word)
        return words

    def _by_rule(self, word: str) -> Pronunciations:
        """With those of listed words too that lack only their accents, as `pinguino` does."""
        variants = self._model.sayable(pronounce_name(word))
        for listed in self._by_bare[word]:
            variants = variants | self._known[listed]
        return variants

    def _hint(self, word: str) -> str:
        if word.isdigit():
            return "; write numerals as words"
        if listed := self._by_bare[_bare(word)]:
            return f'; did you mean "{listed[0]}"?'
        return did_you_mean(word, self._known)

    def spell(self, token: str) -> list[str]:
        for word in (words := self._speller.words(token)):
            variants = self._known.get(word)
            if not variants and self._model.speaks_spanish:
                variants = self._by_rule(word)
            if not variants:
                raise HybridError(f'the model cannot pronounce "{word}"{self._hint(word)}')
            self.lexicon.words[word] = variants
        return words


def grammar_graph(model: Model, path: Path) -> tuple[Fst, list[str]]:
    """HCLG and its words. A Spanish model pronounces by rule those that its lexicon lacks."""
    vocabulary = _Vocabulary(model)
    g, labels = acceptor_fst(read_jsgf(path, spell=vocabulary.spell))
    words = list(map(str, labels))
    phones = [sum(map(len, vocabulary.lexicon[word])) for word in words]
    if sum(phones[label] for label in g.arcs["input"].tolist()) > MOST_PHONES:
        raise HybridError(
            f"{path}: the grammar is too large to compile: written out, it has over "
            f"{MOST_PHONES:,} phones; use its long lists in fewer places"
        )
    pronouncer = Pronouncer(vocabulary.lexicon, model.phones, LangOptions().silence_probability)
    return grammar_hclg(model.hmm, pronouncer, g, labels), words
