"""`hybrid lm`: training, pruning, interpolating and measuring language models."""

import math
import os
import re
import shutil
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hybrid.console import say, warn
from hybrid.errors import HybridError, needing_torch

if TYPE_CHECKING:
    from hybrid.arrays import Floats
    from hybrid.lang.language_model import LanguageModel
    from hybrid.lang.lexicon import Lexicon
    from hybrid.lang.ngrams import Ngrams
    from hybrid.lang.tokeniser import Tokeniser
    from hybrid.lm.mixing import Scored
    from hybrid.lm.text import Text

_ARPA_NAME = re.compile(r"\.(arpa|lm)(\.gz|\.bz2|\.xz)?$")


def _within(kind: type[float], least: float, most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= kind(text) <= most:
            raise ArgumentTypeError(f"expected a number from {least:g} to {most:g}, not {text}")
        return kind(text)

    return number


def add_commands(parser: ArgumentParser, jobs: ArgumentParser) -> None:
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, summary: str, *shared: ArgumentParser) -> ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary, parents=shared)
        added.set_defaults(function=name)
        return added

    reading, learning, writing = (ArgumentParser(add_help=False) for _ in range(3))
    add = reading.add_argument
    add("--layout", choices=["lines", "prose", "kaldi"], help="of the text (default: as it looks)")
    add("--language", default="", metavar="CODE", help="such as es or en: reads numerals")
    add("--no-normalise", dest="normalise", action="store_false", help="take the text as typed")
    add = learning.add_argument
    add("text", type=Path, nargs="+", help="a sentence a line, prose, or Kaldi's text")
    add("--vocabulary", type=Path, metavar="FILE", help="a word list or lexicon; others are <unk>")
    writing.add_argument("--out", type=Path, required=True, metavar="FILE", help="lm.arpa[.gz]")
    weights = "one for each model"

    add = command("train", "estimate an n-gram model", learning, reading, writing).add_argument
    add("--order", type=_within(int, 1, 32), default=3, metavar="N", help="default: 3")

    pruning = command("prune", "drop the n-grams that matter least", writing)
    pruning.add_argument("model", type=Path, help="an ARPA file")
    add = pruning.add_mutually_exclusive_group(required=True).add_argument
    add("--threshold", type=_within(float, 0, 1), metavar="T", help="such as 1e-7; more is smaller")
    add("--size", type=int, metavar="N", help="the n-grams to keep, of all orders")

    mixing = command("interpolate", "merge n-gram models into one", reading, writing)
    mixing.add_argument("model", type=Path, nargs="+", help="ARPA files")
    add = mixing.add_mutually_exclusive_group(required=True).add_argument
    add("--weights", type=float, nargs="+", metavar="W", help=weights)
    add("--text", type=Path, nargs="+", metavar="FILE", help="held-out text, to fit the weights on")

    add = command("perplexity", "measure models, and their mixture", reading).add_argument
    add("model", type=Path, nargs="+", help="an ARPA file, or the folder of a neural model")
    add("--text", type=Path, nargs="+", required=True, metavar="FILE")
    add("--weights", type=float, nargs="+", metavar="W", help=f"{weights} (default: the best)")

    add = command("neural", "train a small LSTM", learning, reading, jobs).add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    add("--epochs", type=_within(float, 1e-3, 1e3), default=2, metavar="N", help="default: 2")
    add("--width", type=_within(int, 8, 2048), default=128, metavar="N", help="default: 128")


