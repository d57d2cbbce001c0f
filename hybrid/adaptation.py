"""Adapting a highway network to a voice, without transcripts: only its gates learn (Lu and Renals).

They learn from the model's own decode of the speech, where that is confident.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import islice
from math import ceil
from pathlib import Path

import numpy as np
from scipy.special import softmax

from hybrid.arrays import Floats, Ints
from hybrid.errors import HybridError
from hybrid.features.spectral import FRAME_SECONDS
from hybrid.features.utterances import Utterances
from hybrid.nnet.examples import Examples, LabelledSpeech
from hybrid.nnet.export import load_network
from hybrid.nnet.model import NetworkModel, write_speaker
from hybrid.nnet.networks import Network
from hybrid.nnet.training import NetworkTrainer
from hybrid.recognizer import Recognizer
from hybrid.search.beam import Hypothesis, Search
from hybrid.settings import AdaptOptions

RIVALS, RIVAL_BEAM = 10, 14.0
MOST_DOUBT = 0.25
FEWEST_SECONDS = 3
REPEATS = 2
"""Of an utterance in each iteration, on average."""
BATCH_SIZE = 4
GATES = "encoder.gates."


@dataclass(frozen=True)
class _Heard:
    doubt: float
    utterance: int
    frames: slice


class Adapter:
    def __init__(self, recognizer: Recognizer, options: AdaptOptions, seed: int) -> None:
        self.recognizer, self.options, self.seed = recognizer, options, seed
        self.model, self.path = recognizer.model, recognizer.model.folder / "network.onnx"
        acoustic = self.model.acoustic
        if not (isinstance(acoustic, NetworkModel) and acoustic.options.architecture == "highway"):
            raise HybridError(
                f"{self.model.folder}: only a highway network has gates to adapt; "
                "conf/highway.toml trains one"
            )
        self.network, _ = load_network(self.path)

    def _word_by_frame(self, path: Hypothesis) -> Ints:
        words = np.zeros(len(path.alignment), int)
        for word, (start, end) in zip(
            path.words, self.model.hmm.word_spans(path.alignment), strict=False
        ):
            words[start:end] = word
        return words

    def _doubts(self, paths: list[Hypothesis]) -> Iterator[tuple[int, slice, float]]:
        """Each word of the best path, its frames, and the posterior of the rivals that differ."""
        posteriors = softmax([-path.cost(self.model.tuning.first_pass) for path in paths])
        words = np.array([self._word_by_frame(path) for path in paths])
        for start, end in self.model.hmm.word_spans(paths[0].alignment).tolist():
            differs = (words[:, start:end] != words[0, start]).mean(axis=1) > 0.5
            yield int(words[0, start]), slice(start, end), float(posteriors[differs].sum())

    def _decode(self, fbank: Utterances) -> tuple[dict[int, Ints], dict[int, list[_Heard]]]:
        """The alignment of each utterance, and the places where each word was heard."""
        model, tuning, features = self.model, self.model.tuning, self.model.acoustic.prepare(fbank)
        search = Search(self.recognizer.graph, model.hmm.pdf_of, RIVAL_BEAM)
        alignments, heard = {}, defaultdict(list)
        for index in range(len(fbank)):
            blocks = model.acoustic.scores(features[index])
            if search.run(blocks, tuning.beam, tuning.first_pass).complete:
                paths = list(islice(search.best_paths(), RIVALS))
                alignments[index] = paths[0].alignment
                for word, frames, doubt in self._doubts(paths):
                    heard[word].append(_Heard(doubt, index, frames))
        return alignments, heard

    def labelled(self, fbank: Utterances) -> LabelledSpeech | None:
        """None if too few words are confident.

        A threshold alone would keep the easy words and drop the hard ones, which the gates would
        then learn to avoid. So each word keeps its surer instances, and rare words are repeated.
        """
        alignments, heard = self._decode(fbank)
        rarities, frames = defaultdict(list), 0
        for instances in heard.values():
            ranked = sorted(instances, key=lambda instance: instance.doubt)
            count = min(
                ceil(self.options.share * len(ranked)), sum(i.doubt < MOST_DOUBT for i in ranked)
            )
            for instance in ranked[:count]:
                rarities[instance.utterance].append(1 / count)
                frames += instance.frames.stop - instance.frames.start
            for instance in ranked[count:]:
                alignments[instance.utterance][instance.frames] = 0
        if frames * FRAME_SECONDS < FEWEST_SECONDS:
            return None
        weights = np.array([np.mean(own) for own in rarities.values()])
        repeats = np.clip(REPEATS * weights / weights.mean(), 1, 3 * REPEATS).round().astype(int)
        drawn = np.repeat(list(rarities), repeats).tolist()
        speech = Utterances.join([fbank[index] for index in drawn], [0] * len(drawn))
        alignment = np.concatenate([alignments[index] for index in drawn])
        return LabelledSpeech(speech, self.model.extractor.options, alignment, self.model.hmm)

    def _with_free_gates(self) -> Network:
        network = deepcopy(self.network)
        for name, parameter in network.named_parameters():
            parameter.requires_grad = name.startswith(GATES)
        return network

    def train(self, speech: LabelledSpeech) -> Iterator[dict[str, Floats]]:
        """The gates after each iteration, by their names in the ONNX file."""
        own = self.options
        options = replace(
            self.network.options, epochs=own.iterations, learning_rate=own.learning_rate,
            augment=own.augment, batch_size=BATCH_SIZE,
        )  # fmt: skip
        trainer = NetworkTrainer(self._with_free_gates, options, self.seed)
        for _ in trainer.train(Examples(speech, options)):
            weights = trainer.network.state_dict().items()
            yield {
                f"network.{k}": w.cpu().numpy().copy() for k, w in weights if k.startswith(GATES)
            }

    def learn(self, files: Sequence[Path], channel: int | None, out: Path) -> None:
        """Writes a speaker's file."""
        out.parent.mkdir(parents=True, exist_ok=True)
        parts = [part for file in files for _, part in self.recognizer.pieces(file, channel)]
        if not (frames := [part[index] for part in parts for index in range(len(part))]):
            raise HybridError("there is no speech to learn from")
        if not (speech := self.labelled(Utterances.join(frames, [0] * len(frames)))):
            raise HybridError(
                f"under {FEWEST_SECONDS} s of words were recognised with confidence; add recordings"
            )
        *_, gates = self.train(speech)
        write_speaker(out, self.path, gates)
