"""Finding and reading what lies beside a corpus's recordings: its lexicon and language model."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from hybrid.errors import HybridError, some
from hybrid.lang.arpa import read_arpa
from hybrid.lang.lexicon import Lexicon, read_lexicon
from hybrid.lang.ngrams import Ngrams
from hybrid.lang.tokeniser import TextRules, Tokeniser, language_code
from hybrid.settings import CorpusOptions

if TYPE_CHECKING:
    from hybrid.model import Model

_HOMES = "", "data/", "local/", "data/local/"
_DICT_FILES = "lexiconp.txt", "lexicon.txt"
_LEXICONS = (
    *(
        f"{home}{folder}{name}"
        for home in _HOMES
        for folder in ("", "dict/")
        for name in _DICT_FILES
    ),
    *("*lexicon*.txt", "*.dict", "*.dic"),
    *(f"{home}dict*/lexicon.txt" for home in _HOMES),
)
_MODELS = "lm.arpa*", *(f"{home}{folder}*.arpa*" for home in _HOMES for folder in ("", "lm/"))


def _find(folder: Path, patterns: tuple[str, ...], flag: str) -> Path | None:
    """The one file that the first pattern to match names."""
    for pattern in patterns:
        found = sorted(p for p in folder.glob(pattern) if p.is_file() and p.name[0] not in ".~")
        if len(found) > 1:
            names = some(str(path.relative_to(folder)) for path in found)
            raise HybridError(f"{folder}: pick one of {names} with {flag}")
        if found:
            return found[0]
    return None


def find_lexicon(folder: Path, options: CorpusOptions) -> Path | None:
    if not options.lexicon:
        return _find(folder, _LEXICONS, "--lexicon")
    path = folder / options.lexicon
    if path.is_dir():
        return _find(path, _DICT_FILES, "--lexicon") or path / "lexicon.txt"
    return path


def find_lm(folder: Path, options: CorpusOptions) -> Path | None:
    return folder / options.lm if options.lm else _find(folder, _MODELS, "--lm")


def make_tokeniser(path: Path | None, options: CorpusOptions, model: "Model | None") -> Tokeniser:
    """From the lexicon at `path`. For a `model`, that adds to the model's own."""
    lexicon = read_lexicon(path) if path else Lexicon({})
    if path and not lexicon.words:
        raise HybridError(f"{path}: the lexicon is empty; fill it or remove it")
    rules = TextRules(language_code(options.language), options.normalise)
    if model:
        if foreign := [phone for phone in lexicon.phones() if phone not in model.phones]:
            raise HybridError(f"{path}: the model lacks the phone(s) {some(foreign)}")
        own = model.text_rules
        rules = TextRules(
            rules.language or own.language, rules.normalise & own.normalise, own.by_rule
        )
        if not (own.by_rule or path or model.lexicon.words):
            raise HybridError(f"{model.folder}: it has no lexicon; give one with --lexicon")
        return Tokeniser(rules, Lexicon(model.lexicon.words | lexicon.words), model.phones)
    if rules.language == "es":
        rules = replace(rules, by_rule="spanish")
    elif not path:
        rules = replace(rules, by_rule="letters")
    return Tokeniser(rules, lexicon, lexicon.phones() if path else ())


def read_ngrams(path: Path, tokeniser: Tokeniser) -> Ngrams:
    """With its words spelt as in the lexicon."""
    ngrams = read_arpa(path)
    spelt = {word: tokeniser.speller.word(word) for word in ngrams.words}
    changed = {old: new for old, new in spelt.items() if old != new and new not in spelt}
    return ngrams.renamed(changed) if tokeniser.rules.normalise else ngrams
