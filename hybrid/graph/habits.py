"""How speakers say each word, and how often they pause after it (Chen et al., 2015)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from hybrid.arrays import Ints
from hybrid.graph.lexicon import Pronouncer
from hybrid.hmm.model import Hmm
from hybrid.hmm.phones import ALONE, END, POSITIONS, SILENCE
from hybrid.lang.lexicon import SILENCE_NAME, Lexicon

PRIOR_COUNT = 2
"""What the lexicon's own odds, and the pauses after words in general, are worth."""


def _spoken(hmm: Hmm, names: list[str], alignment: Ints) -> Iterator[tuple[tuple[str, ...], bool]]:
    """The phones of each word of an utterance, and whether a pause follows it."""
    marked = hmm.marked_phone_of[alignment[hmm.opens_phone[alignment]]]
    phones, positions = (part.tolist() for part in np.divmod(marked, POSITIONS))
    start = 0
    for end, position in enumerate(positions, 1):
        if position in (END, ALONE):
            if phones[start] != SILENCE:
                yield tuple(names[p] for p in phones[start:end]), phones[end : end + 1] == [SILENCE]
            start = end


def with_habits(
    pronouncer: Pronouncer, hmm: Hmm, utterances: Iterable[tuple[Sequence[str], Ints]]
) -> Pronouncer:
    """With the probabilities that the words and the alignments of `utterances` show."""
    lexicon, ways = pronouncer.lexicon, defaultdict[str, Counter[tuple[str, ...]]](Counter)
    pauses = Counter[str]()
    for text, alignment in utterances:
        words = [word for word in text if (SILENCE_NAME,) not in lexicon[word]]
        if len(spoken := list(_spoken(hmm, pronouncer.phones, alignment))) == len(words):
            for word, (said, is_paused) in zip(words, spoken, strict=True):
                ways[word][said] += 1
                pauses[word] += is_paused
    usual = (pauses.total() + 1) / (sum(counts.total() for counts in ways.values()) + 2)
    entries, after = dict(lexicon.words), {}
    for word in sorted(ways.keys() & entries.keys()):
        prior = PRIOR_COUNT / sum(lexicon[word].values())
        odds = {said: ways[word][said] + prior * p for said, p in lexicon[word].items()}
        entries[word] = {said: count / max(odds.values()) for said, count in odds.items()}
        after[word] = (pauses[word] + PRIOR_COUNT * usual) / (ways[word].total() + PRIOR_COUNT)
    return replace(pronouncer, lexicon=Lexicon(entries), pauses=after | {"": usual})