def _check_out(arguments: Namespace, *inputs: Path | None) -> None:
    """Before the work, which may be long. Only another ARPA file is ever replaced."""
    out = arguments.out
    if out.exists() and any(out.samefile(path) for path in inputs if path):
        raise HybridError(f"--out {out} is also an input; pick another name")
    if arguments.function == "neural":
        if out.exists() or out.is_symlink():
            raise HybridError(f"--out {out} exists; name a new folder")
    elif out.exists() and not (out.is_file() and _ARPA_NAME.search(out.name)):
        raise HybridError(
            f"--out {out} exists, and is not named as an ARPA file; pick another name"
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(out.parent, os.W_OK):
        raise HybridError(f"{out.parent}: this folder cannot be written to")


def _write(ngrams: "Ngrams", out: Path) -> None:
    from hybrid.lang.arpa import write_arpa

    write_arpa(out, ngrams)
    say(f"{out}: " + ", ".join(f"{size:,} {n}-grams" for n, size in enumerate(ngrams.sizes, 1)))


def _tokeniser(arguments: Namespace, listed: "Lexicon") -> "Tokeniser":
    from hybrid.lang.tokeniser import language_code
    from hybrid.lm.vocabulary import tokeniser_for

    return tokeniser_for(listed, language_code(arguments.language), arguments.normalise)


def _training_text(arguments: Namespace) -> "Text":
    from hybrid.lang.lexicon import UNKNOWN
    from hybrid.lm.text import read_texts
    from hybrid.lm.vocabulary import as_lexicon, read_vocabulary

    path = arguments.vocabulary
    _check_out(arguments, path, *arguments.text)
    tokeniser = _tokeniser(arguments, read_vocabulary(path) if path else as_lexicon([]))
    text = read_texts(arguments.text, tokeniser, arguments.layout, closed=bool(path))
    unknown = int((text.numbers == text.words.index(UNKNOWN)).sum())
    if path and unknown == text.size:
        raise HybridError(f"{path}: it lists no word of the text")
    if path:
        say(f"{unknown:,} words ({unknown / text.size:.1%}) are not in {path}, so are {UNKNOWN}")
    elif arguments.normalise and not arguments.language and any(map(str.isdecimal, text.words)):
        warn("numerals stay as digits; give --language to have them in words")
    return text


def _scored(arguments: Namespace, models: Sequence["LanguageModel"]) -> tuple["Text", "Scored"]:
    from hybrid.lm.mixing import Scored
    from hybrid.lm.text import read_texts
    from hybrid.lm.vocabulary import as_lexicon

    tokeniser = _tokeniser(arguments, as_lexicon(word for m in models for word in m.words))
    text = read_texts(arguments.text, tokeniser, arguments.layout)
    scored = Scored.of(models, text.sentences(), any_case=arguments.normalise)
    if (~scored.known.any(axis=0)).sum() == text.size:
        raise HybridError(f"{arguments.text[0]}: none of its words is in a model's vocabulary")
    return text, scored


def _given_weights(arguments: Namespace) -> "Floats | None":
    import numpy as np

    if not (weights := arguments.weights):
        return None
    if len(weights) != len(arguments.model) or min(weights) <= 0 or not math.isfinite(sum(weights)):
        raise HybridError(f"--weights needs {len(arguments.model)} number(s) above 0, one a model")
    return np.array(weights) / sum(weights)


def _listed(weights: "Floats") -> str:
    return " ".join(f"{weight:.3g}" for weight in weights)


def train(arguments: Namespace) -> None:
    from hybrid.lang import kneser_ney

    text = _training_text(arguments)
    _write(kneser_ney.from_numbers(text.words, text.numbers, arguments.order), arguments.out)


def prune(arguments: Namespace) -> None:
    from hybrid.lang.arpa import read_arpa
    from hybrid.lm.pruning import by_threshold, to_size

    _check_out(arguments, arguments.model)
    ngrams, size = read_arpa(arguments.model), arguments.size
    pruned = by_threshold(ngrams, arguments.threshold) if size is None else to_size(ngrams, size)
    _write(pruned, arguments.out)


def interpolate(arguments: Namespace) -> None:
    from hybrid.lang.arpa import read_arpa
    from hybrid.lm.mixing import fitted_weights, interpolated
    from hybrid.lm.vocabulary import as_lexicon
    from hybrid.validation.resources import read_ngrams

    _check_out(arguments, *arguments.model, *arguments.text or ())
    weights, first = _given_weights(arguments), read_arpa(arguments.model[0])
    tokeniser = _tokeniser(arguments, as_lexicon(first.words))
    models = [first, *(read_ngrams(path, tokeniser) for path in arguments.model[1:])]
    if weights is None:
        weights = fitted_weights(_scored(arguments, models)[1].known_to_any())
        say(f"fitted weights: {_listed(weights)}")
    _write(interpolated(models, weights), arguments.out)


def perplexity(arguments: Namespace) -> None:
    from hybrid.lm import mixing
    from hybrid.lm.loading import load_language_model

    weights = _given_weights(arguments)
    text, scored = _scored(arguments, list(map(load_language_model, arguments.model)))
    scores, lacking = scored.known_to_all(), (~scored.known).sum(axis=1)
    for path, own, count in zip(arguments.model, scores, lacking, strict=True):
        outside = f"{count:,} words ({count / text.size:.1%}) are out of its vocabulary"
        print(f"{path}: perplexity {mixing.perplexity(own):.2f}; {outside}")
    if len(scores) > 1:
        how = "" if weights is not None else ", fitted on this text"
        weights = mixing.fitted_weights(scores) if weights is None else weights
        together = mixing.perplexity(mixing.mixed(scores, weights))
        print(f"mixture: perplexity {together:.2f}; weights {_listed(weights)}{how}")
    skipped = len(text.numbers) - scores.shape[1]
    counted = f"{text.size - skipped:,} words and {len(text.numbers) - text.size:,} sentence ends"
    print(f"Over {counted}. Counted only as history: {skipped:,} words that a model lacks.")


def neural(arguments: Namespace) -> None:
    from hybrid import storage

    with needing_torch("lm neural"):
        from hybrid.lm.network import LanguageTrainer

    trainer = LanguageTrainer(_training_text(arguments), arguments.width, arguments.epochs)
    for epoch, seen in enumerate(trainer.train(), 1):
        say(f"epoch {epoch}: training perplexity {seen:.1f}")
    with storage.replacing(arguments.out) as draft:
        draft.mkdir()
        try:
            trainer.save(draft)
        except BaseException:
            shutil.rmtree(draft)
            raise
    say(f"{arguments.out}: {len(trainer.text.words):,} words")
