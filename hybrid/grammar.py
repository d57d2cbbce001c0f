"""A model's graph for a JSGF grammar, a list of phrases, or another n-gram than its own."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hybrid import storage
from hybrid.accents import bare, composed
from hybrid.console import warn
from hybrid.errors import HybridError, did_you_mean, some
from hybrid.graph.fst import Fst
from hybrid.graph.grammar import acceptor_fst
from hybrid.graph.hclg import build_hclg, grammar_hclg
from hybrid.graph.lexicon import Pronouncer
from hybrid.hmm.phones import FIRST_SPEECH_PHONE
from hybrid.lang.acceptor import Acceptor
from hybrid.lang.jsgf import read_jsgf
from hybrid.lang.kneser_ney import estimate
from hybrid.lang.lexicon import Lexicon, Pronunciations
from hybrid.lang.names import pronounce_name
from hybrid.lang.ngrams import Ngrams
from hybrid.lang.spelling import Speller
from hybrid.lang.tokeniser import Tokeniser
from hybrid.lm.loading import load_ngrams
from hybrid.model import Model
from hybrid.settings import LangOptions
from hybrid.transcript import OTHER

MOST_PHONES = 3_000_000
"""Of all words, each counted wherever it can be said. The graph grows in proportion."""
OTHER_PHONE = 0.03
"""The probability of each phone in speech that is none of a list's words."""


class _Vocabulary:
    """Gathers in `lexicon` the words of a grammar, as the model says them."""

    def __init__(self, model: Model) -> None:
        lexicon, self._model = model.lexicon, model
        self._known = lexicon.subset(filter(lexicon.is_speech, lexicon.words)).words
        self._speller, self.lexicon = Speller(self._known), Lexicon({})

    @cached_property
    def _rule(self) -> Callable[[str], Pronunciations] | None:
        """How the model says a word that its lexicon lacks."""
        model = self._model
        if model.text_rules.by_rule == "letters":
            return Tokeniser(model.text_rules, model.lexicon, model.phones).pronounce
        return (lambda word: model.sayable(pronounce_name(word))) if model.speaks_spanish else None

    @cached_property
    def _by_bare(self) -> defaultdict[str, list[str]]:
        words = defaultdict(list)
        for word in self._known:
            words[bare(word)].append(word)
        return words

    def _by_rule(self, word: str) -> Pronunciations:
        """With those of listed words too that lack only their accents, as `pinguino` does."""
        if not self._rule:
            return {}
        variants = self._rule(word)
        for listed in self._by_bare[word]:
            variants = variants | self._known[listed]
        return variants

    def _hint(self, word: str) -> str:
        if word.isdigit():
            return "; write numerals as words"
        if listed := self._by_bare[bare(word)]:
            return f'; did you mean "{listed[0]}"?'
        return did_you_mean(word, self._known)

    def spell(self, token: str) -> list[str]:
        for word in (words := self._speller.words(token)):
            if not (variants := self._known.get(word) or self._by_rule(word)):
                raise HybridError(f'the model cannot pronounce "{word}"{self._hint(word)}')
            self.lexicon.words[word] = variants
        return words


@dataclass(frozen=True)
class Grammar:
    acceptor: Acceptor
    lexicon: Lexicon

    def is_closed(self, words: Iterable[str]) -> bool:
        """True if no word can follow these, which must begin a sentence."""
        state = 0
        for word in words:
            state, _ = self.acceptor.arcs[state][word]
        return not self.acceptor.arcs[state]


def read_grammar(model: Model, path: Path) -> Grammar:
    """A model of Spanish or of letters pronounces by rule the words that its lexicon lacks."""
    vocabulary = _Vocabulary(model)
    acceptor, lexicon = read_jsgf(path, spell=vocabulary.spell), vocabulary.lexicon
    phones = {word: sum(map(len, variants)) for word, variants in lexicon.words.items()}
    if sum(phones[str(word)] for leaving in acceptor.arcs for word in leaving) > MOST_PHONES:
        raise HybridError(
            f"{path}: the grammar is too large to compile: written out, it has over "
            f"{MOST_PHONES:,} phones; use its long lists in fewer places"
        )
    return Grammar(acceptor, lexicon)


def grammar_graph(model: Model, grammar: Grammar) -> tuple[Fst, list[str]]:
    """HCLG and its words."""
    g, labels = acceptor_fst(grammar.acceptor)
    pronouncer = Pronouncer(grammar.lexicon, model.phones, LangOptions().silence_probability)
    return grammar_hclg(model.topology, pronouncer, g, labels), list(map(str, labels))


def phrase_ngrams(model: Model, phrases: Iterable[str]) -> tuple[Ngrams, Lexicon]:
    """A bigram that favours the phrases but allows their words in any order, as Vosk's does.

    `[unk]` is any one phone, and so can stand in for any speech.
    """
    vocabulary = _Vocabulary(model)
    lexicon = vocabulary.lexicon

    def spell(token: str) -> list[str]:
        if token != OTHER:
            return vocabulary.spell(token)
        lexicon.words[OTHER] = {(p,): OTHER_PHONE for p in model.phones[FIRST_SPEECH_PHONE:]}
        return [OTHER] * 5

    sentences = [[word for token in phrase.split() for word in spell(token)] for phrase in phrases]
    if not lexicon.words:
        raise HybridError("the list of phrases has no words")
    return estimate(list(filter(None, sentences)), order=2), lexicon


def _pronouncer(model: Model, lexicon: Lexicon) -> Pronouncer:
    """With the pauses of the model's own graph, if it has one."""
    silence, pauses = (model.folder / name for name in ("lm/silence.json", "graph/pauses.json"))
    return Pronouncer(
        lexicon,
        model.phones,
        storage.load_json(silence) if silence.exists() else LangOptions().silence_probability,
        storage.load_json(pauses) if pauses.exists() else {},
    )


def spoken_ngrams(model: Model, path: Path) -> tuple[Ngrams, Lexicon]:
    """The n-grams in a file, spelt as the model spells, and the words that it can say."""
    if path.is_dir():
        raise HybridError(f"{path}: a graph needs an ARPA file; give a neural model to --rescore")
    ngrams, tokeniser = load_ngrams(path), Tokeniser(model.text_rules, model.lexicon, model.phones)
    spelt = {w: tokeniser.speller.word(composed(w)) for w in ngrams.words}
    ngrams = ngrams.renamed(spelt)
    words = [word for word in ngrams.words if tokeniser.is_spoken(word)]
    if not (lexicon := tokeniser.lexicon(words)).words:
        raise HybridError(f"{path}: the model can pronounce none of its words")
    if lost := [word for word in words if word not in lexicon.words]:
        warn(f"{path}: {len(lost)} word(s) cannot be pronounced, so are never heard: {some(lost)}")
    return ngrams, lexicon


def ngram_graph(model: Model, ngrams: Ngrams, lexicon: Lexicon) -> tuple[Fst, list[str]]:
    return build_hclg(model.topology, _pronouncer(model, lexicon), ngrams)
