"""The dialer's graph: the grammar of calls, with the contacts and the numbers filled in."""

from collections.abc import Callable
from math import log
from pathlib import Path

from hybrid.dialing.cache import cached_grammar, cached_graph
from hybrid.dialing.contacts import Kind
from hybrid.dialing.directory import Directory
from hybrid.errors import HybridError, some
from hybrid.graph.fst import Fst
from hybrid.graph.grammar import acceptor_fst
from hybrid.graph.lexicon import Pronouncer
from hybrid.lang.acceptor import Acceptor, Label, Slot, Tag
from hybrid.lang.lexicon import Lexicon, Pronunciations
from hybrid.lang.numerals import TENS
from hybrid.lang.spelling import Speller, unaccented
from hybrid.model import Model

CALLS, NUMBERS = (Path(__file__).with_name(f"{name}.jsgf") for name in ("calls", "numbers"))
CONTACT, NUMBER, END = Slot("contacto"), Slot("número"), Slot("")
"""In the graph's output, a slot's words stand between that slot and END."""
TAGS: dict[Label, Kind] = {Tag("cell"): "cell", Tag("work"): "work", Tag("home"): "home"}
PARTIAL_NAME = 0.3
"""How often a part of a name is said, beside the whole."""
PAUSE_PROBABILITY = 0.4


def _names(directory: Directory) -> Acceptor:
    """A tree of words. The cost of a name waits at its end, until the graph is determinised."""
    weights = {words: 1 if form.whole else PARTIAL_NAME for words, form in directory.forms.items()}
    tree, total = Acceptor([{}], {}), sum(weights.values())
    for words, weight in weights.items():
        state = 0
        for word in words:
            state, _ = tree.arcs[state].setdefault(word, (len(tree.arcs), 0))
            if state == len(tree.arcs):
                tree.arcs.append({})
        tree.final[state] = log(total / weight)
    return tree


def _filled(grammar: Acceptor, fillers: dict[Slot, Acceptor]) -> Acceptor:
    """Each slot leads through a copy of its filler. Copies that end in the same state are one."""
    arcs = [dict(leaving) for leaving in grammar.arcs]
    copies: dict[tuple[Slot, int], int] = {}
    for leaving in arcs[:]:
        for label, (after, cost) in list(leaving.items()):
            if not isinstance(label, Slot):
                continue
            slot = NUMBER if label.name == unaccented(NUMBER.name) else label
            if (slot, after) not in copies:
                first = copies[slot, after] = len(arcs)
                filler = fillers[slot]
                arcs += [{w: (first + t, c) for w, (t, c) in a.items()} for a in filler.arcs]
                for state, ending in filler.final.items():
                    arcs[first + state][END] = after, ending
            del leaving[label]
            leaving[slot] = copies[slot, after], cost
    return Acceptor(arcs, grammar.final)


def _read(grammar: Path, pronounce: Callable[[str], Pronunciations]) -> Acceptor:
    from hybrid.lang.jsgf import read_jsgf

    speller = Speller([])

    def spell(token: str) -> list[str]:
        words = speller.words(token)
        if unsayable := [word for word in words if not pronounce(word)]:
            raise HybridError(f'cannot pronounce "{unsayable[0]}"; write it in Spanish letters')
        return words

    slots = CONTACT.name, NUMBER.name, unaccented(NUMBER.name)
    acceptor = read_jsgf(grammar, slots, spell, tags=True)
    labels = {label for leaving in acceptor.arcs for label in leaving}
    if unknown := sorted(f"{{{t.text}}}" for t in labels - TAGS.keys() if isinstance(t, Tag)):
        raise HybridError(
            f"{grammar}: tags are {{cell}}, {{work}} or {{home}}, not {some(unknown)}"
        )
    if not any(isinstance(label, Slot) for label in labels):
        raise HybridError(f"{grammar}: nothing can be dialled, as it has no <contacto> or <número>")
    if _asks_twice(acceptor):
        raise HybridError(f"{grammar}: a sentence may hold <contacto> or <número> only once")
    return acceptor


def _asks_twice(grammar: Acceptor) -> bool:
    arcs = [(label, to) for leaving in grammar.arcs for label, (to, _) in leaving.items()]
    waiting, later = [to for label, to in arcs if isinstance(label, Slot)], set()
    while waiting:
        if (state := waiting.pop()) not in later:
            later.add(state)
            waiting += (to for to, _ in grammar.arcs[state].values())
    return any(isinstance(label, Slot) for state in later for label in grammar.arcs[state])


def _read_numbers() -> Acceptor:
    from hybrid.lang.jsgf import read_jsgf

    return read_jsgf(NUMBERS)


def _words_of(grammar: Acceptor) -> set[str]:
    return {label for leaving in grammar.arcs for label in leaving if isinstance(label, str)}


def _frame(grammar: Path, pronounce: Callable[[str], Pronunciations]) -> Acceptor:
    """Ours is compiled only once. If a model cannot say a word of it, reading it tells where."""
    if grammar == CALLS:
        frame = cached_grammar(CALLS, lambda: _read(CALLS, pronounce))
        if all(map(pronounce, _words_of(frame))):
            return frame
    return _read(grammar, pronounce)


def dialing_graph(
    model: Model, grammar: Path, directory: Directory, pronounce: Callable[[str], Pronunciations]
) -> tuple[Fst, list[Label], set[str]]:
    """With its labels, and the unaccented words that can be said outside a name."""
    frame, numbers = _frame(grammar, pronounce), cached_grammar(NUMBERS, _read_numbers)
    own = set(map(unaccented, _words_of(frame) | _words_of(numbers)))
    g, labels = acceptor_fst(_filled(frame, {CONTACT: _names(directory), NUMBER: numbers}))
    if not directory.forms and NUMBER not in labels:
        raise HybridError(f"{grammar}: it asks only for contacts, and none were given")
    lexicon = Lexicon({word: pronounce(word) for word in labels[1:] if isinstance(word, str)})
    for tens in lexicon.words.keys() & set(TENS):  # "treinta y dos" runs into "treintidós"
        lexicon.words[tens] = lexicon[tens] | {said[:-1]: 0.3 for said in lexicon[tens]}
    pronouncer = Pronouncer(lexicon, model.phones, PAUSE_PROBABILITY)
    arrays = (part.tobytes() for part in (g.arcs, g.first_arc, g.final))
    inputs = repr((labels, pronouncer)).encode(), *arrays, (model.folder / "hmm.npz").read_bytes()

    def build() -> Fst:
        from hybrid.graph.hclg import grammar_hclg  # slow to load

        return grammar_hclg(model.hmm, pronouncer, g, labels)

    return cached_graph(b"".join(inputs), build), labels, own
