"""Cutting a long recording, and its transcript, into pieces that can be aligned one by one.

The recording is decoded with a language model of its own transcript. Where several words in a row
agree, they are anchors (Moreno et al.), and cuts fall between anchors. So speech without text, and
text without speech, spoil only the piece that they lie in.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, pairwise
from typing import TYPE_CHECKING

import numpy as np

from hybrid.arrays import Floats, Ints, bounds_of
from hybrid.features.utterances import Utterances
from hybrid.graph.hclg import build_hclg
from hybrid.graph.lexicon import Pronouncer
from hybrid.hmm.model import Hmm
from hybrid.lang import kneser_ney
from hybrid.lang.lexicon import UNKNOWN
from hybrid.lang.tokeniser import Token, possible_words, usual_words
from hybrid.parallel import map_with_progress
from hybrid.report.wer import aligned_pairs
from hybrid.search.beam import Search, Weights
from hybrid.settings import BeamOptions

if TYPE_CHECKING:
    from hybrid.gmm.model import GmmModel
    from hybrid.nnet.model import NetworkModel

AGREEING_WORDS = 3
MARGIN = 40
"""Frames of a pause that a piece keeps on each side."""
PACE_RATIO, PACE_SLACK = 1.8, 100
"""Words between anchors may be this many times slower or faster than usual, and so many frames."""
WEIGHTS = Weights(lm_weight=10, word_penalty=-1)
BEAM = BeamOptions(beam=13, max_active=2000)

Place = tuple[int, int]
"""Before a word of those written, and before one of those heard."""


@dataclass(frozen=True)
class Piece:
    utterance: int
    frames: range
    tokens: Sequence[Token]
    doubtful: bool = False
    """True if the audio there seems to say much more, or much less, than the text."""


@dataclass(frozen=True)
class _Cut:
    token: int
    """The first after the cut."""
    left_end: int
    right_start: int
    pause: int = 0
    """All three in frames."""


def _agreements(written: list[str], heard: list[str]) -> Iterator[tuple[int, int, int]]:
    """Each run of anchors: its start among the words written and those heard, and its length."""
    i = j = 0
    for agree, group in groupby(aligned_pairs(written, heard), lambda pair: pair[0] == pair[1]):
        pairs = list(group)
        if agree and len(pairs) >= AGREEING_WORDS:
            yield i, j, len(pairs)
        i += sum(said is not None for said, _ in pairs)
        j += sum(found is not None for _, found in pairs)


def _divided(first: _Cut, last: _Cut, cuts: list[_Cut], longest: int) -> Iterator[_Cut]:
    """Halves at the longest pause, or thereabouts, until the pieces are short enough."""
    start, end = first.right_start, last.left_end
    cuts = [cut for cut in cuts if first.token < cut.token < last.token]
    if end - start > longest and cuts:
        best = max(
            cuts, key=lambda c: (c.pause + 2) ** 2 * min(c.left_end - start, end - c.left_end)
        )
        yield from _divided(first, best, cuts, longest)
        yield best
        yield from _divided(best, last, cuts, longest)


def _anchor_runs(written: list[str], heard: list[str], starts: Container[int]) -> list[list[Place]]:
    """Each run as the places where it may be cut: those where a token `starts`."""
    runs = (
        [(i + k, j + k) for k in range(length + 1) if i + k in starts]
        for i, j, length in _agreements(written, heard)
    )
    return [places for places in runs if len(places) > 1]


def _pace(runs: list[list[Place]], phones: Ints, speech: Ints) -> float:
    """Frames per phone among the anchors. Both arrays are running totals, by word."""
    frames = sum(speech[run[-1][1]] - speech[run[0][1]] for run in runs)
    return frames / max(1, sum(phones[run[-1][0]] - phones[run[0][0]] for run in runs))


@dataclass(frozen=True)
class Cutter:
    hmm: Hmm
    model: "GmmModel | NetworkModel"
    pronouncer: Pronouncer
    longest: int
    """In frames. A longer utterance is cut into pieces of half this, as far as anchors allow."""

    def _hear(self, frames: Floats, tokens: Sequence[Token]) -> tuple[list[str], Ints]:
        """Words, and their spans of frames."""
        lexicon = self.pronouncer.lexicon
        if not (known := set(filter(lexicon.is_speech, possible_words(tokens)))):
            return [], np.empty((0, 2), int)
        text = [word if word in known else UNKNOWN for word in usual_words(tokens)]
        pronouncer = replace(self.pronouncer, lexicon=lexicon.subset(known))
        graph, words = build_hclg(self.hmm, pronouncer, kneser_ney.estimate([text], 3, known))
        path = Search(graph, self.hmm.pdf_of).run(self.model.scores(frames), BEAM, WEIGHTS)
        spans = self.hmm.word_spans(path.alignment)[: len(path.words)]
        return [words[label] for label in path.words[: len(spans)]], spans

    def _cut(self, index: int, frames: Floats, tokens: Sequence[Token]) -> Iterator[Piece]:
        heard, spans = self._hear(frames, tokens)
        written = usual_words(tokens)
        starts = bounds_of([len(usual_words([token])) for token in tokens]).tolist()
        token_at = {word: token for token, word in enumerate(starts)}
        pauses = np.concatenate([[0], spans.ravel(), [len(frames)]]).reshape(-1, 2).tolist()

        def before(word: int, heard_word: int) -> _Cut:
            start, end = pauses[heard_word]
            margin = min(MARGIN, (end - start) // 2)
            return _Cut(token_at[word], start + margin, end - margin, end - start)

        runs = _anchor_runs(written, heard, token_at)
        phones = bounds_of([len(self.pronouncer.likeliest(word)) for word in written])
        speech = bounds_of(np.diff(spans).ravel())
        pace = _pace(runs, phones, speech)

        def is_doubtful(start: Place, stop: Place) -> bool:
            expected = pace * (phones[stop[0]] - phones[start[0]])
            spoken = speech[stop[1]] - speech[start[1]]
            elapsed = pauses[stop[1]][1] - pauses[start[1]][0]
            return bool(
                max(spoken - PACE_RATIO * expected, expected - PACE_RATIO * elapsed) > PACE_SLACK
            )

        edges, doubtful = [_Cut(0, 0, 0)], set()
        for left, right in pairwise([[(0, 0)], *runs, [(len(written), len(heard))]]):
            if is_doubtful(left[-1], right[0]):
                edges += [before(*left[-1])] if len(left) > 1 else []
                doubtful.add(edges[-1])
                edges += [before(*right[0])] if len(right) > 1 else []
        edges.append(_Cut(len(tokens), len(frames), len(frames)))
        cuts = [before(*place) for run in runs for place in run[1:-1]]
        for first, last in pairwise(edges):
            for a, b in pairwise([first, *_divided(first, last, cuts, self.longest // 2), last]):
                if text := tokens[a.token : b.token]:
                    yield Piece(index, range(a.right_start, b.left_end), text, a in doubtful)

    def pieces(self, features: Utterances, texts: Sequence[Sequence[Token]]) -> list[Piece]:
        """Each token is in one piece. A short utterance is a piece as it is."""
        is_long = np.diff(features.bounds) > self.longest
        heard = self.model.prepare(features) if is_long.any() else features

        def cut(index: int) -> list[Piece]:
            if is_long[index] and texts[index]:
                return list(self._cut(index, heard[index], texts[index]))
            return [Piece(index, range(len(features[index])), texts[index])]

        return list(chain(*map_with_progress("cutting", cut, range(len(features)))))


def features_of(pieces: Sequence[Piece], features: Utterances) -> Utterances:
    frames = [features[piece.utterance][piece.frames.start : piece.frames.stop] for piece in pieces]
    speakers = features.speakers[[piece.utterance for piece in pieces]]
    return Utterances.join(frames, np.unique(speakers, return_inverse=True)[1].tolist())
