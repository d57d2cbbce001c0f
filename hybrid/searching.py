"""The ways to search that end-to-end models add."""

from functools import lru_cache
from pathlib import Path
from typing import Literal, get_args

from hybrid.combination import own_ngrams
from hybrid.decoder import Decoder
from hybrid.errors import HybridError
from hybrid.lm.rescorer import Rescorer
from hybrid.model import member_folders
from hybrid.search.prefixes import Gains

SearchKind = Literal["beam", "greedy", "length-synchronous"]
SENTENCES_KEPT = 4096


def check_search(
    decoder: Decoder, kind: SearchKind, hypotheses: int | None, has_language: bool
) -> None:
    """`has_language` is true if a grammar or a language model was given."""
    if kind not in get_args(SearchKind):
        raise HybridError(f"the search must be one of {', '.join(get_args(SearchKind))}")
    if kind == "beam" and hypotheses is None:
        return
    loss = None if member_folders(decoder.folder) else decoder.model.loss
    if kind != "greedy":
        if loss != "transducer":
            option = "--hypotheses" if kind == "beam" else f"a {kind} search"
            raise HybridError(f"{decoder.folder}: {option} is only for a transducer")
        if hypotheses is not None and hypotheses < 1:
            raise HybridError("a beam needs at least one hypothesis")
    elif loss not in ("ctc", "transducer"):
        raise HybridError(f"{decoder.folder}: a greedy search is only for CTC and the transducer")
    elif has_language or hypotheses is not None:
        raise HybridError("a greedy search takes no --grammar, --lm, --rescore or --hypotheses")


def neural_gains(decoder: Decoder, folder: Path) -> Gains:
    """The graph's n-gram guides the search within a word, and the network then takes its place."""
    rescorer = Rescorer(decoder.words, own_ngrams(decoder.folder), [folder])
    return lru_cache(SENTENCES_KEPT)(lambda words: rescorer.gains([list(words)]))
