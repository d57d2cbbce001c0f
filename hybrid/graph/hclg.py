"""The decoding graph: min(det(H ∘ C ∘ min(det(L ∘ G)))), with self-loops added last.

An end-to-end model has no C, and its topology takes the place of H.
"""

import kaldifst
import numpy as np

from hybrid.arrays import Bools, Ints
from hybrid.errors import HybridError
from hybrid.graph.fst import EPSILON, Fst, make_arcs
from hybrid.graph.grammar import ngram_fst
from hybrid.graph.hmms import (
    add_self_loops,
    add_transition_costs,
    expand_as_trees,
    expand_triphones,
)
from hybrid.graph.lexicon import Pronouncer, lexicon_fst
from hybrid.graph.openfst import OpenFst, from_kaldifst, to_kaldifst
from hybrid.graph.topology import Topology
from hybrid.hmm.model import Hmm
from hybrid.lang.acceptor import Label
from hybrid.lang.lexicon import Lexicon
from hybrid.lang.ngrams import Ngrams


def _compose_and_optimise(left: Fst, right: OpenFst) -> OpenFst:
    """Composition silently loses paths unless both sides are sorted."""
    sorted_left = to_kaldifst(left)
    kaldifst.arcsort(sorted_left, "olabel")
    kaldifst.arcsort(right, "ilabel")
    result = kaldifst.compose(sorted_left, right)
    if not result.num_states:
        raise HybridError("no sentence of the language model can be said with the lexicon's words")
    kaldifst.determinize_star(result, use_log=True)
    kaldifst.minimize_encoded(result)
    return result


def _triphones(labels: list[list[int]]) -> tuple[Bools, Ints]:
    """Which input labels of CLG stand for an HMM, and the triphones (labels, 3) of those that do.

    `labels` describes each as a phone, a left biphone or a triphone. The others disambiguate.
    """
    is_hmm = np.array([bool(label) and max(label) > 0 for label in labels])
    return is_hmm, np.array([(label * 3)[:3] if label else [0, 0, 0] for label in labels])


def _h_transducer(labels: list[list[int]], hmm: Hmm) -> Fst:
    """From transition ids to the input labels of CLG.

    Those that disambiguate pass through, as inputs beyond the transition ids.
    """
    is_hmm, triphones = _triphones(labels)
    hmms, symbols = np.flatnonzero(is_hmm), np.flatnonzero(~is_hmm)[1:]
    at_start = np.zeros_like(hmms)
    petals = Fst.from_arcs(0, np.zeros(1), at_start, make_arcs(EPSILON, hmms, 0, at_start))
    h = expand_triphones(petals, triphones[hmms], hmm)
    passing = make_arcs(len(hmm.pdf_of) + symbols, symbols, 0, np.zeros_like(symbols))
    sources = np.concatenate([h.sources, passing["target"]])
    return Fst.from_arcs(0, h.final, sources, np.concatenate([h.arcs, passing]))


def _clg(hmm: Hmm, lexicon: Fst, symbols: list[int], g: Fst) -> tuple[OpenFst, list[list[int]]]:
    lg = _compose_and_optimise(lexicon, to_kaldifst(g))
    return kaldifst.compose_context(symbols, *hmm.tree.context, lg)


def _unit_graph(
    topology: Topology, lexicon: Lexicon, word_ids: dict[str, int], silent: list[int], g: Fst
) -> Fst:
    spellings, _ = lexicon_fst(topology.pronouncer(lexicon), word_ids, silent)
    return topology.graph(from_kaldifst(_compose_and_optimise(spellings, to_kaldifst(g))))


def build_hclg(
    hmm: Hmm | Topology, pronouncer: Pronouncer, ngrams: Ngrams
) -> tuple[Fst, list[str]]:
    """A transducer from transition ids to words, and the words by their numbers."""
    words = ["<eps>", *sorted(pronouncer.lexicon.words)]
    word_ids = {word: number for number, word in enumerate(words) if number}
    g = ngram_fst(ngrams, word_ids, backoff_label=len(words))
    if isinstance(hmm, Topology):
        return _unit_graph(hmm, pronouncer.lexicon, word_ids, [len(words)], g), words
    clg, labels = _clg(hmm, *lexicon_fst(pronouncer, word_ids, [len(words)]), g)
    hclg = from_kaldifst(_compose_and_optimise(_h_transducer(labels, hmm), clg))
    inputs = hclg.arcs["input"]
    inputs[inputs >= len(hmm.pdf_of)] = EPSILON
    return add_transition_costs(add_self_loops(hclg), hmm), words


def grammar_hclg(hmm: Hmm | Topology, pronouncer: Pronouncer, g: Fst, labels: list[Label]) -> Fst:
    """For what `acceptor_fst` gives. Labels that are not words are output too, but take no time.

    A user is waiting, so H is put in directly: a third of the work, for a somewhat larger graph.
    """
    word_ids = {label: n for n, label in enumerate(labels) if n and isinstance(label, str)}
    silent = [n for n, label in enumerate(labels) if not isinstance(label, str)]
    if isinstance(hmm, Topology):
        return _unit_graph(hmm, pronouncer.lexicon, word_ids, silent, g)
    graph, contexts = _clg(hmm, *lexicon_fst(pronouncer, word_ids, silent), g)
    # One name for every stage, so that each is freed as soon as the next is made.
    graph = from_kaldifst(graph)
    graph = expand_as_trees(graph, *_triphones(contexts), hmm)
    graph = add_self_loops(graph)
    return add_transition_costs(graph, hmm)
