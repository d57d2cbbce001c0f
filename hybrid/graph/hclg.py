"""The decoding graph: min(det(H ∘ C ∘ min(det(L ∘ G)))), with self-loops added last.

An end-to-end model has no C, and its topology takes the place of H.
"""

import kaldifst
import numpy as np

from hybrid.arrays import Bools, Ints
from hybrid.errors import HybridError
from hybrid.graph.fst import EPSILON, Fst
from hybrid.graph.grammar import ngram_fst
from hybrid.graph.hmms import (
    add_self_loops,
    add_transition_costs,
    compose_hmms,
    expand_as_trees,
)
from hybrid.graph.lexicon import Pronouncer, lexicon_fst
from hybrid.graph.minimise import minimised
from hybrid.graph.openfst import OpenFst, from_kaldifst, to_kaldifst
from hybrid.graph.topology import Topology
from hybrid.hmm.model import Hmm
from hybrid.lang.acceptor import Label
from hybrid.lang.lexicon import Lexicon
from hybrid.lang.ngrams import Ngrams


def _optimised(graph: OpenFst) -> Fst:
    kaldifst.determinize_star(graph, use_log=True)
    return minimised(from_kaldifst(graph))


def _lg(lexicon: Fst, g: Fst) -> Fst:
    """Composition silently loses paths unless both sides are sorted."""
    left, right = to_kaldifst(lexicon), to_kaldifst(g)
    kaldifst.arcsort(left, "olabel")
    kaldifst.arcsort(right, "ilabel")
    composed = kaldifst.compose(left, right)
    if not composed.num_states:
        raise HybridError("no sentence of the language model can be said with the lexicon's words")
    return _optimised(composed)


def _triphones(labels: list[list[int]]) -> tuple[Bools, Ints]:
    """Which input labels of CLG stand for an HMM, and the triphones (labels, 3) of those that do.

    `labels` describes each as a phone, a left biphone or a triphone. The others disambiguate.
    """
    is_hmm = np.array([bool(label) and max(label) > 0 for label in labels])
    return is_hmm, np.array([(label * 3)[:3] if label else [0, 0, 0] for label in labels])


def _clg(hmm: Hmm, lexicon: Fst, symbols: list[int], g: Fst) -> tuple[Fst, Bools, Ints]:
    """With what `_triphones` says of its inputs."""
    clg, labels = kaldifst.compose_context(symbols, *hmm.tree.context, to_kaldifst(_lg(lexicon, g)))
    return from_kaldifst(clg), *_triphones(labels)


def _unit_graph(
    topology: Topology, lexicon: Lexicon, word_ids: dict[str, int], silent: list[int], g: Fst
) -> Fst:
    spellings, _ = lexicon_fst(topology.pronouncer(lexicon), word_ids, silent)
    return topology.graph(_lg(spellings, g))


def build_hclg(
    hmm: Hmm | Topology, pronouncer: Pronouncer, ngrams: Ngrams
) -> tuple[Fst, list[str]]:
    """A transducer from transition ids to words, and the words by their numbers."""
    words = ["<eps>", *sorted(pronouncer.lexicon.words)]
    word_ids = {word: number for number, word in enumerate(words) if number}
    g = ngram_fst(ngrams, word_ids, backoff_label=len(words))
    if isinstance(hmm, Topology):
        return _unit_graph(hmm, pronouncer.lexicon, word_ids, [len(words)], g), words
    lexicon, symbols = lexicon_fst(pronouncer, word_ids, [len(words)])
    hclg = _optimised(to_kaldifst(compose_hmms(*_clg(hmm, lexicon, symbols, g), hmm)))
    inputs = hclg.arcs["input"]
    inputs[inputs >= len(hmm.pdf_of)] = EPSILON
    return add_transition_costs(add_self_loops(hclg), hmm), words


def grammar_hclg(hmm: Hmm | Topology, pronouncer: Pronouncer, g: Fst, labels: list[Label]) -> Fst:
    """For what `acceptor_fst` gives. Labels that are not words are output too, but take no time.

    A user is waiting, so the last determinisation is left out, for a somewhat larger graph.
    """
    word_ids = {label: n for n, label in enumerate(labels) if n and isinstance(label, str)}
    silent = [n for n, label in enumerate(labels) if not isinstance(label, str)]
    if isinstance(hmm, Topology):
        return _unit_graph(hmm, pronouncer.lexicon, word_ids, silent, g)
    # One name for every stage, so that each is freed as soon as the next is made.
    graph = expand_as_trees(*_clg(hmm, *lexicon_fst(pronouncer, word_ids, silent), g), hmm)
    graph = add_self_loops(graph)
    return add_transition_costs(graph, hmm)
