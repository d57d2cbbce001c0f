"""What only listening can settle before training: where to cut long recordings, and how numerals
were read. A monophone model is trained for the purpose, on the train set alone, and thrown away."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby

from hybrid.console import progress, warn
from hybrid.corpus.utterance import Sets, Utterance, in_order
from hybrid.errors import HybridError, excerpt
from hybrid.features.extraction import Extractor
from hybrid.features.spectral import FRAME_SECONDS, WINDOW_SECONDS
from hybrid.features.transforms import delta_projection
from hybrid.features.utterances import Utterances
from hybrid.gmm.long_start import first_gaussians
from hybrid.gmm.model import GmmModel, projected
from hybrid.gmm.training import GmmTrainer, TrainingData
from hybrid.graph.lexicon import Pronouncer
from hybrid.hmm.model import Hmm
from hybrid.lang.tokeniser import Token, usual_words
from hybrid.model import Model
from hybrid.recipe.features import mfcc_extractor
from hybrid.search.align import Aligner
from hybrid.segmentation import Cutter, Piece, features_of
from hybrid.settings import Config
from hybrid.speech import extract
from hybrid.validation.corpus import ReadCorpus

ENOUGH_FRAMES = 18_000
"""Of short utterances, for the usual flat start."""
MOST_FRAMES = 1_000_000
MOST_ROUNDS = 4
SETTLED = 0.97
"""Rounds end when this share of the words lies in sound pieces."""

Texts = list[list[Token]]


class Scout:
    def __init__(self, corpus: ReadCorpus, config: Config, model: Model | None) -> None:
        """A given `model` does the listening instead."""
        self.corpus, self.config, self.model = corpus, config, model
        lexicon = corpus.tokeniser.lexicon(corpus.words_in(chain(*corpus.sets.values())))
        phones = model.phones if model else lexicon.phones()
        self.pronouncer = Pronouncer(lexicon, phones, config.lang.silence_probability)
        self.longest = round(config.corpus.longest_seconds / FRAME_SECONDS)
        self.extractor: Extractor = (
            model.extractor if model else mfcc_extractor(config.features, corpus.sets["train"])
        )

    def _read(self, utterances: list[Utterance]) -> tuple[Utterances, Texts]:
        texts = [self.corpus.tokeniser.tokens(u.text.split()) for u in utterances]
        return extract(self.extractor, utterances)[0], texts

    def _trained_on(self, pieces: Sequence[Piece], features: Utterances) -> Cutter:
        pieces = pieces[:: 1 + sum(len(piece.frames) for piece in pieces) // MOST_FRAMES]
        data = TrainingData(
            features_of(pieces, features), [p.tokens for p in pieces], self.pronouncer
        )
        trainer = GmmTrainer("mono", data, self.config.mono, self.config.seed)
        with progress("scouting", self.config.mono.passes) as advance:
            for state in trainer.train(trainer.start(None)):  # noqa: B007
                advance()
        return Cutter(
            state.hmm, GmmModel(state.projection, state.gmm), self.pronouncer, self.longest
        )

    def _first_cutter(self, features: Utterances, texts: Texts) -> tuple[Cutter, bool]:
        """The flag says if it is good enough to make the final cuts."""
        if model := self.model:
            return Cutter(model.hmm, model.acoustic, self.pronouncer, self.longest), True
        whole = [Piece(i, range(len(features[i])), text) for i, text in enumerate(texts)]
        short = list(filter(self._is_sound, whole))
        long = [piece.utterance for piece in whole if len(piece.frames) > self.longest]
        if not long or sum(len(piece.frames) for piece in short) >= ENOUGH_FRAMES:
            return self._trained_on(short, features), True
        hmm = Hmm.monophones(len(self.pronouncer.phones))
        projection = delta_projection(features.dim)
        heard = projected(features, projection)
        gmm = first_gaussians(
            [(heard[i], usual_words(texts[i])) for i in long], self.pronouncer, hmm
        )
        return Cutter(hmm, GmmModel(projection, gmm), self.pronouncer, self.longest), False

    def _is_sound(self, piece: Piece) -> bool:
        return len(piece.frames) <= self.longest and not piece.doubtful

    def _cut_train(self, features: Utterances, texts: Texts) -> tuple[Cutter, list[Piece]]:
        """Each round trains on the pieces that the one before could cut."""
        (cutter, is_good), share = self._first_cutter(features, texts), 0.0
        for rounds_left in reversed(range(MOST_ROUNDS)):
            pieces = cutter.pieces(features, texts)
            sound = list(filter(self._is_sound, pieces))
            before, share = share, sum(len(p.tokens) for p in sound) / sum(map(len, texts))
            settled = is_good and (share >= SETTLED or share < before + 0.02)
            if settled or self.model or not sound or not rounds_left:
                break
            cutter, is_good = self._trained_on(sound, features), True
        if share < 0.5:
            raise HybridError(
                f"only {share:.0%} of the training text could be found in the long recordings; "
                "check that each transcript is its recording's, from the first word to the last, "
                "or add a few minutes of short utterances"
            )
        return cutter, pieces

    def _said(self, cutter: Cutter, pieces: list[Piece], features: Utterances) -> list[list[str]]:
        """The words of each piece, with the readings that fit best."""
        heard = cutter.model.prepare(features_of(pieces, features))
        unsettled = [None if usual_words(p.tokens) == p.tokens else p.tokens for p in pieces]
        aligner = Aligner(unsettled, heard.shards(), self.pronouncer, cutter.hmm)
        paths = aligner.paths(cutter.hmm, cutter.model, heard)
        return [
            path.words if path else usual_words(piece.tokens)
            for path, piece in zip(paths, pieces, strict=True)
        ]

    def _rebuilt(
        self, utterances: list[Utterance], features: Utterances, cutter: Cutter, pieces: list[Piece]
    ) -> Iterator[tuple[Piece, Utterance]]:
        for piece, words in zip(pieces, self._said(cutter, pieces, features), strict=True):
            utterance = replace(utterances[piece.utterance], text=" ".join(words))
            is_part = len(features[piece.utterance]) > self.longest
            yield piece, _part_of(utterance, piece.frames) if is_part else utterance

    def settle(self) -> Sets:
        """Dev and test keep every word, and those that the corpus names keep their utterances."""
        sets = dict(self.corpus.sets)
        features, texts = self._read(train := sets.pop("train"))
        cutter, pieces = self._cut_train(features, texts)
        kept = []
        for piece, utterance in self._rebuilt(train, features, cutter, pieces):
            if self._is_sound(piece):
                kept.append(utterance)
            else:
                words = excerpt(utterance.text.split())
                warn(f'{utterance.where}: "{words}" was not found in the audio, and is left out')
        for name, utterances in sets.items():
            features, texts = self._read(utterances)
            parts = self._rebuilt(utterances, features, cutter, cutter.pieces(features, texts))
            if name in self.corpus.source.sets:
                sets[name] = [
                    replace(utterances[index], text=" ".join(part.text for _, part in own))
                    for index, own in groupby(parts, lambda pair: pair[0].utterance)
                ]
            else:
                sets[name] = in_order([part for _, part in parts])
        return {"train": in_order(kept), **sets}


def _part_of(utterance: Utterance, frames: range) -> Utterance:
    start = utterance.clip.start + FRAME_SECONDS * frames.start
    end = start + FRAME_SECONDS * (len(frames) - 1) + WINDOW_SECONDS
    clip = replace(utterance.clip, start=round(start, 3), end=round(end, 3))
    return replace(utterance, id=f"{utterance.id}-{frames.start:07}", clip=clip)
