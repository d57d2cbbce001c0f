"""Searching otherwise than the recipe does: in another graph, or by another algorithm."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from hybrid.decoder import Decoder
from hybrid.errors import HybridError
from hybrid.graph.fst import Fst
from hybrid.model import Model, Tuning, member_folders
from hybrid.search.beam import Search, Weights
from hybrid.search.prefixes import Gains
from hybrid.search.transducer import (
    HYPOTHESES,
    LengthSynchronous,
    TimeSynchronous,
    TransducerSearch,
)
from hybrid.settings import Loss

if TYPE_CHECKING:
    from hybrid.grammar import Grammar

SearchKind = Literal["beam", "greedy", "length-synchronous"]
GRAMMAR_WEIGHTS, GRAMMAR_HYPOTHESES = Weights(lm_weight=16.0), 128
"""An end-to-end model doubts the units of new words, so their paths start far behind."""
SENTENCES_KEPT = 4096


class CustomDecoder(Decoder):
    """It changes nothing in its model, which others may share."""

    def __init__(
        self, model: str | Path, grammar: str | Path | None = None, speaker: Path | None = None
    ) -> None:
        super().__init__(model, speaker)
        self._kind: SearchKind = "beam"
        self._hypotheses: int | None = None
        self._gains: Gains | None = None
        self.grammar: Grammar | None = None
        if grammar:
            from hybrid.grammar import grammar_graph, read_grammar

            self.grammar = read_grammar(self.model, Path(grammar))
            self.rebuild_graphs(partial(grammar_graph, grammar=self.grammar))

    def rebuild_graphs(self, build: Callable[[Model], tuple[Fst, list[str]]]) -> None:
        """Its own, and that of the SAT model in front of a network on fMLLR features."""
        for decoder in [self, self.front] if self.model.front else [self]:
            decoder.use_graph(*build(decoder.model))

    @property
    def loss(self) -> Loss | None:
        """None for a GMM or a combination."""
        return None if member_folders(self.folder) else self.model.loss

    def choose_search(self, kind: SearchKind, hypotheses: int | None, has_language: bool) -> None:
        """`has_language` is true if a grammar or a language model was given."""
        if kind not in get_args(SearchKind):
            raise HybridError(f"the search must be one of {', '.join(get_args(SearchKind))}")
        if kind == "greedy":
            if self.loss not in ("ctc", "transducer"):
                raise HybridError(
                    f"{self.folder}: a greedy search is only for CTC and the transducer"
                )
            if has_language or hypotheses is not None:
                raise HybridError(
                    "a greedy search takes no --grammar, --lm, --rescore or --hypotheses"
                )
        elif (kind != "beam" or hypotheses is not None) and self.loss != "transducer":
            option = "--hypotheses" if kind == "beam" else f"a {kind} search"
            raise HybridError(f"{self.folder}: {option} is only for a transducer")
        if hypotheses is not None and hypotheses < 1:
            raise HybridError("a beam needs at least one hypothesis")
        self._kind, self._hypotheses = kind, hypotheses

    def fuse(self, neural_lm: Path) -> None:
        """In a transducer's search. The graph's n-gram guides it within a word, and the network
        then takes its place."""
        from hybrid.combination import own_ngrams
        from hybrid.lm.rescorer import Rescorer

        rescorer = Rescorer(self.words, own_ngrams(self.folder), [neural_lm])
        self._gains = lru_cache(SENTENCES_KEPT)(lambda words: rescorer.gains([list(words)]))

    @property
    def tuning(self) -> Tuning:
        if self.grammar and self.model.units:
            return replace(self.model.tuning, first_pass=GRAMMAR_WEIGHTS, first_search=None)
        return self.model.tuning

    def searches(self, lattice_beam: float) -> Callable[[], Search | TransducerSearch]:
        if not self.model.joint:
            return super().searches(lattice_beam)
        kind = LengthSynchronous if self._kind == "length-synchronous" else TimeSynchronous
        most = self._hypotheses or (GRAMMAR_HYPOTHESES if self.grammar else HYPOTHESES)
        return partial(kind, self.graph, self.model.joint, self._gains, most)
