"""Word and phone times for the utterances of a corpus, however long."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, groupby

import numpy as np

from hybrid.alignment import AlignedWord, align
from hybrid.arrays import Floats
from hybrid.console import warn
from hybrid.corpus.utterance import Utterance
from hybrid.errors import excerpt
from hybrid.features.spectral import FRAME_SECONDS
from hybrid.features.utterances import Utterances
from hybrid.gmm.model import GmmModel
from hybrid.gmm.suspicion import suspicion
from hybrid.graph.lexicon import Pronouncer
from hybrid.lang.tokeniser import usual_words
from hybrid.model import Model
from hybrid.search.align import Aligner
from hybrid.search.misfit import TOO_BAD, misfits
from hybrid.segmentation import Cutter, Piece, features_of
from hybrid.settings import LangOptions
from hybrid.speech import extract
from hybrid.validation.corpus import ReadCorpus

BATCH_SECONDS = 3600
ALL_CHECKED_FRAMES = 60_000


@dataclass(frozen=True)
class Aligned:
    """Times count from the start of the recording."""

    utterance: Utterance
    end: float
    words: list[AlignedWord] = field(default_factory=list)
    unaligned: list[str] = field(default_factory=list)
    """The words that were not found in the audio."""


def _seconds(corpus: ReadCorpus, utterance: Utterance) -> float:
    return sound.seconds if (sound := corpus.sounds.get(utterance.clip)) else 0


def _batches(corpus: ReadCorpus, utterances: list[Utterance]) -> Iterator[list[Utterance]]:
    """So that memory does not grow with the corpus."""
    elapsed = accumulate(_seconds(corpus, utterance) for utterance in utterances)
    for _, batch in groupby(zip(elapsed, utterances, strict=True), lambda p: p[0] // BATCH_SECONDS):
        yield [utterance for _, utterance in batch]


def _misfits(
    model: Model, pronouncer: Pronouncer, features: Utterances, pieces: list[Piece]
) -> Floats:
    """Free phones need every Gaussian at every frame, so of much speech only suspects get them."""
    hmm, acoustic, texts = model.hmm, model.acoustic, [piece.tokens for piece in pieces]
    heard, doubts = acoustic.prepare(features), None
    if isinstance(acoustic, GmmModel) and len(heard.frames) > ALL_CHECKED_FRAMES:
        alignment = Aligner(texts, heard.shards(), pronouncer, hmm).align(hmm, acoustic, heard)
        doubts = suspicion(hmm, acoustic, heard, alignment)
        doubts[[piece.doubtful for piece in pieces]] = np.inf
    return misfits(hmm, acoustic, pronouncer, heard, texts, doubts)


def _align_batch(model: Model, corpus: ReadCorpus, utterances: list[Utterance]) -> list[Aligned]:
    lexicon = corpus.tokeniser.lexicon(corpus.words_in(utterances))
    pronouncer = Pronouncer(lexicon, model.phones, LangOptions().silence_probability)
    longest = round(corpus.options.longest_seconds / FRAME_SECONDS)
    whole, _ = extract(model.extractor, utterances)
    texts = [corpus.tokeniser.tokens(utterance.text.split()) for utterance in utterances]
    pieces = Cutter(model.hmm, model.acoustic, pronouncer, longest).pieces(whole, texts)
    features, tokens = features_of(pieces, whole), [piece.tokens for piece in pieces]
    misfit = _misfits(model, pronouncer, features, pieces)

    results = [Aligned(u, u.clip.start + _seconds(corpus, u)) for u in utterances]
    timed = align(model, pronouncer, features, tokens)
    for piece, words, bad in zip(pieces, timed, misfit > TOO_BAD, strict=True):
        result = results[piece.utterance]
        start = result.utterance.clip.start + FRAME_SECONDS * piece.frames.start
        said = usual_words(piece.tokens)
        where = f'{result.utterance.where}: "{excerpt(said)}", from {start:.1f} s,'
        if words is None or (bad and piece.doubtful):
            result.unaligned.extend(said)
            if result.utterance.clip in corpus.sounds:  # Unreadable audio is already listed.
                warn(f"{where} was not found in the audio")
        else:
            result.words.extend(word.later_by(start) for word in words)
            if bad and said:
                warn(f"{where} fits the audio badly")
    return results


def align_set(model: Model, corpus: ReadCorpus, utterances: list[Utterance]) -> list[Aligned]:
    model = model.front or model
    batches = _batches(corpus, utterances)
    return [aligned for batch in batches for aligned in _align_batch(model, corpus, batch)]
